/* Compiled to machine code, in the same archive as bitcode. */
#include <string.h>

char *native_copy(const char *text) { return strdup(text); }
