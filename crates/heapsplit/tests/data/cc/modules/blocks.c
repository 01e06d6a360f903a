#include <stdlib.h>

#include "ways.h"

/* ThinLTO promotes this, since it imports the caller into main.c. turns.c has one of the same name. */
NO_INLINE static char *make(size_t size) { return filled(malloc(size), size); }

char *imported(size_t size) { return make(size + 1) + 1; }

NO_INLINE char *behind_alias(size_t size) { return filled(malloc(size), size); }
char *aliased(size_t size) __attribute__((alias("behind_alias")));

__attribute__((weak)) char *overridden(size_t size) { return calloc(1, size); }

NO_INLINE char *ping(size_t size, int depth) {
  return filled(depth ? pong(size, depth - 1) : malloc(size), size);
}
