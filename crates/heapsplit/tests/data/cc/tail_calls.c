/* Millions of tail calls, direct and through a table, beside a library call that gets a hint. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 3000000, NOTES = 20000 };

typedef long step(long left);
step ping, pong, even, odd;
step *volatile table[] = {even, odd, ping, pong};
char *notes[NOTES];

static void churn(void) {
  char *volatile block = malloc(200);
  free(block);
}

__attribute__((noinline)) long ping(long left) {
  if (left <= 0) return 1;
  churn();
  return pong(left - 1);
}

__attribute__((noinline)) long pong(long left) { return left <= 0 ? 2 : ping(left - 1); }

long even(long left) {
  if (left <= 0) return 3;
  churn();
  return table[left / 3 % 2](left - 1);
}

long odd(long left) { return left <= 0 ? 4 : table[left / 5 % 2](left - 1); }

int main(void) {
  for (int at = 0; at < NOTES; at++)
    if (asprintf(&notes[at], "%200d", at) < 0) return 1;
  printf("%ld %ld\n", table[2](STEPS), table[0](STEPS));
}
