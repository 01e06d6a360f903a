/* A shared library in which one call to malloc serves busy keys, idle notes, and its host. */

#include <stdlib.h>

enum { ENTRIES = 20000, KEY = 64, NOTE = 200 };

static char *keys[ENTRIES];
static char *volatile notes[ENTRIES];

__attribute__((noinline)) static char *filled(size_t size) {
  char *block = malloc(size);
  for (size_t at = 0; block && at < size; at++) {
    block[at] = 1;
  }
  return block;
}

char *shelf_block(size_t size) { return filled(size); }

void shelf_load(void) {
  for (int entry = 0; entry < ENTRIES; entry++) {
    keys[entry] = filled(KEY);
    notes[entry] = filled(NOTE);
  }
}

long shelf_scan(void) {
  long sum = 0;
  for (int entry = 0; entry < ENTRIES; entry++) {
    sum += keys[entry][0];
  }
  return sum;
}
