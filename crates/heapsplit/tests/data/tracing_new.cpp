// An operator new that lists each call's hint and stack on stderr, and sums the sizes up on stdout.
#include <cstdio>
#include <cstdlib>
#include <execinfo.h>

enum class __hot_cold_t : unsigned char {};

namespace {
constexpr unsigned kListed = 1500;
// Some random programs never end.
constexpr unsigned kAllowed = 1000000;
unsigned calls;
unsigned long sizes;

[[gnu::destructor]] void sum_up() { std::printf("%u allocations, %lx\n", calls, sizes); }

[[gnu::always_inline]] inline void* trace(std::size_t size, unsigned hint) {
  sizes = sizes * 31 + size;
  if (++calls == kAllowed) std::exit(0);
  if (calls <= kListed) {
    void* stack[200];
    const int depth = backtrace(stack, 200);
    std::fprintf(stderr, "%u", hint);
    for (int at = 1; at < depth; ++at) std::fprintf(stderr, " %p", static_cast<void*>(static_cast<char*>(stack[at]) - 1));
    std::fputc('\n', stderr);
  }
  return &sizes;
}

[[gnu::constructor]] void buffer() { std::setvbuf(stderr, nullptr, _IOFBF, 1 << 16); }
}  // namespace

void* operator new(std::size_t size) { return trace(size, 128); }
void* operator new(std::size_t size, __hot_cold_t hint) { return trace(size, static_cast<unsigned>(hint)); }
