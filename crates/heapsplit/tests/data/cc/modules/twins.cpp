// Compiled with and without -DSECOND, which gives two bodies for one inline function. The linker
// keeps the first, so a copy of the other would change the program's sum.
#include <cstdlib>

#include "ways.h"

NO_INLINE inline char *twin(size_t size) {
#ifdef SECOND
  return static_cast<char *>(std::calloc(1, size));
#else
  return filled(static_cast<char *>(std::malloc(size)), size);
#endif
}

#ifdef SECOND
NO_INLINE char *by_second_twin(size_t size) { return twin(size + 1) + 1; }
#else
NO_INLINE char *by_first_twin(size_t size) { return twin(size + 1) + 1; }
#endif
