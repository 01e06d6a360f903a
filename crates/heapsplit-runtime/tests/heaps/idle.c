/* One check of how free pages go back for each argument. Nothing here is timed: a check waits until
 * its condition holds, and gives up only long after it should have. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

enum { BLOCKS = 100000, SIZE = 400, LITTLE = 12 };

void heapsplit_rust_dealloc(void *block);

/* About 43 MiB. What is left of them must be under LITTLE, in MiB. */
static char *blocks[BLOCKS];
static sem_t done;

static void fill(void) {
  for (int at = 0; at < BLOCKS; at++) blocks[at] = filled(SIZE, (heapsplit_heap)(at % HEAPS), 1);
}

static void free_all(void) {
  for (int at = 0; at < BLOCKS; at++) free(blocks[at]);
}

/* A thread that frees a block of a page that it filled owns that page again. */
static void fill_and_own(void) {
  fill();
  for (int at = 0; at < BLOCKS; at += 49) {
    free(blocks[at]);
    blocks[at] = NULL;
  }
}

static void refill_until_pages_wait(void) {
  for (int round = 0; round < 4; round++) {
    fill();
    free_all();
  }
}

static long threads(void) { return figure("/proc/self/status", "Threads:"); }

static void *sleep_for_ever(void) {
  sem_post(&done);
  while (pause() != 0) {}
  return NULL;
}

static void after_peaks(void) {
  refill_until_pages_wait();
  EVENTUALLY(resident_megabytes() < LITTLE);
}

static void *own_and_sleep(void *unused) {
  (void)unused;
  fill_and_own();
  return sleep_for_ever();
}

static void sleeping_owner(void) {
  spawn(own_and_sleep);
  sem_wait(&done);
  free_all();
  EVENTUALLY(resident_megabytes() < LITTLE);
}

static void *own_and_keep_calling(void *unused) {
  fill_and_own();
  sem_post(&done);
  while (usleep(5000) == 0) free(filled(40, HEAPSPLIT_DEFAULT, 1));
  return unused;
}

static void light_traffic(void) {
  spawn(own_and_keep_calling);
  sem_wait(&done);
  free_all();
  EVENTUALLY(resident_megabytes() < LITTLE);
}

static void *refill_and_end(void *unused) {
  refill_until_pages_wait();
  fill_and_own();
  return unused;
}

static void ended_owner(void) {
  pthread_join(spawn(refill_and_end), NULL);
  free_all();
  EVENTUALLY(resident_megabytes() < LITTLE);
}

static void *free_and_sleep(void *unused) {
  (void)unused;
  free_all();
  return sleep_for_ever();
}

/* Nothing is allocated once there is a second thread. */
static void thread_that_only_frees(void) {
  fill_and_own();
  spawn(free_and_sleep);
  EVENTUALLY(resident_megabytes() < LITTLE);
}

static void *drop_and_sleep(void *unused) {
  (void)unused;
  for (int at = 0; at < BLOCKS; at++) heapsplit_rust_dealloc(blocks[at]);
  return sleep_for_ever();
}

/* In a Rust program the runtime does not see glibc make a thread. Nor does it in the child of a
 * process with threads, where this runs. */
static void drop_on_unseen_thread(void) {
  fill_and_own();
  spawn(drop_and_sleep);
  EVENTUALLY(resident_megabytes() < LITTLE);
}

/* Each thread keeps an empty page of every size, in every heap. */
static void *use_every_size(void *unused) {
  (void)unused;
  for (int heap = 0; heap < HEAPS; heap++)
    for (size_t size = 1000; size < 80000; size += size / 8)
      free(filled(size, (heapsplit_heap)heap, 1));
  return sleep_for_ever();
}

static void many_idle_threads(void) {
  for (int count = 0; count < 16; count++) {
    spawn(use_every_size);
    sem_wait(&done);
  }
  EVENTUALLY(resident_megabytes() < LITTLE);
}

/* A round that the machine delays does lose its pages, so only prompt ones count. */
static void refills(void) {
  refill_until_pages_wait();
  struct timespec times[3] = {0};
  for (int prompt = 0; prompt < 25;) {
    long before = faults();
    usleep(50000);
    fill();
    free_all();
    times[0] = times[1];
    times[1] = times[2];
    clock_gettime(CLOCK_MONOTONIC, &times[2]);
    long milliseconds = (times[2].tv_sec - times[0].tv_sec) * 1000 +
                        (times[2].tv_nsec - times[0].tv_nsec) / 1000000;
    CHECK(milliseconds > 900 || faults() - before < 2000);
    prompt += times[0].tv_sec != 0;
  }
}

static void *serve_request(void *unused) {
  for (int at = 0; at < 40; at++)
    free(filled((size_t)16 << at / 5, (heapsplit_heap)(at % HEAPS), 1));
  return unused;
}

/* A thread with pages of its own would fault some 100 times. */
static void short_threads(void) {
  long before = faults();
  for (int count = 0; count < 2000; count++) pthread_join(spawn(serve_request), NULL);
  CHECK(faults() - before < 10L * 2000);
}

static void *serve_and_sleep(void *unused) {
  /* Every other thread makes enough calls to get shares of its own. */
  static int count;
  for (int left = count++ % 2 ? 1 : 50; left > 0; left--) serve_request(unused);
  return sleep_for_ever();
}

