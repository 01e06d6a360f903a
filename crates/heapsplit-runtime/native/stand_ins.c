/* What a shared library carries in place of a runtime, of which a process must have only one.
 *
 * Each symbol here is weak and exported. An executable with a runtime exports its own, and the
 * loader prefers those. In any other host these take the library's hints and probes, and do nothing.
 */

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#define STAND_IN __attribute__((weak, visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))

STAND_IN __thread size_t heapsplit_scope;

#ifdef RECORDER

/* As in heapsplit-llvm's probes.ll. The limit stays null, so every function asks for its slot. */
STAND_IN __thread struct {
  void *top, *limit;
  int64_t steps_left;
} heapsplit_record_thread;

/* Threads race for these, but nothing depends on what they hold. A probe reads the slot before its own. */
static uint64_t spare_cell, spare_slots[2];

STAND_IN uint64_t *const heapsplit_record_shadow = &spare_cell;
STAND_IN const uint64_t heapsplit_record_mask = 0;
STAND_IN uint64_t heapsplit_record_window;
STAND_IN uintptr_t heapsplit_record_code[2] = {0, UINTPTR_MAX};

STAND_IN void *heapsplit_record_slot(void) { return &spare_slots[1]; }
STAND_IN void heapsplit_record_work(void) { heapsplit_record_thread.steps_left = INT64_MAX; }

/* On x86-64 a function need not name the arguments that it ignores. */
STAND_IN void heapsplit_record_range(void) {}
STAND_IN void heapsplit_record_finish(void) {}
STAND_IN void heapsplit_record_hand(void) {}
STAND_IN void heapsplit_record_transfer(void) {}
STAND_IN void heapsplit_record_vectors(void) {}
STAND_IN void heapsplit_record_message(void) {}

STAND_IN int heapsplit_record_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  return sigaction(number, action, old);
}

typedef void (*Handler)(int);

STAND_IN Handler heapsplit_record_signal(int number, Handler handler, Handler (*form)(int, Handler)) {
  return form(number, handler);
}

/* The linker defines these. */
HIDDEN extern char first_sites __asm__("__start_heapsplit_sites");
HIDDEN extern char end_of_sites __asm__("__stop_heapsplit_sites");
HIDDEN extern const char first_code __asm__("__ehdr_start");
HIDDEN extern const char end_of_code __asm__("_etext");

HIDDEN const char *const heapsplit_library_code[2] = {&first_code, &end_of_code};

/* An empty module's record, so that the section is there even if no module has a site. */
__attribute__((section("heapsplit_sites"), aligned(8))) static volatile uint64_t no_sites[4];

STAND_IN void heapsplit_record_loaded(const char *const *code, void *first, void *end) {
  (void)code, (void)first, (void)end;
}

STAND_IN void heapsplit_record_unloaded(const char *const *code) { (void)code; }

static void loaded(void) {
  (void)no_sites[0];
  heapsplit_record_loaded(heapsplit_library_code, &first_sites, &end_of_sites);
}

static void unloaded(void) { heapsplit_record_unloaded(heapsplit_library_code); }

/* Before the library's own constructors, and after its destructors. */
__attribute__((used, section(".init_array.00000"))) static void (*on_loading)(void) = loaded;
__attribute__((used, section(".fini_array.00000"))) static void (*on_unloading)(void) = unloaded;

#endif
