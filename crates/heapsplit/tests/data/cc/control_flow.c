/* What probes and scopes must leave intact, or must not make slow. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *volatile kept;

/* The stack overflows unless each step is a jump. */
static long step(long left, long total);
static long (*volatile next_step)(long, long) = step;

static long step(long left, long total) {
  if (left == 0) return total;
  if (left % 1000 == 0) kept = strdup("kept by a library");
  __attribute__((musttail)) return next_step(left - 1, total + left);
}

/* The resolver runs before the runtime has started. */
static int two(void) { return 2; }
static int (*choice)(void) = two;
static int (**volatile chooser)(void) = &choice;
__attribute__((used)) static int (*resolve(void))(void) { return *chooser; }
int chosen(void) __attribute__((ifunc("resolve")));

__attribute__((naked)) static int seven(void) { __asm__("mov $7, %eax; ret"); }

static int interpret(const volatile char *code, size_t size) {
  static void *const labels[] = {&&add, &&stop};
  char scratch[size];
  int total = scratch[0] = 0;
  goto *labels[*code & 1];
add:
  kept = malloc(++total);
  __asm__ goto("" :::: stop);
  goto *labels[*++code & 1];
stop:
  return total + scratch[0];
}

static int compare(const void *a, const void *b) {
  void *volatile block = malloc(16);
  free(block);
  return *(const char *)a - *(const char *)b;
}

int main(int argc, char **argv) {
  char *text = NULL;
  for (size_t size = 1; size <= 2000000; size++) {
    char *grown = realloc(text, size);
    if (grown == NULL) abort();
    text = grown;
    text[size - 1] = (char)('a' + size * 7 % 26);
  }
  qsort(text, 1000, 1, compare);
  printf("%ld %d %d %d %.3s\n", step(5000000, 0), chosen(), seven(), interpret("0001", argc),
         text + 37 + (argv == NULL));
  free(text);
}
