/* mimalloc, with what the runtimes need of it and its public interface lacks. The additions read
 * its private structures, which is why Cargo.toml pins its exact version. */
#include "system.h"

#include "../src/static.c"

#if MI_SECURE || MI_DEBUG || MI_PADDING || MI_SAMPLE || MI_ENCODE_FREELIST
#error "the fast paths leave out mimalloc's optional checks"
#endif
#if !MI_PAGE_META_IS_ALIGNED || MI_PAGE_META_SMALL_IS_ALIGNED
#error "the additions expect each page's description in a table, apart from its blocks"
#endif

#include "blocks.c"
#include "pages.c"
#include "purging.c"
#include "shares.c"
