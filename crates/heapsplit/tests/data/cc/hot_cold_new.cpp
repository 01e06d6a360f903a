// Stands in for tcmalloc: counts the bytes that its hinted `operator new` is told are cold.
#include <cstdint>
#include <cstdio>
#include <new>

enum class __hot_cold_t : std::uint8_t {};

static std::size_t cold_bytes;

void *operator new(std::size_t size, __hot_cold_t hint) {
  cold_bytes += static_cast<int>(hint) < 64 ? size : 0;
  return operator new(size);
}

void *operator new[](std::size_t size, __hot_cold_t hint) { return operator new(size, hint); }

__attribute__((destructor)) static void report() { std::printf("%zu cold\n", cold_bytes); }
