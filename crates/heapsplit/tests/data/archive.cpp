// Keeps an archive that it never reads again while it serves requests. Both kinds of memory come
// from the same helpers, through recursion, a virtual call and calls that may throw.
#include <unistd.h>

#include <cstdio>
#include <stdexcept>
#include <vector>

// Each context allocates a size of its own, by which a test knows it.
enum Size { kArchived = 4001, kArchivedTree = 4002, kArchivedBlob = 4003, kBusy = 2001, kBusyTree = 2002, kBusyBlob = 2003 };

__attribute__((noinline)) char *buffer(int size) {
  if (size < 0) throw std::length_error("negative size");
  return new char[size];
}

template <typename T>
__attribute__((noinline)) T *descend(int depth, int size) {
  if (depth == 0) return buffer(size);
  T *block = descend<T>(depth - 1, size);
  block[0] = static_cast<T>(depth);
  return block;
}

struct Source {
  virtual ~Source() = default;
  virtual char *read(int size) = 0;
};

struct File : Source {
  char *read(int size) override;
};

char *File::read(int size) {
  char *block = buffer(size);
  block[0] = 1;
  return block;
}

__attribute__((noinline)) char *fetch(Source *volatile source, int size) {
  try {
    return source->read(size);
  } catch (const std::length_error &) {
    return nullptr;
  }
}

static long use(char *block) {
  volatile char *bytes = block;
  long sum = 0;
  for (int at = 0; at < kBusy; at++) {
    bytes[at] = static_cast<char>(at);
    sum += bytes[at];
  }
  delete[] block;
  return sum;
}

int main() {
  File file;
  std::vector<char *> archive;
  archive.push_back(buffer(kArchived));
  archive.push_back(descend<char>(3, kArchivedTree));
  archive.push_back(fetch(&file, kArchivedBlob));
  long sum = fetch(&file, -1) == nullptr;
  for (int request = 0; request < 12; request++) {
    sum += use(buffer(kBusy));
    sum += use(descend<char>(3, kBusyTree));
    sum += use(fetch(&file, kBusyBlob));
    usleep(100000);
  }
  for (char *block : archive) delete[] block;
  std::printf("%ld\n", sum);
}
