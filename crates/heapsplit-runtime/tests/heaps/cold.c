/* One check of the cold tier for each argument. */
#define _GNU_SOURCE
#include <malloc.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "support.h"

enum { RECORDS = 8000, RECORD_SIZE = 4000, LITTLE = 4 * MEGABYTE };

/* About 31 MiB. */
static char *records[RECORDS];

static void load(void) {
  for (int at = 0; at < RECORDS; at++) records[at] = filled(RECORD_SIZE, HEAPSPLIT_COLD, (char)at);
}

static void verify(void) {
  for (int at = 0; at < RECORDS; at++)
    CHECK(records[at][0] == (char)at && records[at][RECORD_SIZE - 1] == (char)at);
}

static void page_out(void) {
  load();
  EVENTUALLY(heapsplit_resident_bytes(HEAPSPLIT_COLD) < LITTLE && resident_megabytes() < 12);
  verify();
}

static void close_all_files(void) {
  for (int file = 3; file < 100; file++) close(file);
}

/* It has cold blocks from before, leaves its folder, and reuses the runtime's descriptor. */
static void as_daemon(void) {
  char *early = filled(MEGABYTE, HEAPSPLIT_COLD, 1);
  close_all_files();
  int own = memfd_create("own", 0);
  CHECK(chdir("/") == 0 && filled(MEGABYTE, HEAPSPLIT_COLD, 2) != NULL);
  in_child(page_out);
  CHECK(early[MEGABYTE - 1] == 1 && lseek(own, 0, SEEK_END) == 0);
}

/* Paging it all out once would cost 8,000 faults. The probes cost a few hundred each time. */
static void misled(void) {
  load();
  long before = 0;
  for (int round = 0; round < 140; round++) {
    verify();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (round == 0) before = usage.ru_minflt + usage.ru_majflt;
    CHECK(usage.ru_minflt + usage.ru_majflt - before < 2000);
    usleep(50000);
  }
  CHECK(heapsplit_resident_bytes(HEAPSPLIT_COLD) > (size_t)28 * MEGABYTE);
}

static long bytes_on_disk(void) {
  struct stat status;
  long bytes = 0;
  for (int file = 3; file < 100; file++)
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0)
      bytes += status.st_blocks * 512;
  return bytes;
}

static void freed(void) {
  load();
  CHECK(bytes_on_disk() > 30L * MEGABYTE);
  for (int at = 0; at < RECORDS; at++) free(records[at]);
  EVENTUALLY(bytes_on_disk() < LITTLE && resident_megabytes() < 12);
  for (int at = 0; at < RECORDS; at++)
    CHECK(*(char *)heapsplit_calloc(1, RECORD_SIZE, HEAPSPLIT_COLD) == 0);
}

static void filling(void) {
  load();
  verify();
  in_child(verify);
}

static void private_after_fork(void) {
  char *block = filled(MEGABYTE, HEAPSPLIT_COLD, 1);
  int written[2], status = 1;
  CHECK(pipe(written) == 0);
  if (fork() == 0) {
    char byte = 0;
    int intact = read(written[0], &byte, 1) == 1 && block[0] == 1 && block[MEGABYTE - 1] == 1;
    block[1] = 3;
    free(filled(1000, HEAPSPLIT_COLD, 3));
    _exit(!intact);
  }
  block[0] = 2;
  CHECK(write(written[1], "x", 1) == 1 && wait(&status) > 0);
  CHECK(status == 0 && block[1] == 1);
}

static void *churn(void *endless) {
  char *blocks[200];
  unsigned seed = 1;
  for (int round = 0; endless != NULL || round < 5; round++) {
    size_t size = (size_t)16 << rand_r(&seed) % 10;
    for (int at = 0; at < 200; at++) blocks[at] = filled(size, HEAPSPLIT_COLD, (char)at);
    for (int at = 0; at < 200; at++) CHECK(blocks[at][size - 1] == (char)at);
    for (int at = 0; at < 200; at++) free(blocks[at]);
  }
  return NULL;
}

static void *churn_for_ever(void *unused) { return churn(&unused); }

static void churn_on_two_threads(void) {
  pthread_join(spawn(churn), NULL);
  churn(NULL);
}

static void forks_while_allocating(void) {
  spawn(churn_for_ever);
  for (int round = 0; round < 30; round++) in_child(churn_on_two_threads);
}

static volatile long *counter;
static atomic_long counted;

static void *count(void *unused) {
  for (;;) {
    long now = ++*counter;
    CHECK(now == ++counted);
  }
  return unused;
}

/* The child's heap must be from the same moment as the rest of its memory. */
static void compare_counts(void) { CHECK(*counter == counted || *counter == counted + 1); }

static void forks_while_writing(void) {
  counter = heapsplit_calloc(1, sizeof *counter, HEAPSPLIT_COLD);
  spawn(count);
  EVENTUALLY(counted > 0);
  for (int round = 0; round < 5; round++) in_child(compare_counts);
}

static FILE *stream;
static sem_t is_locked;

static void *lock_stream(void *unused) {
  flockfile(stream);
  sem_post(&is_locked);
  while (pause() != 0) {}
  return unused;
}

static void print_to_stream(void) { CHECK(fputs("child", stream) >= 0); }

/* In the child, glibc resets each stream's lock before any handler runs. */
static void stream_in_cold_heap(void) {
  extern __thread size_t heapsplit_scope;
  heapsplit_scope = HEAPSPLIT_COLD;
  stream = fopen("/dev/null", "w");
  heapsplit_scope = HEAPSPLIT_DEFAULT;
  CHECK(heapsplit_live_bytes(HEAPSPLIT_COLD) > 0 && sem_init(&is_locked, 0, 0) == 0);
  spawn(lock_stream);
  sem_wait(&is_locked);
  in_child(print_to_stream);
  CHECK(ftrylockfile(stream) != 0);
}

static void *free_records(void *unused) {
  for (int at = 0; at < RECORDS; at++) free(records[at]);
  return unused;
}

static void trimmed(void) {
  load();
  for (int at = 0; at < RECORDS; at += 8) {
    free(records[at]);
    records[at] = NULL;
  }
  pthread_join(spawn(free_records), NULL);
  malloc_trim(0);
  CHECK(resident_megabytes() < 12);
}

int main(int argc, char **argv) {
  static const struct check checks[] = {{"page-out", page_out},
                                        {"as-daemon", as_daemon},
                                        {"misled", misled},
                                        {"freed", freed},
                                        {"filling", filling},
                                        {"private-after-fork", private_after_fork},
                                        {"forks-while-allocating", forks_while_allocating},
                                        {"forks-while-writing", forks_while_writing},
                                        {"stream-in-cold-heap", stream_in_cold_heap},
                                        {"trimmed", trimmed},
                                        {NULL, NULL}};
  run_check(checks, argc, argv);
}
