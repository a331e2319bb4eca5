// What every client shares: a context, checks, and an allocator that counts and can refuse.

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

static struct futhark_context *ctx;

// The linker sends the library's allocations here. The one numbered `refused` fails.
static long allocations, refused = -1;
static size_t allocated;
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size) {
  allocated += size;
  return allocations++ == refused ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
  allocated += count * size;
  return allocations++ == refused ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
  return allocations++ == refused ? NULL : __real_realloc(memory, size);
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
