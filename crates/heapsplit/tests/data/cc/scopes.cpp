// Only what the library allocates is kept. Any other block in the cold heap is a leaked scope.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

void visit(void (*callback)(), std::jmp_buf *escape, bool fail);

static std::jmp_buf escape;
static char *volatile scratch;

static void churn() {
  scratch = static_cast<char *>(std::malloc(100000));
  std::free(scratch);
}

__attribute__((noinline)) static void pass_through() { visit(churn, nullptr, true); }

__attribute__((noinline)) static void jump() {
  if (setjmp(escape) == 0) visit(churn, &escape, false);
  churn();
}

int main() {
  for (int round = 0; round < 100; round++) {
    visit(churn, nullptr, false);
    churn();
    try {
      visit(churn, nullptr, false);
      churn();
      pass_through();
    } catch (int) {
      churn();
    }
    jump();
  }
  std::puts("done");
}
