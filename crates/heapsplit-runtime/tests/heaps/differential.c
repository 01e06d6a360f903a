/* A seeded mix of the whole malloc family. It prints all that a program may rely on, so every
 * allocator must print the same. The argument is the seed. */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

#include "support.h"

enum { SLOTS = 256, STEPS = 6000, UNTOUCHED_ERRNO = 1234, CHECKED_BYTES = 20000 };

static struct slot {
  unsigned char *block;
  size_t size;
} slots[SLOTS];
static uint64_t state;

static size_t below(size_t limit) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (state >> 33) % limit;
}

static size_t any_size(void) {
  static const size_t absurd[] = {SIZE_MAX,         SIZE_MAX - PAGE, SIZE_MAX / 2,
                                  SIZE_MAX / 2 + 1, 1UL << 47,       1UL << 60};
  size_t kind = below(100);
  if (kind < 4) return absurd[below(sizeof absurd / sizeof *absurd)];
  if (kind < 20) return below(18);
  return below((size_t)1 << below(kind < 22 ? 26 : 18));
}

static size_t any_alignment(void) {
  size_t kind = below(100);
  if (kind < 10) return below(100);
  if (kind < 13) return ((size_t)1 << 63) + below(2);
  return (size_t)1 << below(kind < 25 ? 31 : 14);
}

/* Only both ends of a large block are used. */
static size_t after(size_t at, size_t size) {
  return at + 1 == CHECKED_BYTES && size > CHECKED_BYTES ? size - 1 : at + 1;
}

static int holds(const unsigned char *block, size_t size, unsigned char value) {
  for (size_t at = 0; at < size; at = after(at, size))
    if (block[at] != value) return 0;
  return 1;
}

/* Makes one call, and says which alignment it promises. */
static void *call(size_t kind, void *old, size_t *size, size_t *alignment) {
  size_t asked = any_alignment(), count = 1 + below(3);
  void *block = NULL;
  *alignment = kind == 4 || kind == 5 || kind == 6 ? asked : kind >= 7 ? PAGE : 1;
  switch (kind) {
  case 0:
    return realloc(old, *size);
  case 1:
  case 2:
    block = kind == 1 ? reallocarray(old, count, *size) : calloc(count, *size);
    *size = *size > SIZE_MAX / count ? SIZE_MAX : *size * count;
    return block;
  case 3:
    return malloc(*size);
  case 4:
    return aligned_alloc(asked, *size);
  case 5:
    return memalign(asked, *size);
  case 6:
    errno = posix_memalign(&block, asked, *size);
    return block;
  case 7:
    return valloc(*size);
  default:
    return pvalloc(*size);
  }
}

static void step(struct slot *slot, unsigned char value) {
  size_t kind = below(9), size = any_size(), alignment = 0;
  CHECK(holds(slot->block, slot->size, value));
  if (kind > 1) {
    errno = UNTOUCHED_ERRNO;
    free(slot->block);
    CHECK(errno == UNTOUCHED_ERRNO);
    *slot = (struct slot){NULL, 0};
  }
  errno = 0;
  unsigned char *block = call(kind, slot->block, &size, &alignment);
  printf("call %zu of %zu at %zu: %d\n", kind, size, alignment, block == NULL ? errno : -1);
  if (block == NULL) {
    if (size == 0) *slot = (struct slot){NULL, 0};
    return;
  }
  size_t promised = 16, kept = size < slot->size ? size : slot->size;
  while (promised < alignment) promised *= 2;
  CHECK((uintptr_t)block % promised == 0 && malloc_usable_size(block) >= size);
  CHECK(holds(block, kept == slot->size || kept < CHECKED_BYTES ? kept : CHECKED_BYTES, value));
  CHECK(kind != 2 || holds(block, size, 0));
  for (size_t at = 0; at < size; at = after(at, size)) block[at] = value;
  *slot = (struct slot){block, size};
}

static void *steps(void *unused) {
  for (int count = 0; count < STEPS / 20; count++) {
    size_t at = below(SLOTS);
    step(&slots[at], (unsigned char)at);
  }
  return unused;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  state = strtoull(argv[1], NULL, 10);
  for (int turn = 0; turn < 10; turn++) {
    steps(NULL);
    pthread_join(spawn(steps), NULL);
  }
}
