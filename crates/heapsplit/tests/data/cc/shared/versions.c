/* A library with two versions of one function, and with -DHOST a program that calls both. */

#include <stdio.h>
#include <stdlib.h>

#ifdef HOST
__asm__(".symver old_answer, answer@OLD");
int *old_answer(void);
int *answer(void);

int main(void) {
  printf("%d %d\n", *old_answer(), *answer());
  return 0;
}
#else
__attribute__((noinline)) static int *boxed(int value) {
  int *box = malloc(sizeof *box);
  if (box) {
    *box = value;
  }
  return box;
}

__asm__(".symver first_answer, answer@OLD");
__asm__(".symver second_answer, answer@@NEW");
int *first_answer(void) { return boxed(1); }
int *second_answer(void) { return boxed(2); }
#endif
