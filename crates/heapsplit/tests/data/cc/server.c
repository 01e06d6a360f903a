/* A server on a loopback port, which takes 64 MiB for each connection and gives them back unless it
 * is built with -DKEEP. Its argument can make it `stubborn` about SIGTERM, or `fragile` under load. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PEAK = 64 << 20 };

int main(int argc, char **argv) {
  const char *temper = argc > 1 ? argv[1] : "";
  if (strcmp(temper, "stubborn") == 0) signal(SIGTERM, SIG_IGN);
  /* A load that did not wait would find nobody listening. */
  usleep(200000);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0 || bind(listener, (void *)&address, sizeof address) || listen(listener, 1)) return 1;
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    if (strcmp(temper, "fragile") == 0) {
      fputs("out of luck\n", stderr);
      return 7;
    }
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    void *memory = mmap(NULL, PEAK, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED) return 1;
#ifndef KEEP
    munmap(memory, PEAK);
#endif
    if (write(client, "done\n", 5) != 5) return 1;
  }
  return 1;
}
