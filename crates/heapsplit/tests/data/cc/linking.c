/* Leans on the linker and on glibc: a resolver with a helper, a block from libc, and tuning. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef HUGE_ARRAYS
volatile char first[3L << 30], second[3L << 30];
#else
volatile char first[1], second[1];
#endif

static int answer(void) { return 42; }
static int is_wanted = 1;
int *volatile setting = &is_wanted;
__attribute__((noinline)) int read_setting(const volatile int *place) { return *place; }
__attribute__((used)) static void *choose(void) { return read_setting(setting) ? answer : NULL; }
int chosen(void) __attribute__((ifunc("choose")));

int never_called(void) { return 0; }

int main(int argc, char **argv) {
  char *volatile path = realpath(argv[argc - 1], NULL);
  free(realloc(path, 100000));
  malloc_trim(0);
  printf("%d %d\n", chosen() + first[0] + second[0], mallinfo2().hblks > 1000000);
}
