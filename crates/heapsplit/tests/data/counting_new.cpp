// An operator new that prints the size and the hint of each large block to stderr.
#include <cstdio>
#include <cstdlib>
#include <new>

enum class __hot_cold_t : unsigned char {};

void *operator new(size_t size, __hot_cold_t hint) {
  if (size > 2000) std::fprintf(stderr, "%zu %s\n", size, static_cast<int>(hint) == 1 ? "cold" : "busy");
  return std::malloc(size);
}
void *operator new[](size_t size, __hot_cold_t hint) { return operator new(size, hint); }
void *operator new(size_t size) { return operator new(size, __hot_cold_t{128}); }
void operator delete(void *block) noexcept { std::free(block); }
void operator delete(void *block, size_t) noexcept { std::free(block); }
