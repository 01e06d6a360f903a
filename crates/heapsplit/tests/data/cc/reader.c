/* A library that reads its own table, and those that it is given, in one long call. */
#include <stdlib.h>

enum { SIZE = 1 << 20 };

static char **tables[2];
static int table_count, record_count;
static volatile char *own, *allocated;

void reader_load(void) { own = calloc(1, SIZE); }

void reader_keep(char **records, int count) {
  tables[table_count++] = records;
  record_count = count;
}

void reader_allocate_with(void *(*allocate)(size_t size)) { allocated = allocate(SIZE); }

long reader_serve(void) {
  long sum = 0;
  for (int at = 0; at < SIZE; at++)
    sum += own[at] + allocated[at] + *tables[at % 2][at / 2 % record_count];
  return sum;
}
