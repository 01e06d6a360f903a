/* Two busy tables that plain loads and stores never touch: a library's, and one read by gathers. */
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef THROUGH_POINTER
#define THROUGH_POINTER 0
#endif

enum { ENTRIES = 1 << 20 };

void *counters_new(void);
long counters_add(void *counters);

int *table;
long (*volatile add)(void *counters) = counters_add;

int main(void) {
  void *counters = counters_new();
  table = calloc(ENTRIES, sizeof *table);
  __m256i places = _mm256_set_epi32(1, 200, 3000, 40000, 500000, 600000, 700000, 800000);
  long total = 0;
  for (int round = 0; round < 200; round++) {
    total += THROUGH_POINTER ? add(counters) : counters_add(counters);
    for (int read = 0; read < 2000; read++) {
      __m256i found = _mm256_i32gather_epi32(table, places, 4);
      places = _mm256_add_epi32(places, _mm256_add_epi32(found, _mm256_set1_epi32(7919)));
      places = _mm256_and_si256(places, _mm256_set1_epi32(ENTRIES - 1));
      char *volatile request = malloc(64);
      free(request);
    }
  }
  printf("%ld %d\n", total, _mm256_extract_epi32(places, 0));
}
