// A program to profile. Each kind of allocation has a size of its own, by which tests find it.
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <unistd.h>

#define INLINE __attribute__((always_inline)) inline
#define OUTLINE __attribute__((noinline))

char *volatile kept;

INLINE char *inner(size_t size) { return new char[size]; }

INLINE char *middle(size_t size) { return inner(size); }

OUTLINE char *make(size_t size) {
  char *block = middle(size);
  std::memset(block, 1, size);
  kept = block;
  return block;
}

struct Tree {
  static char *descend(int depth, size_t size);
};

OUTLINE char *Tree::descend(int depth, size_t size) {
  if (depth == 0) {
    return make(size);
  }
  char *block = descend(depth - 1, size);
  kept = block;
  return block;
}

OUTLINE static void churn() {
  for (int round = 0; round < 100; ++round) {
    delete[] make(72);
  }
}

OUTLINE static int compare(const void * /*left*/, const void * /*right*/) {
  delete[] make(555);
  return 0;
}

OUTLINE static void *worker(void * /*unused*/) {
  delete[] make(777);
  return nullptr;
}

int main() {
  char *survivor = make(100000);
  churn();
  delete[] Tree::descend(3, 333);
  delete[] Tree::descend(60, 6000);
  int pair[] = {1, 2};
  std::qsort(pair, 2, sizeof(int), compare);
  pthread_t thread{};
  pthread_create(&thread, nullptr, worker, nullptr);
  pthread_join(thread, nullptr);
  usleep(50000);
  kept = survivor;
  return 0;
}
