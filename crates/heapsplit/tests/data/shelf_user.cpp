// Calls into shelf.cpp's library, which is either linked or, with -DPLUGIN, opened as it runs.
#include <dlfcn.h>
#include <unistd.h>

#ifndef PLUGIN
extern "C" char *shelve();
extern "C" void serve();
#endif

int main() {
#ifdef PLUGIN
  void *library = dlopen("./libshelf.so", RTLD_NOW);
  auto shelve = reinterpret_cast<char *(*)()>(dlsym(library, "shelve"));
  auto serve = reinterpret_cast<void (*)()>(dlsym(library, "serve"));
#endif
  char *idle = shelve();
  char *volatile own = new char[4002];
  for (int request = 0; request < 3; request++) {
    serve();
    usleep(100000);
  }
  delete[] own;
  delete[] idle;
}
