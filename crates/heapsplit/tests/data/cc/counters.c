/* A shared library that keeps its own busy blocks. */
#include <stdlib.h>

enum { COUNTERS = 10000 };

void *counters_new(void) {
  long **counters = malloc(COUNTERS * sizeof *counters);
  for (int at = 0; at < COUNTERS; at++) counters[at] = calloc(32, sizeof **counters);
  return counters;
}

long counters_add(void *counters) {
  long total = 0;
  for (int at = 0; at < COUNTERS; at++) total += ++*((long **)counters)[at];
  return total;
}
