/* One check of the heaps for each argument. */
#define _GNU_SOURCE
#include <errno.h>
#include <heapsplit.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static void pages(void) {
  enum { BLOCKS = 3000 };
  static uintptr_t page_of[BLOCKS];
  for (int at = 0; at < BLOCKS; at++)
    page_of[at] = (uintptr_t)filled(8 + at % 7 * 40, (heapsplit_heap)(at % HEAPS), 1) / PAGE;
  for (int a = 0; a < BLOCKS; a++)
    for (int b = 0; b < a; b++) CHECK(a % HEAPS == b % HEAPS || page_of[a] != page_of[b]);
}

static void contracts(void) {
  volatile size_t huge = SIZE_MAX / 2;
  for (int number = 0; number < HEAPS; number++) {
    heapsplit_heap heap = (heapsplit_heap)number;
    char *block = filled(10, heap, 7);
    errno = 0;
    CHECK(heapsplit_malloc(huge, heap) == NULL && errno == ENOMEM);
    CHECK(heapsplit_calloc(huge, 4, heap) == NULL);
    CHECK(heapsplit_realloc(block, huge, heap) == NULL && block[9] == 7);
    CHECK(heapsplit_aligned_alloc(24, 8, heap) == NULL && errno == EINVAL);
    CHECK(malloc_usable_size(block) >= 10);
    CHECK(heapsplit_realloc(block, 0, heap) == NULL);
    CHECK((uintptr_t)heapsplit_aligned_alloc(MEGABYTE, 1, heap) % MEGABYTE == 0);
  }
  void *aligned = NULL;
  CHECK(posix_memalign(&aligned, 3, 8) == EINVAL && posix_memalign(&aligned, 64, 8) == 0);
  free(aligned);
  free(realpath(".", NULL));
}

static void purge(void) {
  enum { BLOCKS = 200000 };
  static char *temporaries[BLOCKS];
  for (int at = 0; at < BLOCKS; at++) {
    temporaries[at] = filled(200, HEAPSPLIT_MID_LIVED, 1);
    if (at % 16 == 0) filled(200, HEAPSPLIT_LONG_LIVED, 1);
  }
  long before = resident_megabytes();
  for (int at = 0; at < BLOCKS; at++) free(temporaries[at]);
  CHECK(resident_megabytes() < before / 3);
}

static void huge_pages(void) {
  uintptr_t block = (uintptr_t)filled(100, HEAPSPLIT_COLD, 1);
  FILE *file = fopen("/proc/self/smaps", "r");
  CHECK(file != NULL);
  char line[512];
  int inside = 0;
  while (fgets(line, sizeof line, file) && !(inside && strstr(line, "VmFlags:"))) {
    char *rest = NULL;
    uintptr_t start = strtoull(line, &rest, 16);
    if (*rest == '-') inside = start <= block && block < strtoull(rest + 1, NULL, 16);
  }
  fclose(file);
  CHECK(strstr(line, " nh") != NULL);
}

static void moves(void) {
  char *block = filled(100, HEAPSPLIT_COLD, 5);
  block = heapsplit_realloc(block, 104, HEAPSPLIT_LONG_LIVED);
  block = heapsplit_realloc(block, 200000, HEAPSPLIT_LONG_LIVED);
  block = heapsplit_realloc(block, 3000000, HEAPSPLIT_MID_LIVED);
  CHECK(block[99] == 5);
}

int main(int argc, char **argv) {
  static const struct check checks[] = {{"pages", pages}, {"contracts", contracts},   {"purge", purge},
                                        {"moves", moves}, {"huge-pages", huge_pages}, {NULL, NULL}};
  run_check(checks, argc, argv);
}
