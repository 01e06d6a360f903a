#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

static struct Lifetime {
  Lifetime() { std::puts("opened"); }
  ~Lifetime() { std::puts("closed"); }
} lifetime;

__attribute__((constructor(200))) static void early() { std::puts("early"); }
__attribute__((destructor)) static void late() { std::puts("late"); }

static std::vector<std::runtime_error> entries;

// The text is copied inside libstdc++.
void remember(const char *text) { entries.emplace_back(text); }

std::size_t check(int request) {
  std::string text(100 + request % 2, 'x');
  if (request % 1000 == 0) throw std::invalid_argument(text);
  return text.find('y') == std::string::npos ? entries.size() : 0;
}
