// GCC's symbols differ from clang's for a constructor, a local function, a lambda and map::insert.
#include <unistd.h>

#include <array>
#include <map>

namespace {
using Table = std::map<int, std::array<char, 564>>;

void add(Table &table, int key) { table.insert(std::make_pair(key, Table::mapped_type{})); }
}  // namespace

struct Server {
  Table sessions, items;

  Server() {
    const auto add_session = [this](int key) { add(sessions, key); };
    for (int key = 0; key < 100000; key++) {
      add_session(key);
      if (key % 5 == 0) add(items, key);
    }
  }
};

int main() {
  Server server;
  server.sessions.clear();
  usleep(700000);
}
