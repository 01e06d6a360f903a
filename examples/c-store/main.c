/* Loads records whose payloads are never read again, then keeps counting hits. */
#include <stdio.h>
#include <stdlib.h>

#include "store.h"

enum { RECORDS = 50000 };

int main(int argc, char **argv) {
  static struct record records[RECORDS];
  long total = 0, requests = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
  for (int at = 0; at < RECORDS; at++) records[at] = store_load(at);
  for (long request = 0; request < requests; request++) total += store_serve(records, RECORDS);
  printf("%ld %d\n", total, records[7].payload[0]);
}
