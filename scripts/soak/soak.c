/* Threads that come and go swap blocks through shared slots, amid forks, signals, libraries being
 * loaded and memory limits. Every block is checked whenever it is taken from a slot.
 * The arguments are the seconds, the seed, and the percentage of a core to use. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <heapsplit.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SLOTS = 4096, HEAPS = 5, MOST_THREADS = 6, MEGABYTE = 1 << 20, HANG_IN_SECONDS = 120 };
/* A short run is still warming up in its second quarter. */
enum { SLACK_IN_KIB = 16384 };

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

/* Word `n` of a block, from the third on, is its mark plus `n`. */
struct block {
  size_t words;
  uint64_t mark;
  uint64_t rest[];
};

static _Atomic(struct block *) slots[SLOTS];
static atomic_long steps, signals, refusals;
static atomic_int is_over;
static pthread_key_t late_key;

static void fail(const char *condition) {
  dprintf(STDERR_FILENO, "process %d: failed: %s\n", getpid(), condition);
  _exit(1);
}

static uint64_t below(uint64_t *state, uint64_t limit) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (*state >> 33) % limit;
}

static void verify(const struct block *block, size_t most_words) {
  if (block == NULL) return;
  for (size_t at = 2; at < block->words && at < most_words; at++)
    CHECK(block->rest[at - 2] == block->mark + at);
}

static void publish(uint64_t *state, struct block *block, size_t words) {
  CHECK(block != NULL && malloc_usable_size(block) >= 8 * words);
  *block = (struct block){words, *state};
  for (size_t at = 2; at < words; at++) block->rest[at - 2] = block->mark + at;
  block = atomic_exchange(&slots[below(state, SLOTS)], block);
  verify(block, SIZE_MAX);
  free(block);
}

static void *make(uint64_t *state, size_t words, heapsplit_heap heap) {
  size_t alignment = (size_t)8 << below(state, below(state, 100) ? 8 : 17);
  uint64_t *block = NULL;
  switch (below(state, 4)) {
  case 0:
    CHECK((block = heapsplit_calloc(words, 8, heap)) != NULL);
    for (size_t at = 0; at < words; at++) CHECK(block[at] == 0);
    return block;
  case 1:
    block = heapsplit_aligned_alloc(alignment, 8 * words, heap);
    CHECK((uintptr_t)block % alignment == 0);
    return block;
  default:
    return heapsplit_malloc(8 * words, heap);
  }
}

static void step(uint64_t *state) {
  size_t words = 2 + below(state, below(state, 200) ? 60 : 30000);
  heapsplit_heap heap = (heapsplit_heap)below(state, HEAPS);
  struct block *block = below(state, 3) ? NULL : atomic_exchange(&slots[below(state, SLOTS)], NULL);
  if (block == NULL) {
    block = make(state, words, heap);
  } else {
    block = heapsplit_realloc(block, 8 * words, heap);
    verify(block, words);
  }
  publish(state, block, words);
  steps++;
}

/* Runs after the runtime has seen the thread end. */
static void step_late(void *state) {
  for (int count = 0; count < 10; count++) step(state);
}

/* Some threads end while they are young, and others after they have shares of their own. */
static void *work(void *state) {
  pthread_setspecific(late_key, state);
  for (uint64_t left = below(state, below(state, 2) ? 100 : 3000); left > 0; left--) step(state);
  return NULL;
}

/* This one lasts, and often sleeps for long enough to have its pages taken. */
static void *work_and_nap(void *state) {
  while (!is_over) {
    for (int count = 0; count < 500; count++) step(state);
    struct timespec nap = {0, (long)below(state, 900) * 1000000};
    while (nanosleep(&nap, &nap) != 0) {}
  }
  return NULL;
}

static void *use_plugin(void *state) {
  void *library = dlopen("./plugin.so", RTLD_NOW);
  CHECK(library != NULL);
  void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(library, "plugin_allocate");
  for (size_t words = 2; words < 50; words++) publish(state, allocate(8 * words), words);
  CHECK(dlclose(library) == 0);
  return NULL;
}

