/* 8,192 contexts on the main thread and on four others, beside 200 threads with one block each. */
#include <pthread.h>
#include <stdlib.h>

enum { WALKERS = 4, IDLERS = 200 };

static _Thread_local void *volatile kept;
static pthread_barrier_t all;

__attribute__((noinline)) static void walk(int depth) {
  if (depth == 0) {
    free(kept = malloc(64));
    return;
  }
  walk(depth - 1);
  kept = NULL;
  walk(depth - 1);
  kept = NULL;
}

static void *work(void *walks) {
  if (walks != NULL) walk(13);
  free(kept = malloc(16));
  pthread_barrier_wait(&all);
  return NULL;
}

int main(void) {
  static pthread_t threads[WALKERS + IDLERS];
  pthread_barrier_init(&all, NULL, WALKERS + IDLERS);
  for (int at = 0; at < WALKERS + IDLERS; at++)
    pthread_create(&threads[at], NULL, work, at < WALKERS ? &all : NULL);
  for (int at = 0; at < WALKERS + IDLERS; at++) pthread_join(threads[at], NULL);
  walk(13);
}
