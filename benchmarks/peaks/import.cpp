// An importer on JsonCpp. It parses a batch of orders, keeps a summary of one in ten, and reports.
// Usage: import SIZE SEED
#include <json/json.h>

#include <chrono>
#include <iostream>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

Json::Value parse_order(Json::CharReader &reader, long id, std::mt19937 &random) {
  const std::string note(20 + random() % 100, 'x');
  const std::string text = R"({"id": )" + std::to_string(id) + R"(, "note": ")" + note +
                           R"(", "lines": [{"sku": "a-1", "count": 2}, {"sku": "b-2", "count": 1}]})";
  Json::Value order;
  reader.parse(text.data(), text.data() + text.size(), &order, nullptr);
  return order;
}

std::vector<Json::Value> import_orders(long size, std::mt19937 &random) {
  const std::unique_ptr<Json::CharReader> reader(Json::CharReaderBuilder().newCharReader());
  std::vector<Json::Value> batch, summaries;
  for (long id = 0; id < size; id++) {
    batch.push_back(parse_order(*reader, id, random));
    if (id % 10 == 0) {
      Json::Value &summary = summaries.emplace_back();
      summary["note"] = batch.back()["note"];
      summary["first"] = batch.back()["lines"][0];
    }
  }
  return summaries;
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const long size = std::stol(argv[1]);
  std::mt19937 random(std::stoul(argv[2]));
  const std::vector<Json::Value> summaries = import_orders(size, random);
  size_t printed = 0;
  for (long request = 0; request < size; request++) {
    printed += summaries[random() % summaries.size()]["note"].asString().size();
  }
  std::cout << printed << " characters\nresting\n" << std::flush;
  std::this_thread::sleep_for(std::chrono::seconds(4));
}
