/* What the soak uses of heapsplit.h, on the system's malloc. */
#include <heapsplit.h>
#include <malloc.h>
#include <stdlib.h>

void *heapsplit_malloc(size_t size, heapsplit_heap heap) { return (void)heap, malloc(size); }

void *heapsplit_calloc(size_t count, size_t size, heapsplit_heap heap) {
  return (void)heap, calloc(count, size);
}

void *heapsplit_realloc(void *block, size_t size, heapsplit_heap heap) {
  return (void)heap, realloc(block, size);
}

void *heapsplit_aligned_alloc(size_t alignment, size_t size, heapsplit_heap heap) {
  return (void)heap, memalign(alignment, size);
}

size_t heapsplit_live_bytes(heapsplit_heap heap) { return (void)heap, mallinfo2().uordblks; }
