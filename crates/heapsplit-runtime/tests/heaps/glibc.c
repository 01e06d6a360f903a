/* One check for each argument that glibc's own allocator passes too. */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>

#include "support.h"

/* An allocator may grant only what the kernel would. */
static void terabyte(void) {
  size_t size = (size_t)1 << 40;
  int is_granted = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
  char *block = malloc(size), *small = malloc(MEGABYTE);
  CHECK(is_granted || (block == NULL && errno == ENOMEM));
  char *grown = realloc(small, size);
  CHECK(is_granted || grown == NULL);
  free(block);
  free(grown == NULL ? small : grown);
}

/* The kernel refuses to take locked pages back. */
static void locked(void) {
  for (size_t size = PAGE; size <= MEGABYTE; size *= 4) {
    char *block = malloc(size);
    CHECK(block != NULL && mlock(block, size) == 0);
    for (size_t at = 0; at < size; at++) block[at] = 1;
    errno = 0;
    free(block);
    CHECK(errno == 0);
    block = calloc(1, size);
    for (size_t at = 0; at < size; at++) CHECK(block[at] == 0);
    free(block);
  }
}

static void many_aligned(void) {
  static void *blocks[2000];
  for (size_t at = 0; at < 2000; at++) {
    size_t alignment = (size_t)128 << (10 + at % 4);
    blocks[at] = aligned_alloc(alignment, 1000);
    CHECK(blocks[at] != NULL && (uintptr_t)blocks[at] % alignment == 0);
  }
  CHECK(mappings() < 2500);
  for (size_t at = 0; at < 2000; at++) free(blocks[at]);
}

/* Run with a limit of 1,000,000 KiB on the address space. */
static void room(void) {
  static char *blocks[100];
  size_t count = 0;
  while (count < 100 && (blocks[count] = malloc(20000000)) != NULL) blocks[count++][0] = 7;
  CHECK(count >= 42 && count < 52 && errno == ENOMEM);
  while (count > 1) free(blocks[--count]);
  for (size_t size = 30000000; size <= 300000000; size += 30000000)
    blocks[0] = realloc(blocks[0], size);
  CHECK(blocks[0] != NULL && blocks[0][0] == 7);
}

static FILE *input;
static int ends[2];

/* This holds the stream's lock, and allocates as the line grows. */
static void *read_line(void *unused) {
  char *line = NULL;
  size_t size = 0;
  CHECK(getline(&line, &size, input) > 0);
  free(line);
  return unused;
}

/* This holds the lock on the list of streams, and waits for that one. */
static void *flush_all(void *unused) {
  usleep(100000);
  fflush(NULL);
  return unused;
}

static void *write_line(void *unused) {
  static const char bytes[MEGABYTE];
  usleep(300000);
  for (int count = 0; count < 16; count++) CHECK(write(ends[1], bytes, sizeof bytes) > 0);
  CHECK(write(ends[1], "\n", 1) == 1);
  return unused;
}

static void use_streams(void) {
  FILE *file = fopen("/dev/null", "w");
  CHECK(file != NULL && fclose(file) == 0);
}

static void fork_beside_stdio(void) {
  CHECK(pipe(ends) == 0 && (input = fdopen(ends[0], "r")) != NULL);
  pthread_t threads[] = {spawn(read_line), spawn(flush_all), spawn(write_line)};
  usleep(200000);
  in_child(use_streams);
  for (int at = 0; at < 3; at++) pthread_join(threads[at], NULL);
  use_streams();
}

static int is_dumped(const char *line) {
  return strstr(line, " rd ") != NULL && strstr(line, " dd") == NULL;
}

/* A core file has each mapping that can be read and is not marked to be left out. */
static void small_core(void) {
#ifdef HAS_HEAPS
  filled(8, HEAPSPLIT_COLD, 1);
#endif
  FILE *file = fopen("/proc/self/smaps", "r");
  CHECK(file != NULL);
  char line[512];
  long size = 0, dumped = 0;
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, "Size:", 5) == 0) size = strtol(line + 5, NULL, 10);
    if (strncmp(line, "VmFlags:", 8) == 0 && is_dumped(line)) dumped += size;
  }
  fclose(file);
  CHECK(dumped / 1024 < 300);
}

int main(int argc, char **argv) {
  static const struct check checks[] = {{"terabyte", terabyte},
                                        {"locked", locked},
                                        {"many-aligned", many_aligned},
                                        {"room", room},
                                        {"fork-beside-stdio", fork_beside_stdio},
                                        {"small-core", small_core},
                                        {NULL, NULL}};
  run_check(checks, argc, argv);
}
