// Busy and idle strings are made behind one chain of virtual tail calls. Only libstdc++ reads them.
#include <cstdio>
#include <string>

#ifndef LINKS
#define LINKS 2
#endif

struct Filler {
  virtual void fill(std::string &text) { text.append(100, 'a'); }
};

struct Link : Filler {
  Filler *volatile next = nullptr;
  void fill(std::string &text) override { next->fill(text); }
};

constexpr int kTexts = 10000;
std::string busy[kTexts], idle[kTexts];

int main() {
  static Filler last;
  static Link links[LINKS];
  for (int at = 0; at < LINKS; at++) links[at].next = at + 1 < LINKS ? &links[at + 1] : &last;
  Filler *volatile first = links;
  for (int at = 0; at < kTexts; at++) {
    first->fill(busy[at]);
    first->fill(idle[at]);
  }
  size_t total = 0;
  for (int round = 0; round < 100; round++)
    for (const std::string &text : busy) total += text.find_first_of("xa");
  std::printf("%zu\n", total);
}
