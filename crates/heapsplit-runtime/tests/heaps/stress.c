/* Waves of threads swap blocks through shared slots, so most blocks are resized and freed by
 * another thread than made them, often after that one has ended. The argument is the seed.
 * If NAPS is set, threads also sleep now and then. */
#include <heapsplit.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

enum { WAVES = 6, THREADS = 8, STEPS = 6000, SLOTS = 2048 };

/* A block starts with its size, and the rest follows from that. */
static _Atomic(size_t *) slots[SLOTS];
static pthread_key_t late_key;
static int naps;

static uint64_t next(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return *state >> 33;
}

static size_t *fill(size_t *block, size_t size) {
  CHECK(block != NULL);
  *block = size;
  for (size_t at = sizeof *block; at < size; at++) ((char *)block)[at] = (char)(size + at);
  return block;
}

static void verify(const size_t *block, size_t kept) {
  for (size_t at = sizeof *block; at < *block && at < kept; at++)
    CHECK(((const char *)block)[at] == (char)(*block + at));
}

static size_t *make(uint64_t *state, size_t size, heapsplit_heap heap) {
  size_t alignment = (size_t)8 << next(state) % 11;
  char *block = NULL;
  switch (next(state) % 3) {
  case 0:
    block = heapsplit_calloc(1, size, heap);
    for (size_t at = 0; at < size; at++) CHECK(block[at] == 0);
    break;
  case 1:
    block = heapsplit_aligned_alloc(alignment, size, heap);
    CHECK((uintptr_t)block % alignment == 0);
    break;
  default:
    block = heapsplit_malloc(size, heap);
    CHECK(size < 16 || (uintptr_t)block % 16 == 0);
  }
  return (size_t *)block;
}

static void step(uint64_t *state) {
  size_t size = sizeof(size_t) + next(state) % (next(state) % 200 ? 300 : 300000);
  heapsplit_heap heap = (heapsplit_heap)(next(state) % HEAPS);
  size_t *block = atomic_exchange(&slots[next(state) % SLOTS], NULL);
  if (block == NULL) {
    block = make(state, size, heap);
  } else {
    block = next(state) % 2 ? realloc(block, size) : heapsplit_realloc(block, size, heap);
    CHECK(block != NULL);
    verify(block, size);
  }
  block = atomic_exchange(&slots[next(state) % SLOTS], fill(block, size));
  if (block != NULL) verify(block, SIZE_MAX);
  free(block);
}

/* Runs after the runtime's and mimalloc's own destructors. */
static void allocate_late(void *state) {
  for (int count = 0; count < 20; count++) step(state);
}

/* Longer than it takes the runtime to sweep an idle thread, or about as long. */
static void nap(uint64_t *state) { usleep(250000 + next(state) % 300000); }

static void *work(void *state) {
  pthread_setspecific(late_key, state);
  for (int count = 0; count < STEPS; count++) {
    if (naps && count == STEPS / 2) nap(state);
    step(state);
  }
  if (naps) nap(state);
  return NULL;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  uint64_t seed = strtoull(argv[1], NULL, 10);
  naps = getenv("NAPS") != NULL;
  pthread_key_create(&late_key, allocate_late);
  for (int wave = 0; wave < WAVES; wave++) {
    pthread_t threads[THREADS];
    uint64_t states[THREADS];
    for (int at = 0; at < THREADS; at++) {
      states[at] = next(&seed);
      CHECK(pthread_create(&threads[at], NULL, work, &states[at]) == 0);
    }
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
  }
  for (int at = 0; at < SLOTS; at++) {
    if (slots[at] != NULL) verify(slots[at], SIZE_MAX);
    free(slots[at]);
  }
  puts("ok");
}