static void waiting_threads(void) {
  long before = figure("/proc/self/status", "RssAnon:");
  for (int count = 0; count < 200; count++) {
    spawn(serve_and_sleep);
    sem_wait(&done);
  }
  EVENTUALLY(figure("/proc/self/status", "RssAnon:") - before < 200L * 28);
}

static void trim(void) {
  refill_until_pages_wait();
  usleep(300000);
  malloc_trim(0);
  CHECK(resident_megabytes() < LITTLE);
}

static void no_need(void) {
  fill();
  free_all();
  CHECK(threads() == 1);
}

static void switched_off(void) {
  refill_until_pages_wait();
  spawn(own_and_sleep);
  sem_wait(&done);
  CHECK(threads() == 2);
}

/* The main thread and the runtime's are the only two. */
static long figure_of_runtime_thread(const char *label) {
  char path[64];
  struct stat status;
  for (int id = getpid() + 1;; id = id % (1 << 22) + 1) {
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.*): glibc has no snprintf_s.
    snprintf(path, sizeof path, "/proc/self/task/%d/status", id);
    if (stat(path, &status) == 0) return figure(path, label);
  }
}

static int sleeps_through_two_seconds(void) {
  long before = figure_of_runtime_thread("\nvoluntary_ctxt_switches:");
  sleep(2);
  return figure_of_runtime_thread("\nvoluntary_ctxt_switches:") == before;
}

static void rests_and_wakes(void) {
  after_peaks();
  CHECK(threads() == 2);
  for (int tries = 0; !sleeps_through_two_seconds(); tries++) CHECK(tries < 10);
  after_peaks();
}

/* A thread that did not block the signal would be ended by it, with the whole process. */
static void signals(void) {
  refill_until_pages_wait();
  CHECK(threads() == 2);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGUSR1);
  usleep(100000);
  CHECK(sigwaitinfo(&set, NULL) == SIGUSR1);
}

static void starts_afresh(void) {
  CHECK(threads() == 1 && resident_megabytes() < LITTLE);
  after_peaks();
}

static void forked(void) {
  refill_until_pages_wait();
  in_child(starts_afresh);
}

static void rust_thread_that_only_frees(void) {
  refill_until_pages_wait();
  in_child(drop_on_unseen_thread);
}

static void allocate_everywhere(void) {
  for (int heap = 0; heap < HEAPS; heap++) free(filled(SIZE, (heapsplit_heap)heap, 1));
}

/* The forking thread makes no calls, so it is swept while it forks. */
static void forks_during_sweeps(void) {
  spawn(own_and_keep_calling);
  for (int round = 0; round < 3; round++) {
    free(filled(SIZE, HEAPSPLIT_LONG_LIVED, 1));
    for (time_t start = time(NULL); time(NULL) == start;) in_child(allocate_everywhere);
  }
}

static void *finish_after_main(void *unused) {
  after_peaks();
  puts("ok");
  return unused;
}

static void main_ends_first(void) {
  spawn(finish_after_main);
  pthread_exit(NULL);
}

static void main_ends_alone(void) {
  refill_until_pages_wait();
  puts("ok");
  pthread_exit(NULL);
}

/* It outlasts a tick, in which a background thread that it started would end. */
static void allocate_slowly_at_exit(void) {
  free(filled(SIZE, HEAPSPLIT_DEFAULT, 1));
  usleep(600000);
  puts("ok");
}

static void *do_nothing(void *unused) { return unused; }

static void exit_handler_after_main(void) {
  atexit(allocate_slowly_at_exit);
  spawn(do_nothing);
  pthread_exit(NULL);
}

static void exit_at_once(int signal) { exit(signal - SIGUSR1); }

/* The signal is on its way while the parent is still inside `fork` or `malloc_trim`. */
static void fork_until_signalled(void) {
  signal(SIGUSR1, exit_at_once);
  for (pid_t parent = getpid();; malloc_trim(0)) {
    if (fork() == 0) _exit(kill(parent, SIGUSR1));
  }
}

static void exit_from_a_handler(void) {
  for (int round = 0; round < 20; round++) in_child(fork_until_signalled);
}

static void is_paged_out(void) {
  filled((size_t)32 * MEGABYTE, HEAPSPLIT_COLD, 9);
  EVENTUALLY(resident_megabytes() < LITTLE);
}

static void advice_in_child(void) { in_child(is_paged_out); }

int main(int argc, char **argv) {
  static const struct check checks[] = {{"after-peaks", after_peaks},
                                        {"sleeping-owner", sleeping_owner},
                                        {"light-traffic", light_traffic},
                                        {"ended-owner", ended_owner},
                                        {"thread-that-only-frees", thread_that_only_frees},
                                        {"rust-thread-that-only-frees", rust_thread_that_only_frees},
                                        {"many-idle-threads", many_idle_threads},
                                        {"waiting-threads", waiting_threads},
                                        {"short-threads", short_threads},
                                        {"refills", refills},
                                        {"trim", trim},
                                        {"no-need", no_need},
                                        {"switched-off", switched_off},
                                        {"rests-and-wakes", rests_and_wakes},
                                        {"signals", signals},
                                        {"forked", forked},
                                        {"forks-during-sweeps", forks_during_sweeps},
                                        {"main-ends-first", main_ends_first},
                                        {"main-ends-alone", main_ends_alone},
                                        {"exit-handler-after-main", exit_handler_after_main},
                                        {"exit-from-a-handler", exit_from_a_handler},
                                        {"advice-in-child", advice_in_child},
                                        {NULL, NULL}};
  sem_init(&done, 0, 0);
  run_check(checks, argc, argv);
}
