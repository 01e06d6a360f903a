/* Times the calls that a rewritten module makes. The kinds take turns in short rounds, and the
 * figure is the median of the rounds' ratios. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BLOCKS = 256, REPEATS = 40, ROUNDS = 2001, COLD = 1 };
enum { C_PLAIN, C_HINTED, RUST_PLAIN, RUST_HINTED };

extern __thread volatile size_t heapsplit_scope __attribute__((tls_model("local-exec")));
void *heapsplit_rust_alloc(size_t size, size_t alignment, size_t heap);

static void *volatile blocks[BLOCKS];

__attribute__((always_inline)) static inline void *allocate(int kind, size_t size) {
  if (kind >= RUST_PLAIN) return heapsplit_rust_alloc(size, 8, kind == RUST_HINTED ? COLD : 0);
  if (kind == C_HINTED) heapsplit_scope = COLD;
  void *block = malloc(size);
  if (kind == C_HINTED) heapsplit_scope = 0;
  return block;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((always_inline)) static inline double time_round(int kind) {
  double start = now();
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    for (size_t at = 0; at < BLOCKS; at++) blocks[at] = allocate(kind, 16 + at % 8 * 16);
    for (size_t at = 0; at < BLOCKS; at++) free(blocks[at]);
  }
  return (now() - start) / (BLOCKS * REPEATS);
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values) {
  qsort(values, ROUNDS, sizeof *values, compare);
  return values[ROUNDS / 2];
}

int main(void) {
  static double plain[2][ROUNDS], ratios[2][ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    plain[0][round] = time_round(C_PLAIN);
    ratios[0][round] = time_round(C_HINTED) / plain[0][round];
    plain[1][round] = time_round(RUST_PLAIN);
    ratios[1][round] = time_round(RUST_HINTED) / plain[1][round];
  }
  for (int rust = 0; rust < 2; rust++)
    printf("%-4s allocate and free: plain %.2f ns, hinted %+.1f%%\n", rust ? "Rust" : "C",
           median(plain[rust]), 100 * (median(ratios[rust]) - 1));
}
