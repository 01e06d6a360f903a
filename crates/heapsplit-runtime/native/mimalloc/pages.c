/* Looking at pages while other threads use them. Arenas stay readable, so a page that changes
 * meanwhile can give a wrong figure, but no fault. */

/* How many blocks the page around any address has made room for, or 0 if there is no page. */
size_t mix_page_capacity(const void *address) {
  const mi_page_t *page = _mi_safe_ptr_page(address);
  return page == NULL ? 0 : page->capacity;
}

/* Where the slot around an address in an arena starts, or 0 if no page is known there. */
uintptr_t mix_slot_start(uintptr_t address) {
  const mi_page_t *page = _mi_safe_ptr_page((void *)address);
  size_t size = page == NULL ? 0 : mi_atomic_load_relaxed(&page->block_size);
  if (size == 0 || address < (uintptr_t)page->page_start) return 0;
  return address - (address - (uintptr_t)page->page_start) % size;
}

/* As `Page` in common/mimalloc.rs. */
typedef struct page_report {
  uintptr_t start;
  size_t size;
  size_t live_bytes;
  size_t slot_bytes;
  bool has_own_mapping;
} page_report_t;

typedef struct page_visit {
  mi_heap_t *heap;
  void (*visit)(const page_report_t *page, void *state);
  void *state;
} page_visit_t;

/* A block that another thread than the page's owner has freed waits in a list, and counts as used.
 */
static size_t waiting_blocks(mi_page_t *page, const page_report_t *report, size_t most) {
  uintptr_t block = (uintptr_t)mi_tf_block(mi_atomic_load_acquire(&page->xthread_free));
  /* On a page with no owner the list has one block at most. Reading it could page it in. */
  if (mi_page_is_abandoned(page)) return block != 0 && most != 0;
  size_t count = 0;
  for (; count < most && block - report->start < report->size && block % sizeof block == 0; count++)
    block = mi_atomic_load_relaxed(&((mi_block_t *)block)->next);
  return count;
}

static void report_page(mi_page_t *page, uintptr_t start, size_t size, const page_visit_t *visit) {
  size_t block_size = mi_atomic_load_relaxed(&page->block_size), used = mi_page_used(page);
  page_report_t report = {start, size, 0, 0, page->memid.memkind != MI_MEM_ARENA};
  report.slot_bytes = mi_min(page->capacity * block_size, size);
  used -= waiting_blocks(page, &report, used);
  report.live_bytes = mi_min(used * block_size, report.slot_bytes);
  visit->visit(&report, visit->state);
}

/* mimalloc allocates each heap's bitmaps as a program would, and for a large arena they take 2 MiB.
 */
static bool holds_large_bitmaps(const mi_page_t *page, mi_subproc_t *process) {
  if (mi_atomic_load_relaxed(&page->block_size) < MI_MiB) return false;
  for (mi_heap_t *heap = process->heaps; heap != NULL; heap = heap->next)
    for (size_t index = 0; heap->exclusive_arena != NULL && index < mi_arenas_get_count(process);
         index++)
      if ((uintptr_t)mi_atomic_load_relaxed(&heap->arena_pages[index]) -
              (uintptr_t)page->page_start <
          MI_BCHUNK_SIZE)
        return true;
  return false;
}

static bool report_page_at(size_t slice, size_t unused, mi_arena_t *arena, void *argument) {
  const page_visit_t *visit = argument;
  uint8_t *start = mi_arena_slice_start(arena, slice);
  mi_page_t *page = mi_aligned_ptr_page0(start);
  size_t slices = mi_min(page->memid.mem.arena.slice_count, arena->slice_count - slice);
  if (page->heap == visit->heap && !_mi_meta_is_meta_page(arena->subproc, page) &&
      !holds_large_bitmaps(page, arena->subproc))
    report_page(page, (uintptr_t)start, slices * MI_ARENA_SLICE_SIZE, visit);
  return true;
}

/* Visits a heap's pages, those of each arena in order of address. The visitor must not allocate. */
void mix_heap_visit_pages(mi_heap_t *heap, void (*visitor)(const page_report_t *, void *),
                          void *state) {
  page_visit_t visit = {heap, visitor, state};
  for (size_t index = 0; index < mi_arenas_get_count(heap->subproc); index++) {
    mi_arena_t *arena = mi_arena_from_index(heap->subproc, index);
    mi_arena_pages_t *pages =
        mi_atomic_load_ptr_acquire(mi_arena_pages_t, &heap->arena_pages[index]);
    if (arena != NULL && pages != NULL)
      _mi_bitmap_forall_set(pages->pages, report_page_at, arena, &visit);
  }
  /* A page with a mapping of its own holds one block, so it is full, and a full page has no owner.
   */
  mi_lock(&heap->os_abandoned_pages_lock) {
    for (mi_page_t *page = heap->os_abandoned_pages; page != NULL; page = page->next)
      report_page(page, (uintptr_t)mi_page_slice_start(page), _mi_page_notify_size(page), &visit);
  }
}
