/* What the test programs share. Each prints "ok", or the condition that failed. */
#include <fcntl.h>
#include <heapsplit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE = 4096, HEAPS = 5, MEGABYTE = 1 << 20 };

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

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

struct check {
  const char *name;
  void (*run)(void);
};

/* Runs the check that the program's argument names. The list ends with a null name. */
static inline void run_check(const struct check *checks, int argc, char **argv) {
  while (argc == 2 && checks->name != NULL && strcmp(argv[1], checks->name) != 0) checks++;
  CHECK(argc == 2 && checks->name != NULL);
  checks->run();
  puts("ok");
}
