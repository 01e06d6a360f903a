/* Times the calls that a rewritten module makes. Each figure is the best of many short rounds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BLOCKS = 256, REPEATS = 200, ROUNDS = 300, KINDS = 4, COLD = 1 };

extern __thread volatile size_t heapsplit_scope __attribute__((tls_model("local-exec")));
void *heapsplit_rust_alloc(size_t size, size_t alignment, size_t heap);

static void *volatile blocks[BLOCKS];

__attribute__((always_inline)) static inline void *allocate(int kind, size_t size) {
  if (kind >= 2) return heapsplit_rust_alloc(size, 8, kind == 3 ? COLD : 0);
  if (kind == 1) heapsplit_scope = COLD;
  void *block = malloc(size);
  if (kind == 1) heapsplit_scope = 0;
  return block;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((always_inline)) static inline void time_round(int kind, double *best) {
  double start = now();
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    for (size_t at = 0; at < BLOCKS; at++) blocks[at] = allocate(kind, 16 + at % 8 * 16);
    for (size_t at = 0; at < BLOCKS; at++) free(blocks[at]);
  }
  double each = (now() - start) / (BLOCKS * REPEATS);
  if (best[kind] == 0 || each < best[kind]) best[kind] = each;
}

int main(void) {
  double best[KINDS] = {0};
  for (int round = 0; round < ROUNDS; round++) {
    time_round(0, best);
    time_round(1, best);
    time_round(2, best);
    time_round(3, best);
  }
  for (int plain = 0; plain < KINDS; plain += 2)
    printf("%-4s allocate and free: plain %.2f ns, hinted %.2f ns (%+.1f%%)\n", plain ? "Rust" : "C",
           best[plain], best[plain + 1], 100 * (best[plain + 1] / best[plain] - 1));
}
