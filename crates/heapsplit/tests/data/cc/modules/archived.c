/* Two members of an archive. Nothing needs the one with -DUNUSED, which could not be linked. */

#include <stdlib.h>

#include "ways.h"

#ifdef UNUSED
char *nowhere(size_t size);
char *imported(size_t size) { return nowhere(size); }
#else
NO_INLINE char *archived(size_t size) { return filled(malloc(size), size); }
#endif
