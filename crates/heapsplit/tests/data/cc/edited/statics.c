/* Compiled under two names, this gives two static functions that are alike but for their files. */
#include <stdlib.h>

#ifdef MAKER
static long *make(void) { return calloc(8, 8); }
long *(*MAKER)(void) = make;
#else
enum { BUSY = 3000, IDLE = 5000, ROUNDS = 2000 };

extern long *(*make_busy)(void), *(*make_idle)(void);
static volatile long *volatile blocks[BUSY + IDLE];

int main(void) {
  long *(*volatile makers[])(void) = {make_busy, make_idle};
#pragma clang loop unroll(disable)
  for (int at = 0; at < BUSY + IDLE; at++) blocks[at] = makers[at >= BUSY]();
  for (int at = 0; at < BUSY * ROUNDS; at++) blocks[at % BUSY][0]++;
}
#endif