static long status_figure(const char *label) {
  char text[4096] = "";
  FILE *file = fopen("/proc/self/status", "r");
  CHECK(file != NULL && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
  return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

/* Asks for more than a limit allows, and must then be able to go on. */
static void run_into_limit(uint64_t *state) {
  int is_data = (int)below(state, 2), resource = is_data ? RLIMIT_DATA : RLIMIT_AS;
  struct rlimit before, tight;
  CHECK(getrlimit(resource, &before) == 0);
  tight = before;
  tight.rlim_cur = 1024 * (rlim_t)status_figure(is_data ? "VmData:" : "VmSize:") + 20L * MEGABYTE;
  CHECK(setrlimit(resource, &tight) == 0);
  void *blocks[40];
  for (int at = 0; at < 40; at++) {
    size_t size = (size_t)MEGABYTE << (at == 20 ? 9 : below(state, 3));
    blocks[at] = heapsplit_malloc(size, (heapsplit_heap)(at % HEAPS));
    CHECK(blocks[at] != NULL || errno == ENOMEM);
    if (blocks[at] == NULL)
      refusals++;
    else
      ((volatile char *)blocks[at])[size - 1] = 1;
  }
  CHECK(setrlimit(resource, &before) == 0 && refusals > 0);
  for (int at = 0; at < 40; at++) free(blocks[at]);
}

/* Whatever hangs is killed, even with its signals blocked. */
static void expect_progress(int is_new_process) {
  static timer_t watchdog;
  struct sigevent kill_process = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  struct itimerspec patience = {.it_value.tv_sec = HANG_IN_SECONDS};
  CHECK(!is_new_process || timer_create(CLOCK_MONOTONIC, &kill_process, &watchdog) == 0);
  timer_settime(watchdog, 0, &patience, NULL);
}

static void fork_and_work(uint64_t *state) {
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    expect_progress(1);
    if (below(state, 4) == 0) run_into_limit(state);
    pthread_t thread;
    uint64_t other = *state + 1;
    CHECK(pthread_create(&thread, NULL, work, &other) == 0);
    work(state);
    pthread_join(thread, NULL);
    for (int at = 0; at < SLOTS; at++) verify(slots[at], SIZE_MAX);
    _exit(0);
  }
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void one_round(uint64_t *state, long *forks) {
  pthread_t threads[MOST_THREADS];
  uint64_t states[MOST_THREADS];
  size_t count = 1 + below(state, MOST_THREADS);
  for (size_t at = 0; at < count; at++) {
    states[at] = below(state, UINT32_MAX);
    CHECK(pthread_create(&threads[at], NULL, below(state, 8) ? work : use_plugin, &states[at]) ==
          0);
    pthread_kill(threads[below(state, at + 1)], SIGALRM);
  }
  if (below(state, 4) == 0) {
    fork_and_work(state);
    ++*forks;
  }
  if (below(state, 50) == 0) malloc_trim(0);
  if (below(state, 10) == 0)
    CHECK(heapsplit_live_bytes(HEAPSPLIT_DEFAULT) < (size_t)1000 * MEGABYTE);
  for (size_t at = 0; at < count; at++) pthread_join(threads[at], NULL);
}

static double wall_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double cpu_seconds(int whose) {
  struct rusage usage;
  getrusage(whose, &usage);
  timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
  return (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
}

static void count_signal(int number) { signals += number == SIGALRM; }

int main(int argc, char **argv) {
  CHECK(argc == 4);
  double length = strtod(argv[1], NULL), share = strtod(argv[3], NULL) / 100,
         start = wall_seconds();
  uint64_t state = strtoull(argv[2], NULL, 10), nappers_state = state + 1;
  expect_progress(1);
  pthread_key_create(&late_key, step_late);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
  pthread_t napper;
  CHECK(pthread_create(&napper, NULL, work_and_nap, &nappers_state) == 0);

  /* The mean resident KiB in each quarter of the run. */
  long sums[4] = {0}, rounds[4] = {0}, forks = 0;
  for (;;) {
    double passed = wall_seconds() - start;
    if (passed >= length) break;
    expect_progress(0);
    if (cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN) > share * passed) {
      usleep(20000);
      continue;
    }
    one_round(&state, &forks);
    sums[(int)(4 * passed / length)] += status_figure("VmRSS:");
    rounds[(int)(4 * passed / length)]++;
  }
  is_over = 1;
  pthread_join(napper, NULL);
  for (int at = 0; at < SLOTS; at++) verify(slots[at], SIZE_MAX);
  printf("%ld steps, %ld forks, %ld signals; resident MiB by quarter:", (long)steps, forks,
         (long)signals);
  for (int at = 0; at < 4; at++) {
    CHECK(rounds[at] > 0);
    sums[at] /= rounds[at];
    printf(" %.1f", (double)sums[at] / 1024);
  }
  puts("");
  fflush(stdout);
  CHECK(forks > 0 && sums[3] < sums[1] + sums[1] / 4 + SLACK_IN_KIB);
}
