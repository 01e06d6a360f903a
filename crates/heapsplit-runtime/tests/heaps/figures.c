/* One check of the figures that a running program gives for each argument. */
#define _GNU_SOURCE
#include <malloc.h>

#include "support.h"

/* A size that needs no rounding. */
enum { BLOCKS = 20000, SIZE = 512, ALL = BLOCKS * SIZE };

static char *blocks[BLOCKS];

static void fill(heapsplit_heap heap) {
  for (int at = 0; at < BLOCKS; at++) blocks[at] = filled(SIZE, heap, 1);
}

static int is_about(size_t found, size_t expected) {
  return found >= expected - expected / 50 && found <= expected + expected / 10;
}

static void *free_every_other(void *unused) {
  for (int at = 0; at < BLOCKS; at += 2) free(blocks[at]);
  return unused;
}

static void each_heap(void) {
  for (heapsplit_heap heap = HEAPSPLIT_COLD; heap <= HEAPSPLIT_LONG_LIVED; heap++) {
    CHECK(heapsplit_live_bytes(heap) == 0 && heapsplit_resident_bytes(heap) == 0);
    fill(heap);
    CHECK(heapsplit_live_bytes(heap) == ALL && is_about(heapsplit_resident_bytes(heap), ALL));
    pthread_join(spawn(free_every_other), NULL);
    CHECK(heapsplit_live_bytes(heap) == ALL / 2 && is_about(heapsplit_resident_bytes(heap), ALL));
  }
}

/* These are outside the arenas, and untouched. */
static void huge_blocks(void) {
  size_t size = (size_t)512 * MEGABYTE;
  void *plain = heapsplit_malloc(size, HEAPSPLIT_HOT);
  void *aligned = heapsplit_aligned_alloc(size, size, HEAPSPLIT_HOT);
  CHECK(is_about(heapsplit_live_bytes(HEAPSPLIT_HOT), 2 * size) && mallinfo2().hblks == 2);
  CHECK(heapsplit_resident_bytes(HEAPSPLIT_HOT) < (size_t)8 * MEGABYTE);
  free(plain);
  free(aligned);
  CHECK(heapsplit_live_bytes(HEAPSPLIT_HOT) == 0 && mallinfo2().hblkhd == 0);
}

static void glibcs_functions(void) {
  fill(HEAPSPLIT_MID_LIVED);
  CHECK(mallinfo2().uordblks >= ALL && mallinfo2().uordblks < (size_t)ALL * 3 / 2);
  size_t before = mallinfo2().uordblks;
  free_every_other(NULL);
  struct mallinfo2 figures = mallinfo2();
  CHECK(is_about(figures.uordblks, before / 2) &&
        figures.arena == figures.uordblks + figures.fordblks);

  char *text = NULL;
  size_t length = 0;
  FILE *real = stderr;
  stderr = open_memstream(&text, &length);
  malloc_stats();
  CHECK(malloc_info(0, stderr) == 0 && fclose(stderr) == 0);
  stderr = real;
  const char *total = strstr(strstr(text, "Total"), "in use bytes");
  CHECK(is_about(strtoul(strchr(total, '=') + 1, NULL, 10), figures.uordblks));
  CHECK(strstr(text, "</malloc>") != NULL);
  free(text);
}

/* The figure for the long-lived heap in the file, if this process wrote it. */
static long published(const char *path) {
  char label[100];
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.*): glibc has no snprintf_s.
  snprintf(label, sizeof label, "heapsplit_live_bytes{heap=\"long-lived\",pid=\"%d\"} ", getpid());
  return access(path, R_OK) == 0 && figure(path, "process ") == getpid() ? figure(path, label) : -1;
}

static void stay_a_while(void) {
  usleep(2500000);
  CHECK(published("metrics.prom") == -1);
}

static void metrics(void) {
  fill(HEAPSPLIT_LONG_LIVED);
  EVENTUALLY(published("metrics.prom") == ALL);
  in_child(stay_a_while);
  free_every_other(NULL);
  EVENTUALLY(published("metrics.prom") == ALL / 2);
  CHECK(daemon(1, 1) == 0);
  EVENTUALLY(published("metrics.prom") == ALL / 2);
}

static void own_metrics(void) {
  char path[100];
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.*): glibc has no snprintf_s.
  snprintf(path, sizeof path, "%d.prom", getpid());
  EVENTUALLY(published(path) == 0);
}

static void wait_for_chores(void) { usleep(2500000); }

int main(int argc, char **argv) {
  static const struct check checks[] = {{"each-heap", each_heap},
                                        {"huge-blocks", huge_blocks},
                                        {"glibcs-functions", glibcs_functions},
                                        {"metrics", metrics},
                                        {"own-metrics", own_metrics},
                                        {"wait-for-chores", wait_for_chores},
                                        {NULL, NULL}};
  run_check(checks, argc, argv);
}
