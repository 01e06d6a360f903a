#include <stddef.h>

struct record {
  long *hits;
  char *payload;
};

void *buffer_new(size_t size);
struct record store_load(int number);
long store_serve(const struct record *records, int count);
