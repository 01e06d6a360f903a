// A plug-in that shows its idle blocks to its host and can throw, and with -DHOST that host.
#include <cstdio>
#include <new>

constexpr int entries = 20000;
extern "C" void load(std::size_t size);
extern "C" void look(const char *block);
static char *volatile blocks[entries];

#ifdef HOST
static long sum;
static void (*volatile loader)(std::size_t) = load;

void look(const char *block) { sum += block[0]; }

int main(int argc, char **) {
  loader(200);
  try {
    if (argc > 1) {
      loader(std::size_t{1} << 60);
    }
  } catch (const std::bad_alloc &) {
    std::puts("caught");
  }
  for (auto &block : blocks) {
    block = new char[64]();
  }
  for (int round = 0; round < 300; round++) {
    for (auto &block : blocks) {
      sum += block[0];
    }
  }
  std::printf("%ld\n", sum);
}
#else
void load(std::size_t size) {
  for (auto &block : blocks) {
    block = new char[size];
    block[0] = 1;
    look(block);
  }
}
#endif
