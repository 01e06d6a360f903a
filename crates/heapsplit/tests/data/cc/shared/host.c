/* Uses shelf.c: as a library that it links, or with -DPLUG_IN as one that it opens and closes. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { ENTRIES = 10000, BUSY = 48, IDLE = 300, ROUNDS = 300 };

static char *volatile busy[ENTRIES];
static char *volatile idle[ENTRIES];

#ifdef PLUG_IN
static char *(*shelf_block)(size_t);
static void (*shelf_load)(void);
static long (*shelf_scan)(void);

static void *open_shelf(void) {
  void *shelf = dlopen("./libshelf.so", RTLD_NOW);
  if (!shelf) {
    puts(dlerror());
    abort();
  }
  shelf_block = (char *(*)(size_t))dlsym(shelf, "shelf_block");
  shelf_load = (void (*)(void))dlsym(shelf, "shelf_load");
  shelf_scan = (long (*)(void))dlsym(shelf, "shelf_scan");
  return shelf;
}
#else
char *shelf_block(size_t size);
void shelf_load(void);
long shelf_scan(void);
#endif

int main(void) {
#ifdef PLUG_IN
  dlclose(open_shelf());
  void *shelf = open_shelf();
#endif
  shelf_load();
  for (int entry = 0; entry < ENTRIES; entry++) {
    busy[entry] = shelf_block(BUSY);
    idle[entry] = shelf_block(IDLE);
  }
  long sum = 0;
  for (int round = 0; round < ROUNDS; round++) {
    sum += shelf_scan();
    for (int entry = 0; entry < ENTRIES; entry++) {
      sum += busy[entry][0];
    }
  }
#ifdef PLUG_IN
  dlclose(shelf);
#endif
  printf("%ld\n", sum);
  return 0;
}
