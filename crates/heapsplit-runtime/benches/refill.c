/* Fills 100 MiB and frees it, again and again, and prints the CPU seconds of all threads. The
 * arguments are the size of a block, and the milliseconds to sleep between rounds. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { TOTAL = 100 << 20, SMALLEST = 64, ROUNDS = 30 };

static long *volatile blocks[TOTAL / SMALLEST];

int main(int argc, char **argv) {
  size_t size = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
  if (size < SMALLEST) return 2;
  /* glibc at its best: it never gives anything back. The heaps ignore these calls. */
  mallopt(M_TRIM_THRESHOLD, 2 * TOTAL);
  mallopt(M_MMAP_MAX, 0);
  for (long round = 0; round < ROUNDS; round++) {
    for (size_t at = 0; at < TOTAL / size; at++) {
      long *block = blocks[at] = malloc(size);
      if (block == NULL) return 1;
      for (size_t word = 0; word < size / sizeof *block; word++) block[word] = round;
    }
    for (size_t at = 0; at < TOTAL / size; at++) free(blocks[at]);
    usleep(1000 * strtoul(argv[2], NULL, 10));
  }
  printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
}
