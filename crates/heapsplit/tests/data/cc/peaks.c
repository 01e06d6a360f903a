/* Heaps that rise and fall in different ways. Usage: peaks SHAPE [PEAKS]
 * Sessions go and the catalogue stays. Both come from `make`, so they share pages until split. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, disable_tail_calls))

enum { SESSIONS = 100000, ITEMS = SESSIONS / 10, BATCH = SESSIONS / 2, SIZE = 300, THREADS = 4 };
static char *volatile sessions[SESSIONS], *volatile items[ITEMS], *volatile batch[BATCH], *volatile sink;
static volatile int guard, fields = 4;
static const char *shape;

static int is(const char *name) { return !strcmp(shape, name); }

OWN_FRAME static char *make(size_t size) {
  char *block = malloc(size);
  for (size_t at = 0; block && at < size; at += 64) block[at] = 1;
  return block;
}

OWN_FRAME static char *session(void) { return make(SIZE); }
OWN_FRAME static char *item(void) { return make(SIZE); }
OWN_FRAME static char *row(void) { return make(SIZE); }

OWN_FRAME static char *grown_item(void) {
  char *block = NULL;
  for (int field = 1; field <= fields; field++) sink = block = realloc(block, (size_t)SIZE / 4 * field);
  return block;
}

OWN_FRAME static void serve(int requests) {
  for (int i = 0; i < requests; i++) {
    free(sink = make(64));
    if (items[i % ITEMS]) items[i % ITEMS][0]++;
  }
}

OWN_FRAME static void rise(int first, int end) {
  for (int i = first; i < end; i++) {
    int wants_item = i % 10 == 0 && !items[i / 10];
    for (int n = 0; n < (wants_item && is("same") ? 2 : 1); n++) *(n ? &items[i / 10] : &sessions[i]) = session();
    if (wants_item && !is("same")) items[i / 10] = is("realloc") ? grown_item() : item();
  }
}

static void drop(char *volatile *blocks, int first, int end) {
  for (int i = first; i < end; i++) {
    free(blocks[i]);
    blocks[i] = NULL;
  }
}

static void *rise_in_part(void *number) {
  int first = *(int *)number * SESSIONS / THREADS;
  rise(first, first + SESSIONS / THREADS);
  return NULL;
}

static void rise_in_threads(void) {
  pthread_t threads[THREADS];
  int numbers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    numbers[i] = i;
    pthread_create(&threads[i], NULL, rise_in_part, &numbers[i]);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* Keeps 8 MiB that is never read again, through two to the power of `depth` contexts. */
OWN_FRAME static void archive(int depth, int blocks) {
  for (int i = 0; depth == 0 && i < blocks; i++) sink = make(256);
  if (depth == 0) return;
  archive(depth - 1, blocks / 2);
  guard++;
  archive(depth - 1, blocks / 2);
}

static void *churn(void *first) {
  for (int round = 0;; round++) {
    char *volatile block = make(100000);
    free(block);
    if (first && round == 100) kill(getpid(), SIGTERM);
  }
}

/* SIGTERM goes to the main thread, which by then spends much of its time reporting its frees. */
static void churn_until_stopped(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, churn, NULL);
  pthread_create(&thread, NULL, churn, &thread);
  churn(NULL);
}

static void peak(void) {
  if (is("threads")) rise_in_threads();
  else rise(0, SESSIONS);
  for (int round = 0; is("batches") && round < 20; round++) {
    for (int i = 0; i < BATCH; i++) batch[i] = row();
    drop(batch, 0, BATCH);
  }
  if (is("fork") && fork() > 0) {
    wait(NULL);
    _exit(0);
  }
  for (int step = 0; is("steps") && step < 5; step++) {
    drop(sessions, step * SESSIONS / 5, (step + 1) * SESSIONS / 5);
    serve(50000);
  }
  drop(sessions, 0, SESSIONS);
}

static long resident_mebibytes(void) {
  char text[64] = "", *pages = NULL;
  if (read(open("/proc/self/statm", O_RDONLY), text, sizeof text - 1) <= 0) abort();
  strtol(text, &pages, 10);
  return strtol(pages, NULL, 10) / 256;
}

int main(int argc, char **argv) {
  shape = argc > 1 ? argv[1] : "";
  for (size_t size = 12000; is("young") && size < 80000; size += size / 5) sink = make(size);
  if (is("contexts")) archive(11, 32768);
  else for (int left = argc > 2 ? atoi(argv[2]) : 1; left > 0; left--) peak();
  if (is("idle")) usleep(600000);
  else if (!is("teardown")) serve(500000);
  if (is("stopped")) churn_until_stopped();
  printf("%ld\n", resident_mebibytes());
  drop(items, 0, ITEMS);
}
