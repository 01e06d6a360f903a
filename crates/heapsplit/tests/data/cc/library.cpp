// A shared library that allocates before and after a callback, and then may leave abruptly.
#include <csetjmp>
#include <cstdlib>

void *volatile kept;

void visit(void (*callback)(), std::jmp_buf *escape, bool fail) {
  kept = std::calloc(1, 1000);
  callback();
  kept = std::calloc(1, 1000);
  if (escape != nullptr) std::longjmp(*escape, 1);
  if (fail) throw 1;
}
