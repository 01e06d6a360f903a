// A small service on yaml-cpp: it loads a catalogue once, then parses and answers requests.
#include <unistd.h>

#include <cstdio>
#include <string>

#include "yaml-cpp/yaml.h"

static std::string document(int items) {
  std::string text = "items:\n";
  for (int item = 0; item < items; item++) {
    std::string id = std::to_string(item);
    text += "  - id: " + id + "\n    tags: [a, b, {size: " + id + "}]\n    owner: {name: n" + id + "}\n";
  }
  return text;
}

__attribute__((noinline)) static YAML::Node load_catalogue() { return YAML::Load(document(3000)); }

__attribute__((noinline)) static size_t serve(const std::string &body) {
  return YAML::Dump(YAML::Clone(YAML::Load(body))).size();
}

int main() {
  YAML::Node catalogue = load_catalogue();
  std::string body = document(10);
  size_t written = 0;
  for (int request = 0; request < 250; request++) {
    written += serve(body);
    usleep(10000);
  }
  std::printf("%zu %zu\n", written, catalogue["items"].size());
}
