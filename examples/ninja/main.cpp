#include "app.h"

int main() {
  // The log is kept to the end and never read, so it is cold.
  const char* log = buffer(4096);
  serve(100);
  delete[] log;
}
