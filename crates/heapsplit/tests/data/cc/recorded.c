/* A case for the recorder for each argument. Tests know a block by its function's name. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

void *volatile kept;

APART char *busy(void) { return kept = malloc(8); }
APART char *neighbour(void) { return kept = malloc(8); }
APART char *copied(size_t size) { return kept = calloc(1, size); }
APART char *grown(char *block, size_t size) { return kept = realloc(block, size); }

APART void temporary(void) {
  void *volatile block = malloc(32);
  free(block);
}

APART int deep(int depth) {
  if (depth == 0) return (kept = malloc(77)) != NULL;
  int found = deep(depth - 1);
  kept = NULL;
  return found;
}

static void *churn(void *unused) {
  for (int count = 0; count < 5000; count++) temporary();
  return unused;
}

static void measures(size_t size) {
  volatile char *used = busy();
  *(volatile char *)neighbour() = 1;
  char *left = copied(size), *right = copied(size), *block = NULL;
  printf("%d\n", memcmp(left, right, size));
  for (size_t step = 1; step <= 10; step++) block = grown(block, 100 * step);
  free(block);
  pthread_t threads[4];
  for (int at = 0; at < 4; at++) pthread_create(&threads[at], NULL, churn, NULL);
  for (int at = 0; at < 4; at++) pthread_join(threads[at], NULL);
  deep(1000);
  for (int count = 0; count < 20000000; count++) *used = 1;
}

static struct sigaction replaced;

/* Passes the signal on, as signal-handling libraries do. */
static void chain(int signal, siginfo_t *info, void *context) {
  if (replaced.sa_handler != SIG_DFL) replaced.sa_sigaction(signal, info, context);
}

static void give_up(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  churn(NULL);
  if (strcmp(name, "measures") == 0) measures(strlen(name) * 1000);
  if (strcmp(name, "term") == 0) raise(SIGTERM);
  if (strcmp(name, "interrupt") == 0) raise(SIGINT);
  if (strcmp(name, "exit") == 0) _exit(3);
  if (strcmp(name, "exec") == 0) execlp("true", "true", (char *)NULL);
  if (strcmp(name, "elsewhere") == 0) return chdir("/");
  assert(strcmp(name, "assert") != 0);
  if (strcmp(name, "again") == 0 && signal(SIGTERM, give_up) != SIG_ERR) raise(SIGTERM);
  if (strcmp(name, "default") == 0) return signal(SIGTERM, SIG_IGN) == SIG_DFL ? 0 : 1;
  if (strcmp(name, "handled") == 0) {
    sigaction(SIGTERM, &(struct sigaction){.sa_sigaction = chain, .sa_flags = SA_SIGINFO}, &replaced);
    raise(SIGTERM);
    churn(NULL);
  }
  if (strcmp(name, "fork") == 0) {
    busy();
    for (int child = 0; child < 7; child++)
      if (fork() == 0) return churn(NULL) != NULL;
    while (wait(NULL) > 0) {}
  }
}
