// A shared library whose one allocation call serves both blocks that lie idle and busy ones.
#include <cstddef>

static __attribute__((noinline)) char *block(std::size_t size) { return new char[size]; }

extern "C" char *shelve() {
  char *idle = block(4001);
  idle[0] = 1;
  return idle;
}

extern "C" void serve() {
  char *busy = block(2001);
  volatile char *bytes = busy;
  for (int at = 0; at < 2001; at++) bytes[at] = 1;
  delete[] busy;
}
