/* The usual shapes of an allocator's load. The argument names one, and the CPU time is printed. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* With the split heaps, the short threads use all five. */
void *heapsplit_malloc(size_t size, int heap) __attribute__((weak));

enum { BATCH = 4096, BATCHES = 8, KEPT = 4096, THREADS = 32, IDLE_THREADS = 500 };

static void *volatile batches[BATCHES][BATCH];
static sem_t empty, full;

static unsigned next(unsigned long *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)(*state >> 40);
}

static void *touched(char *block) {
  if (block == NULL) abort();
  *(volatile char *)block = 1;
  return block;
}

static pthread_t spawn(void *(*work)(void *)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, NULL) != 0) abort();
  return thread;
}

/* Replaces blocks at random, each of up to `sizes` bytes. */
static void replace(long steps, unsigned sizes) {
  void **kept = calloc(KEPT, sizeof *kept);
  unsigned long state = 1;
  for (long step = 0; step < steps; step++) {
    unsigned random = next(&state);
    free(kept[random % KEPT]);
    kept[random % KEPT] = touched(malloc(8 + random / KEPT % sizes));
  }
  for (int at = 0; at < KEPT; at++) free(kept[at]);
  free((void *)kept);
}

static void small_objects(void) { replace(20000000, 128); }

static void *replace_some(void *unused) {
  replace(400000, 1024);
  return unused;
}

static void many_threads(void) {
  pthread_t threads[THREADS];
  for (int at = 0; at < THREADS; at++) threads[at] = spawn(replace_some);
  for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
}

enum { ROUNDS = 2000 };

static void *consume(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    sem_wait(&full);
    for (int at = 0; at < BATCH; at++) free(batches[round % BATCHES][at]);
    sem_post(&empty);
  }
  return unused;
}

static void producer_and_consumer(void) {
  sem_init(&empty, 0, BATCHES);
  pthread_t consumer = spawn(consume);
  unsigned long state = 1;
  for (int round = 0; round < ROUNDS; round++) {
    sem_wait(&empty);
    for (int at = 0; at < BATCH; at++)
      batches[round % BATCHES][at] = touched(malloc(16 + next(&state) % 256));
    sem_post(&full);
  }
  pthread_join(consumer, NULL);
}

/* Buffers grow by a quarter at a time, to 16 MiB, and are filled as they do. */
static void large_reallocs(void) {
  for (int round = 0; round < 40; round++) {
    char *buffers[2] = {NULL, NULL};
    for (size_t used = 0, size = 65536; size < 16 << 20; used = size, size += size / 4) {
      for (int at = 0; at < 2; at++) {
        buffers[at] = touched(realloc(buffers[at], size));
        // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.*): glibc has no memset_s.
        if (round % 2 == at) memset(buffers[at] + used, 1, size - used);
      }
    }
    free(buffers[0]);
    free(buffers[1]);
  }
}

static void *serve_request(void *unused) {
  void *blocks[40];
  for (int at = 0; at < 40; at++) {
    size_t size = (size_t)16 << at / 5;
    blocks[at] = touched(heapsplit_malloc ? heapsplit_malloc(size, at % 5) : malloc(size));
  }
  for (int at = 0; at < 40; at++) free(blocks[at]);
  return unused;
}

static void short_threads(void) {
  for (int count = 0; count < 5000; count++) pthread_join(spawn(serve_request), NULL);
}

static long resident_kibibytes(void) {
  char line[100] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  if (file == NULL || fgets(line, sizeof line, file) == NULL) abort();
  fclose(file);
  return 4 * strtol(strchr(line, ' '), NULL, 10);
}

static int requests;

static void *serve_and_wait(void *unused) {
  for (int count = 0; count < requests; count++) serve_request(unused);
  sem_post(&full);
  while (pause() != 0) {}
  return unused;
}

/* This prints the KiB that a thread holds, with its stack, two seconds after its last request. */
static void idle_threads(int requests_each) {
  requests = requests_each;
  long before = resident_kibibytes();
  for (int count = 0; count < IDLE_THREADS; count++) {
    spawn(serve_and_wait);
    sem_wait(&full);
  }
  sleep(2);
  printf("%f\n", (double)(resident_kibibytes() - before) / IDLE_THREADS);
  exit(0);
}

int main(int argc, char **argv) {
  const char *shape = argc == 2 ? argv[1] : "";
  sem_init(&full, 0, 0);
  if (strcmp(shape, "small objects") == 0)
    small_objects();
  else if (strcmp(shape, "many threads") == 0)
    many_threads();
  else if (strcmp(shape, "producer and consumer") == 0)
    producer_and_consumer();
  else if (strcmp(shape, "large reallocs") == 0)
    large_reallocs();
  else if (strcmp(shape, "short threads") == 0)
    short_threads();
  else if (strcmp(shape, "idle after 1 request") == 0)
    idle_threads(1);
  else if (strcmp(shape, "idle after 50 requests") == 0)
    idle_threads(50);
  else
    return 2;
  printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
}
