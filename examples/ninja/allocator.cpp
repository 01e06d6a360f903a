// Stands in for an allocator that takes hints, such as tcmalloc. It only counts them.
#include <cstdio>
#include <new>

enum class __hot_cold_t : unsigned char {};

namespace {
std::size_t cold, others;

[[gnu::destructor]] void report() { std::printf("%zu cold bytes, %zu others\n", cold, others); }
}  // namespace

void* operator new[](std::size_t size, __hot_cold_t hint) {
  (static_cast<unsigned>(hint) < 128 ? cold : others) += size;
  return operator new[](size);
}
