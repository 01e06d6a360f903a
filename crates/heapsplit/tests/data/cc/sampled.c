/* An ordinary program to sample. Each argument is a step, and they run in their order. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The store after a call keeps it from being the last thing that its function does. */
#define OWN_FRAME(name, size)                                                                      \
  __attribute__((noinline)) static char *name(void) {                                              \
    char *block = make(size);                                                                      \
    made = __LINE__;                                                                               \
    return block;                                                                                  \
  }

enum { SESSIONS = 100000, ITEMS = SESSIONS / 5, PAGES = 8000 };
static char *volatile sessions[SESSIONS], *volatile items[ITEMS], *volatile pages[3][PAGES];
static volatile int made;
__attribute__((noinline)) static char *make(size_t size) {
  char *block = malloc(size);
  if (block == NULL) abort();
  return *block = 1, block;
}

OWN_FRAME(session, 600)
OWN_FRAME(item, 600)
OWN_FRAME(busy_page, 4000)
OWN_FRAME(sent_page, 4000)
OWN_FRAME(idle_page, 4000)

static void *rise(void *unused) {
  for (int at = 0; at < SESSIONS; at++) {
    sessions[at] = session();
    if (at % 5 == 0) items[at / 5] = item();
  }
  return unused;
}

/* With `is_mixed`, one call gives the small busy blocks and large idle ones. */
static void load(int is_mixed) {
  for (int at = 0; at < PAGES; at++) {
    pages[0][at] = is_mixed ? make(at < 40 ? 1 << 20 : 4000) : busy_page();
    pages[1][at] = sent_page();
    pages[2][at] = idle_page();
  }
}

/* The program reads one kind of page, only the kernel reads another, and nothing reads the third. */
static void work(void) {
  int file = open("sent", O_WRONLY | O_CREAT, 0600);
  while (clock() < 3L * CLOCKS_PER_SEC) {
    for (int at = 40; at < PAGES; at++) made += *pages[0][at] + (int)pwrite(file, pages[1][at], 1, 0);
  }
}

static void rise_on_smallest_stack(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16384);
  if (pthread_create(&thread, &attributes, rise, NULL) || pthread_join(thread, NULL)) abort();
}

static long resident_kib(void) {
  char text[128] = "", *rest;
  int file = open("/proc/self/statm", O_RDONLY);
  if (file < 0 || read(file, text, sizeof text - 1) <= 0) abort();
  close(file);
  strtol(text, &rest, 10);
  return strtol(rest, NULL, 10) * 4;
}

/* Prints the resident KiB that 480 MB of buffers take while they are not filled. */
static void reserve(void) {
  /* A huge page would make the unused parts resident, whoever allocates them. */
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  long before = resident_kib();
  for (int at = 0; at < PAGES; at++) pages[0][at] = make(60000);
  printf("%ld\n", resident_kib() - before);
}

static void dump(const char *file) {
  int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
  if (control("prof.dump", NULL, NULL, (void *)&file, sizeof file) != 0) abort();
}

static void *rise_and_rest(void *unused) { return rise(unused), usleep(200000), unused; }

static void allocate_in_handler(int number) { free(make((size_t)number << 16)); }

static void step(const char *name) {
  pthread_t thread;
  if (!strcmp(name, "rise")) rise(NULL);
  if (!strcmp(name, "thread") && !pthread_create(&thread, NULL, rise, NULL)) pthread_join(thread, NULL);
  if (!strcmp(name, "leave") && !pthread_create(&thread, NULL, rise_and_rest, NULL)) pthread_exit(NULL);
  for (int at = 0; !strcmp(name, "fall") && at < SESSIONS; at++) free(sessions[at]);
  if (!strcmp(name, "rest")) usleep(700000);
  if (strstr(name, "load")) load(strstr(name, "mixed") != NULL);
  if (!strcmp(name, "reserve")) reserve();
  if (!strcmp(name, "work")) work();
  if (!strcmp(name, "fork-and-die")) fork(), raise(SIGKILL);
  if (!strcmp(name, "small-stack")) rise_on_smallest_stack();
  if (!strcmp(name, "alone") && !__libc_single_threaded) abort();
  if (!strcmp(name, "reuse-stderr")) close(STDERR_FILENO), creat("data", 0600);
  if (!strcmp(name, "fork") && fork() > 0) wait(NULL), exit(0);
  if (!strcmp(name, "daemon") && fork() > 0) _exit(0);
  if (!strcmp(name, "plugin")) {
    void *library = dlopen("./plugin.so", RTLD_NOW);
    void *(*allocate)(size_t) = dlsym(library, "plugin_allocate");
    for (int at = 0; at < ITEMS; at++) items[at] = allocate(600);
    dlclose(library);
  }
  for (int left = 100; !strcmp(name, "handler") && left > 0; left--) {
    signal(SIGUSR2, allocate_in_handler);
    raise(SIGUSR2);
  }
  if (strstr(name, ".heap")) dump(name);
  if (!strcmp(name, "wait")) close(creat("waiting", 0600)), pause();
  if (!strcmp(name, "fail")) exit(7);
}

int main(int argc, char **argv) {
  puts("started");
  for (int at = 1; at < argc; at++) step(argv[at]);
}
