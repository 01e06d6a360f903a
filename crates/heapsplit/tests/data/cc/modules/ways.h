/* Ways from one module to a call to malloc in another. Each returns a block that is filled with ones. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NO_INLINE __attribute__((noinline))

char *imported(size_t size);
char *aliased(size_t size);
char *overridden(size_t size);
char *ping(size_t size, int depth);
char *pong(size_t size, int depth);
char *archived(size_t size);
char *by_first_twin(size_t size);
char *by_second_twin(size_t size);
extern char *(*volatile pointed_to)(size_t size);

static inline char *filled(char *block, size_t size) {
  for (size_t at = 0; block && at < size; at++) {
    block[at] = 1;
  }
  return block;
}

#ifdef __cplusplus
}
#endif
