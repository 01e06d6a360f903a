#include <stdlib.h>

#include "store.h"

/* Every block comes from here, so callers can only be told apart by cloning. */
__attribute__((noinline)) void *buffer_new(size_t size) {
  void *buffer = calloc(1, size);
  if (buffer == NULL) abort();
  return buffer;
}
