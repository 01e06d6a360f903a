// An archive that is never read again, and scratch space that is, from one allocation call.
//
// service.ll is this file as clang 22 annotates it from a profile; docs/llvm.md has the commands.
#include <unistd.h>

__attribute__((noinline)) char *buffer(int size) { return new char[size]; }

__attribute__((noinline)) char *record(int size) {
  char *block = buffer(size);
  block[0] = 1;
  return block;
}

int main() {
  char *archive = record(1 << 20);
  for (int request = 0; request < 15; request++) {
    volatile char *scratch = record(4096);
    for (int at = 0; at < 4096; at++) scratch[at] = 0;
    delete[] scratch;
    usleep(100000);
  }
  delete[] archive;
}
