/* By its folder this passes for a part of the standard library. */
#include <stdlib.h>

static inline void *store_raw(void) { return calloc(8, 8); }
static inline void *store_new(void) { return store_raw(); }
