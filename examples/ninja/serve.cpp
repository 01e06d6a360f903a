#include <cstdio>

#include "app.h"

void serve(int requests) {
  for (int at = 0; at < requests; ++at) {
    const char* reply = buffer(64);
    delete[] reply;
  }
  std::printf("served %d requests\n", requests);
}
