// What every client shares: a context, checks, and an allocator that counts and can refuse.

#include <assert.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

static struct futhark_context *ctx;

// The linker sends the library's allocations here, from any thread. The one numbered `refused` fails.
static long allocations, refused = -1;
static size_t allocated, live_bytes;
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void __real_free(void *memory);

#define ADD(counter, amount) __atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED)

static bool is_granted(size_t size) {
  ADD(allocated, size);
  return ADD(allocations, 1) != refused;
}

static void *counted(void *memory) {
  ADD(live_bytes, malloc_usable_size(memory));
  return memory;
}

void *__wrap_malloc(size_t size) {
  return is_granted(size) ? counted(__real_malloc(size)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
  return is_granted(count * size) ? counted(__real_calloc(count, size)) : NULL;
}

void __wrap_free(void *memory) {
  ADD(live_bytes, -malloc_usable_size(memory));
  __real_free(memory);
}

#define OK(call) assert((call) == 0)
#define FAILS(call, status, text) assert((call) == (status) && error_has(text))

static inline bool error_has(const char *text) {
  char *error = futhark_context_get_error(ctx);
  bool found = error && strstr(error, text);
  if (!found) fprintf(stderr, "the error is: %s\n", error ? error : "missing");
  free(error);
  return found;
}

// The configuration goes first, which must be harmless.
static inline void start(void) {
  struct futhark_context_config *cfg = futhark_context_config_new();
  ctx = futhark_context_new(cfg);
  futhark_context_config_free(cfg);
  assert(ctx && !futhark_context_get_error(ctx));
}

static inline size_t peak_bytes(void) {
  char *report = futhark_context_report(ctx);
  size_t peak;
  assert(sscanf(report, "{\"memory\":{\"default space\":%zu}", &peak) == 1);
  free(report);
  return peak;
}
