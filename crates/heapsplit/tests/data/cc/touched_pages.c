/* Touches the same few pages again and again, while it allocates at a steady rate. The arguments
 * are how many pages, and the bytes from one to the next. With -DHUGE it asks for huge pages. */
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  size_t pages = strtoul(argv[1], NULL, 10), step = strtoul(argv[2], NULL, 10);
  volatile char *memory = aligned_alloc(65536, pages * step);
#ifdef HUGE
  madvise((void *)memory, pages * step, MADV_HUGEPAGE);
#endif
  for (int round = 0; round < 6400; round++) {
    void *volatile block = malloc(32);
    free(block);
    for (size_t touch = 0; touch < 3000; touch++) memory[touch % pages * step + touch % 61 * 64] = 1;
  }
  free((void *)memory);
}
