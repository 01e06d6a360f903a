// Keeps 1,000 blocks without reading them. The same helper also makes the temporaries.
#include <unistd.h>

struct Block {
  char bytes[400];
};

static Block *volatile latest;

__attribute__((noinline)) static void make() { latest = new Block; }

int main() {
  for (int count = 0; count < 1000; count++) make();
  for (int count = 0; count < 100000; count++) {
    make();
    delete latest;
  }
  usleep(200000);
}
