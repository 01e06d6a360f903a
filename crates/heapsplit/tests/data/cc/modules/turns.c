#include <stdlib.h>

#include "ways.h"

/* The oldest version refuses to allocate the result, so the program can tell that it was called. */
__asm__(".symver realpath, realpath@GLIBC_2.2.5");

NO_INLINE static char *make(size_t size) { return filled(malloc(size), size); }

char *(*volatile pointed_to)(size_t size) = make;

NO_INLINE char *overridden(size_t size) {
  return realpath("/", NULL) ? NULL : filled(malloc(size), size);
}

NO_INLINE char *pong(size_t size, int depth) { return filled(ping(size, depth), size); }
