// A catalogue that stays is built in among sessions that go, and both come from `block`.
// To record shop.profile again, remove it and run this here:
//   heapsplit cc --record -O1 -fdebug-compilation-dir=. shop.c -o shop
//   HEAPSPLIT_PROFILE=shop.profile ./shop

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TIMES(count) for (int turn = 0; turn < count; turn++)

void *catalogue[20000], *sessions[180000];
int products, visitors;

static void *block(void) {
  void *bytes = malloc(256);
  return memset(bytes, 1, 256);
}

static void *record(void) {
  return block();
}

static void serve(void) {
  catalogue[products++] = record();
  TIMES(9) sessions[visitors++] = record();
}

int main(void) {
  TIMES(20000) serve();
  TIMES(180000) free(sessions[--visitors]);
  sleep(1);
}
