/* A library whose loading, thread-local data and unloading all allocate. */
#include <stdlib.h>

static __thread volatile char scratch[1000];
static void *volatile table;

__attribute__((constructor)) static void load(void) { table = calloc(1000, 8); }
__attribute__((destructor)) static void unload(void) { free(table); }

void *plugin_allocate(size_t size) {
  scratch[size % sizeof scratch]++;
  return malloc(size);
}
