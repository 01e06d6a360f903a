/* Giving empty pages back to the system. */

/* Releases a thread's empty pages, with those that other threads emptied and the few that it keeps
 * of each size. Forcing `mi_theap_collect` would do so too, but would also purge every arena. */
void mix_theap_release_empty_pages(mi_theap_t *theap) {
  mi_theap_collect(theap, false);
  _mi_theap_collect_retired(theap, true);
}

/* An arena is cut into slices of 64 KiB, and marks those that were freed and not yet purged.
 * mimalloc has one timer for all of them, so it also purges a slice that was freed a moment ago and
 * is about to be used again. Here each slice has a countdown of its own instead. */
typedef struct countdowns {
  uint8_t *ticks_left; /* For each slice; 0 if it is not waiting. */
  uint8_t start;
  bool any;
} countdowns_t;

/* Only the holder of mimalloc's `arena_purge_guard` uses these. */
static countdowns_t countdowns_of_arena[MI_MAX_ARENAS];

static bool restart_countdowns(size_t slice, size_t count, mi_arena_t *arena, void *unused) {
  countdowns_t *countdowns = &countdowns_of_arena[arena->arena_idx];
  memset(countdowns->ticks_left + slice, countdowns->start, count);
  countdowns->any = true;
  return true;
}

/* Takes over the slices that were freed since the last tick. */
static void take_freed_slices(mi_arena_t *arena, countdowns_t *countdowns) {
  if (mi_atomic_loadi64_relaxed(&arena->purge_expire) == 0) return;
  if (countdowns->ticks_left == NULL) {
    mi_memid_t never_freed;
    countdowns->ticks_left = _mi_os_zalloc(arena->subproc, arena->slice_count, &never_freed);
    /* mimalloc's own timer is still set. */
    if (countdowns->ticks_left == NULL) return;
  }
  /* In this order, a slice that is freed meanwhile is either seen now or sets the timer again. */
  mi_atomic_exchangei64_acq_rel(&arena->purge_expire, 0);
  _mi_bitmap_forall_setc_ranges(arena->slices_purge, restart_countdowns, arena, NULL);
}

static void count_down(mi_arena_t *arena, countdowns_t *countdowns, bool to_zero) {
  mi_purge_visit_info_t unused = {0};
  size_t due = 0;
  countdowns->any = false;
  for (size_t end = 1; end <= arena->slice_count; end++) {
    uint8_t *left = &countdowns->ticks_left[end - 1];
    bool is_due = false;
    if (*left != 0) {
      *left = to_zero ? 0 : *left - 1;
      is_due = *left == 0;
      countdowns->any |= !is_due;
    }
    due += is_due;
    /* A range must lie within one word of the arena's bitmaps. */
    if (due != 0 && (!is_due || end % MI_BFIELD_BITS == 0 || end == arena->slice_count)) {
      /* This claims each slice first, and passes over any that is in use again. */
      mi_arena_try_purge_visitor(end - !is_due - due, due, arena, &unused);
      due = 0;
    }
  }
}

/* One tick: purges each slice that was last freed more than `ticks` ticks ago, or every free slice
 * if that is 0. Returns whether any may still be waiting. */
bool mix_arenas_purge_after(uint8_t ticks) {
  bool any = true;
  mi_atomic_guard(&_mi_process.arena_purge_guard) {
    any = false;
    mi_subproc_t *process = _mi_subproc_main();
    for (size_t index = 0; index < mi_arenas_get_count(process); index++) {
      mi_arena_t *arena = mi_arena_from_index(process, index);
      if (arena == NULL) continue;
      countdowns_t *countdowns = &countdowns_of_arena[index];
      countdowns->start = ticks + 1;
      take_freed_slices(arena, countdowns);
      if (countdowns->any) count_down(arena, countdowns, ticks == 0);
      any |= countdowns->any;
    }
  }
  return any;
}

/* In the child of a `fork`, a thread that was purging in the parent will never finish. */
void mix_arenas_forget_purger(void) { mi_atomic_store_release(&_mi_process.arena_purge_guard, 0); }
