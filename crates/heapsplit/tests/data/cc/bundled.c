/* Takes 48 MiB from its own allocator, or with an argument from malloc. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SIZE = 48 << 20, BLOCK = 256 };

int main(int argc, char **argv) {
  char *own = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static char *volatile block;
  for (int at = 0; at < SIZE; at += BLOCK) {
    block = argc > 1 ? malloc(BLOCK) : own + at;
    *block = **argv;
  }
  /* It is at its largest before the end. */
  munmap(own, SIZE);
  puts("done");
}
