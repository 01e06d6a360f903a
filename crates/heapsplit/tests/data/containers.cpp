// Pulls in much of the standard library, and prints a backtrace from inside it.
#include <execinfo.h>

#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <regex>

__attribute__((noinline)) void show_backtrace() {
  void *frames[2];
  backtrace(frames, 2);
  std::cerr << static_cast<void *>(static_cast<char *>(frames[1]) - 1) << '\n';
}

inline int counted(int step) {
  static int total;
  struct Local { int value; } local{step};
  show_backtrace();
  return total += local.value;
}

__attribute__((noinline)) int count_words(const std::string &text) {
  std::map<std::string, std::unique_ptr<int>> counts;
  std::regex word("[a-z]+");
  for (std::sregex_iterator it(text.begin(), text.end(), word), end; it != end; ++it) {
    auto &count = counts[it->str()];
    count = std::make_unique<int>(count ? *count + 1 : 1);
  }
  std::function<void(const decltype(counts)::value_type &)> print = [](const auto &entry) {
    std::cout << entry.first << ' ' << *entry.second << '\n';
  };
  std::for_each(counts.begin(), counts.end(), print);
  return counted(static_cast<int>(counts.size())) + 1;
}

int main() {
  try {
    std::regex broken("(");
  } catch (const std::regex_error &) {
    std::cout << count_words("the cat and the hat") << '\n';
  }
}
