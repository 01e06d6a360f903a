/* Under a strict -std, glibc's header gives `signal` another name. */
#include <signal.h>
#include <stdlib.h>

static void *volatile kept;

static void give_up(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

int main(void) {
  kept = malloc(100);
  if (signal(SIGTERM, give_up) != SIG_DFL) return 1;
  raise(SIGTERM);
}
