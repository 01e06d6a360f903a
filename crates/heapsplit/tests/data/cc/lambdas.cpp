// Lambdas that are alike but for their numbers, which a new one above them changes.
#include <cstdlib>

namespace {
constexpr int busy_count = 3000, idle_count = 5000, rounds = 2000;
volatile long *busy[busy_count];
volatile long *volatile idle[idle_count];

[[gnu::noinline]] long *make() { return static_cast<long *>(std::calloc(8, 8)); }

template <class Step> [[gnu::noinline]] void repeat(int count, Step step) {
  for (int at = 0; at < count; at++) step(at);
}
}  // namespace

int main() {
  const auto load_busy = [](int at) { busy[at] = make(); };
  const auto load_idle = [](int at) { idle[at] = make(); };
  repeat(busy_count, load_busy);
  repeat(idle_count, load_idle);
  for (int at = 0; at < busy_count * rounds; at++) busy[at % busy_count][0] = at;
}
