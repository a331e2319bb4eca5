// Recursion gets most of the thread's stack, and fails cleanly at its end.
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

static struct futhark_context *ctx;

static void *recurse(void *depth) {
  int64_t reached;
  assert(futhark_entry_main(ctx, &reached, -1) == FUTHARK_PROGRAM_ERROR);
  char *error = futhark_context_get_error(ctx);
  assert(strstr(error, "recursion is too deep"));
  free(error);
  assert(futhark_entry_main(ctx, &reached, *(int64_t *)depth) == 0 && reached == *(int64_t *)depth);
  return NULL;
}

int main(void) {
  struct futhark_context_config *cfg = futhark_context_config_new();
  ctx = futhark_context_new(cfg);
  recurse(&(int64_t){30000});
  for (size_t bytes = 32 << 10; bytes <= 1 << 20; bytes *= 2) {
    pthread_attr_t attributes;
    pthread_t thread;
    assert(pthread_attr_init(&attributes) == 0);
    // Some processors allow no stack this small.
    if (pthread_attr_setstacksize(&attributes, bytes) != 0) continue;
    int64_t depth = (int64_t)bytes / 1024;
    assert(pthread_create(&thread, &attributes, recurse, &depth) == 0);
    assert(pthread_join(thread, NULL) == 0);
  }
  futhark_context_free(ctx);
  futhark_context_config_free(cfg);
}
