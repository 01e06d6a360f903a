#include <cstring>

#include "app.h"

// Cold and busy memory both come from here, until heapsplit copies the function.
char* buffer(std::size_t size) {
  char* bytes = new char[size];
  std::memset(bytes, '.', size);
  return bytes;
}
