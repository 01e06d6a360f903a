/* Tables that the program fills once. A library or the kernel then reads all but `idle` all the
 * time. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

enum { RECORDS = 2000, SIZE = 1 << 20 };

void reader_load(void);
void reader_keep(char **records, int count);
void reader_allocate_with(void *(*allocate)(size_t size));
long reader_serve(void);

static void (*volatile keep)(char **records, int count) = reader_keep;
static void *volatile kept;

APART void *idle(size_t size) { return kept = calloc(1, size); }
APART void *reached(void) { return kept = calloc(1, 256); }
APART void *reached_by_pointer(void) { return kept = calloc(1, 256); }
APART void *written(void) { return kept = calloc(1, SIZE); }
APART void *gathered(void) { return kept = calloc(1, SIZE); }
APART void *buffer(void) { return kept = calloc(1, SIZE); }
APART void *given(size_t size) { return kept = calloc(1, size); }

int main(void) {
  /* libc only borrows this. */
  long total = strtol(idle(SIZE), NULL, 10);
  char **records = malloc(RECORDS * sizeof *records), **others = malloc(RECORDS * sizeof *others);
  for (int at = 0; at < RECORDS; at++) {
    records[at] = reached();
    others[at] = reached_by_pointer();
  }
  reader_keep(records, RECORDS);
  keep(others, RECORDS);
  reader_load();
  reader_allocate_with(given);
  setvbuf(stdout, buffer(), _IOFBF, SIZE);
  char *whole = written();
  struct iovec part = {gathered(), SIZE};
  int sink = open("/dev/null", O_WRONLY);
  for (volatile long step = 0; step < 2000000; step++) {
    if (step % 1000 == 0) total += pwrite(sink, whole, SIZE, 0) + writev(sink, &part, 1);
  }
  printf("%ld\n", total + reader_serve());
}
