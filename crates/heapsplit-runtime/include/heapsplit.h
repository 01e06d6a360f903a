/* Hinted allocation by hand, for programs built with `heapsplit cc` or `heapsplit c++`.
 *
 * Each function behaves as its namesake in <stdlib.h>. Any thread may pass a block to `free` or
 * `realloc`. A recording build ignores the heap, and an unknown heap means HEAPSPLIT_DEFAULT. */
#ifndef HEAPSPLIT_H
#define HEAPSPLIT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum heapsplit_heap {
  HEAPSPLIT_DEFAULT = 0,
  HEAPSPLIT_COLD = 1,      /* Kept for long and seldom touched. */
  HEAPSPLIT_HOT = 2,       /* Touched very often. */
  HEAPSPLIT_MID_LIVED = 3, /* Outlives the temporaries, but not the run. */
  HEAPSPLIT_LONG_LIVED = 4 /* Survives to the end of the run. */
} heapsplit_heap;

void *heapsplit_malloc(size_t size, heapsplit_heap heap);
void *heapsplit_calloc(size_t count, size_t size, heapsplit_heap heap);
void *heapsplit_aligned_alloc(size_t alignment, size_t size, heapsplit_heap heap);

/* A block that moves goes to `heap`. One over 4 KiB that still fits stays where it is. */
void *heapsplit_realloc(void *block, size_t size, heapsplit_heap heap);

/* What a heap holds now. Both walk its pages, so call them now and then, and not from a signal
 * handler. A recording build has everything in HEAPSPLIT_DEFAULT. */

/* The bytes in blocks that have not been freed, each rounded up to its size class. */
size_t heapsplit_live_bytes(heapsplit_heap heap);
/* The bytes of its pages that are in memory, with the free space on them. */
size_t heapsplit_resident_bytes(heapsplit_heap heap);

#ifdef __cplusplus
}
#endif

#endif
