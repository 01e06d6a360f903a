// Keeps a journal that nobody reads, then serves requests on two threads.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>

extern "C" char *native_copy(const char *text);
void remember(const char *text);
std::size_t check(int request);

static void serve(std::size_t *total) {
  for (int request = 0; request < 200000; request++) {
    try {
      *total += check(request);
    } catch (const std::invalid_argument &error) {
      std::free(native_copy(error.what()));
    }
  }
}

int main() {
  const std::string text(175, 'j');
  for (int entry = 0; entry < 10000; entry++) remember(text.c_str());
  std::size_t mine = 0, theirs = 0;
  std::thread other(serve, &theirs);
  serve(&mine);
  other.join();
  std::printf("%zu\n", mine + theirs);
}
