#include <stdlib.h>

#include "store.h"

struct record store_load(int number) {
  struct record record;
  record.hits = buffer_new(56);
  record.payload = buffer_new(60);
  record.payload[0] = (char)number;
  return record;
}

long store_serve(const struct record *records, int count) {
  long *request = buffer_new(48);
  for (int at = 0; at < count; at++) *request += ++*records[at].hits;
  long total = *request;
  free(request);
  return total;
}
