/* Fills and frees a megabyte again and again, and prints how many page faults that took. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { TOTAL = 1 << 20, PAGE = 4096 };

int main(int argc, char **argv) {
  long size = argc > 1 ? strtol(argv[1], NULL, 10) : TOTAL;
  static volatile char *blocks[TOTAL / 64];
  for (int round = 0; round < 2000; round++) {
    for (long at = 0; at < TOTAL / size; at++) {
      blocks[at] = malloc(size);
      for (long byte = 0; byte < size; byte += PAGE) blocks[at][byte] = 1;
    }
    for (long at = 0; at < TOTAL / size; at++) free((void *)blocks[at]);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%ld\n", usage.ru_minflt);
}
