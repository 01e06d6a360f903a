/* A program with its own versions of the functions that stand on the allocator. */
#include <malloc.h>

#include "support.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static volatile int calls;

void *reallocarray(void *block, size_t count, size_t size) {
  calls++;
  return realloc(block, count * size);
}

void free_sized(void *block, size_t size) {
  calls += size != 0;
  free(block);
}

void *aligned_alloc(size_t alignment, size_t size) {
  void *block = NULL;
  calls++;
  return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

int malloc_trim(size_t padding) {
  calls++;
  return (int)padding;
}

int main(void) {
  free_sized(reallocarray(aligned_alloc(64, 64), 10, 10), 100);
  CHECK(malloc_trim(7) == 7 && calls == 4);
  free(__libc_realloc(__libc_malloc(10), 100));
  free(__libc_calloc(10, 10));
  free(__libc_memalign(64, 10));
  __libc_free(malloc(10));
  puts("ok");
}
