/* What the test programs share. Each prints "ok", or the condition that failed. */
#include <fcntl.h>
#include <heapsplit.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, HEAPS = 5, MEGABYTE = 1 << 20, PATIENCE_IN_SECONDS = 30 };

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

#define EVENTUALLY(condition)                                                                      \
  do {                                                                                             \
    for (int tries = 0; tries < PATIENCE_IN_SECONDS * 20 && !(condition); tries++) usleep(50000);  \
    CHECK(condition);                                                                              \
  } while (0)

static inline void fail(const char *condition) {
  puts(condition);
  exit(1);
}

static inline char *filled(size_t size, heapsplit_heap heap, char value) {
  char *block = heapsplit_malloc(size, heap);
  CHECK(block != NULL);
  for (size_t at = 0; at < size; at++) block[at] = value;
  return block;
}

/* The number after a label in a file of /proc. This does not allocate, so a program stays idle. */
static inline long figure(const char *path, const char *label) {
  char text[4096] = "";
  int file = open(path, O_RDONLY);
  CHECK(file >= 0 && read(file, text, sizeof text - 1) > 0 && strstr(text, label) != NULL);
  close(file);
  return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

static inline long resident_megabytes(void) {
  return figure("/proc/thread-self/status", "VmRSS:") / 1024;
}

static inline pthread_t spawn(void *(*work)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
  return thread;
}

static inline long faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

static inline void in_child(void (*check)(void)) {
  int status = 1;
  if (fork() == 0) {
    check();
    _exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0);
}

static inline long mappings(void) {
  FILE *file = fopen("/proc/self/maps", "r");
  CHECK(file != NULL);
  long lines = 0;
  for (int letter; (letter = getc(file)) != EOF;) lines += letter == '\n';
  fclose(file);
  return lines;
}

struct check {
  const char *name;
  void (*run)(void);
};

/* Runs the check that the program's argument names. The list ends with a null name. */
static inline void run_check(const struct check *checks, int argc, char **argv) {
  while (argc == 2 && checks->name != NULL && strcmp(argv[1], checks->name) != 0) checks++;
  CHECK(argc == 2 && checks->name != NULL);
  /* A hang fails too, even if only the runtime's thread is left, which blocks SIGALRM. */
  timer_t watchdog;
  struct sigevent kill_process = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  struct itimerspec patience = {.it_value.tv_sec = 4L * PATIENCE_IN_SECONDS};
  CHECK(timer_create(CLOCK_MONOTONIC, &kill_process, &watchdog) == 0);
  timer_settime(watchdog, 0, &patience, NULL);
  checks->run();
  puts("ok");
}
