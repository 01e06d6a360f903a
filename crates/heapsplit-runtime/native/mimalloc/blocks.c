/* Allocating and freeing. */

/* mimalloc gives each block with a larger alignment than its pages three mappings of its own, and a
 * process may have only 65,530. Up to this alignment, such a block is cut from a longer one. */
#define MOST_PADDED_ALIGNMENT (2 * MI_MiB)

static void *allocate_padded(mi_theap_t *share, size_t size, size_t alignment, bool zeroed) {
  void *whole = mi_theap_malloc(share, size + alignment);
  if (whole == NULL) return NULL;
  mi_page_t *page = mi_ptr_page(whole);
  if (page->memid.memkind != MI_MEM_ARENA) {
    mi_free(whole);
    return NULL;
  }
  void *block = mi_align_up_ptr(whole, alignment);
  mi_page_set_has_interior_pointers(page, true);
  /* Only the first two slices of a long page lead back to it, and `free` starts from this one. */
  mi_atomic_store_ptr_release(mi_page_t, &mi_aligned_ptr_page0(block)->self, page);
  if (zeroed) memset(block, 0, size);
  return block;
}

void *mix_allocate(mi_theap_t *share, size_t size, size_t alignment, bool zeroed) {
  if (alignment > MI_PAGE_MAX_OVERALLOC_ALIGN && alignment <= MOST_PADDED_ALIGNMENT &&
      size <= MI_ARENA_CHUNK_SIZE) {
    void *block = allocate_padded(share, size == 0 ? 1 : size, alignment, zeroed);
    if (block != NULL) return block;
  }
  return zeroed ? mi_theap_zalloc_aligned(share, size, alignment)
                : mi_theap_malloc_aligned(share, size, alignment);
}

/* Frees for a thread that has no share. `mi_free` would make one, to collect its frees in. */
void mix_free_alone(void *block) {
  mi_free_nonnull(block, mi_ptr_page_validate(block, "free"), false);
}

/* The rest serves heaps/fast.rs, which knows this much of mimalloc's layout. */
_Static_assert(sizeof(mi_page_t) == 128 && offsetof(mi_page_t, xthread_id) == 0 &&
                   offsetof(mi_page_t, free) == 16 && offsetof(mi_page_t, local_free) == 24 &&
                   offsetof(mi_page_t, xused) == 40 && offsetof(mi_page_t, self) == 48,
               "a page's fields have moved");
_Static_assert(offsetof(mi_theap_t, pages_free_direct) == 0, "a share's fields have moved");
_Static_assert(MI_ARENA_ALIGNMENT == 256 * MI_MiB && MI_ARENA_SLICE_SIZE == 64 * MI_KiB &&
                   MI_PAGE_META_ALIGNED_OFFSET == 0 && MI_PAGE_META_IDX_MUL == 1,
               "the table of pages has moved");

size_t mix_thread_id(void) { return _mi_prim_thread_id(); }

/* The default heap takes over when another is full. */
static inline void *leave_with(void *block, size_t size, bool zeroed, _Atomic(bool) *is_passing) {
  if (block == NULL) block = zeroed ? mi_zalloc(size) : mi_malloc(size);
  if (block == NULL) tell_program(ENOMEM);
  atomic_store_explicit(is_passing, false, memory_order_release);
  return block;
}

void *mix_malloc_and_leave(size_t size, mi_theap_t *share, _Atomic(bool) *is_passing) {
  return leave_with(mi_theap_malloc(share, size), size, false, is_passing);
}

void *mix_zalloc_and_leave(size_t size, mi_theap_t *share, _Atomic(bool) *is_passing) {
  return leave_with(mi_theap_zalloc(share, size), size, true, is_passing);
}

void mix_free_and_leave(void *block, mi_page_t *page, _Atomic(bool) *is_passing) {
  mi_free_nonnull(block, page, true);
  atomic_store_explicit(is_passing, false, memory_order_release);
}
