/* Making and deleting shares: the parts of a heap that one thread at a time allocates from. */

/* `_mi_theap_create` would put the share of a heap with its own arena on 64 KiB of that arena. */
static mi_theap_t *new_share(mi_heap_t *heap, mi_tld_t *owner) {
  mi_memid_t origin;
  /* A larger class keeps these off the pages of threads' first shares, which are never deleted. */
  size_t size = sizeof(mi_theap_t) + sizeof(mi_theap_t) / 4;
  mi_theap_t *share = _mi_meta_malloc(heap->subproc, size, &origin);
  if (share == NULL) return NULL;
  share->memid = origin;
  /* This fails only for a heap that was deleted. */
  return _mi_theap_init(share, heap, owner) ? share : NULL;
}

/* The calling thread's share, or null if memory is short. */
mi_theap_t *mix_share_of(mi_heap_t *heap) {
  if (_mi_thread_init() == NULL) return NULL;
  mi_theap_t *share = _mi_thread_local_get(heap->theap);
  if (share != NULL) return share;
  share = new_share(heap, _mi_thread_tld());
  if (share == NULL || _mi_heap_theap_set(heap, share)) return share;
  mi_theap_delete(share);
  return NULL;
}

/* A share that belongs to no thread, so that every `free` treats its pages as another's. */
mi_theap_t *mix_pooled_share_new(mi_heap_t *heap) {
  return new_share(heap, mi_theap_tld(heap->subproc->theap_meta));
}

/* Empty pages go to their arenas, and the others to whoever needs them next. If the share is a
 * thread's, that thread must call `mix_share_forget` before it next calls mimalloc. */
void mix_share_delete(mi_theap_t *share) {
  mi_tld_t *owner = mi_theap_tld(share);
  mi_heap_t *heap = mi_theap_heap(share);
  mi_lock(&owner->theaps_lock) {
    mi_lock(&heap->theaps_lock) {
      mi_theap_detach_from_tld(share);
      _mi_theap_abandon_owned_pages(share);
      _mi_theap_merge_stats(share);
      mi_theap_detach_from_heap(share);
    }
  }
  /* mimalloc may have made the share itself, or keep it in its cache of one. */
  if (share->memid.memkind == MI_MEM_MALLOC && mi_atomic_load_acquire(&share->refcount) == 1) {
    mix_free_alone(share);
  } else {
    _mi_theap_decref(share);
  }
}

void mix_share_forget(mi_heap_t *heap) { _mi_thread_local_set(heap->theap, NULL); }

/* Releases the pages that held only shares which have been deleted since. */
void mix_release_deleted_shares(void) {
  mi_subproc_t *process = _mi_subproc_main();
  mi_lock(&process->theap_meta_lock) { mix_theap_release_empty_pages(process->theap_meta); }
}

/* In the child of a `fork`, gives up the pages of the threads that were left behind. mimalloc would
 * do so later, but a new thread can get a lost one's id, and would take those pages for its own. */
void mix_abandon_lost_threads(void) { _mi_fork_child_try_collect(); }
