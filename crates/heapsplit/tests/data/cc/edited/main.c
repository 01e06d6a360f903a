/* Busy and idle blocks from one helper. The tests edit this after they have recorded it. */
#include <stdlib.h>

#include "include/c++/store.h"

enum { BUSY = 3000, IDLE = 5000, ROUNDS = 2000 };

static volatile long *busy[BUSY];
static volatile long *volatile idle[IDLE];

__attribute__((noinline)) static long *make(void) { return store_new(); }

__attribute__((noinline)) static void load_busy(void) {
  for (int at = 0; at < BUSY; at++) busy[at] = make();
}

__attribute__((noinline)) static void load_idle(void) {
  for (int at = 0; at < IDLE; at++) idle[at] = make();
}

static void work(void) {
  load_busy();
  load_idle();
  for (int at = 0; at < BUSY * ROUNDS; at++) busy[at % BUSY][0]++;
}

int main(void) { work(); }
