// A failure has a message, frees what it held, and leaves the context usable.

#include <pthread.h>

#include "client.h"

static int busy(int64_t at) {
  struct futhark_i64_1d *sums = NULL;
  struct futhark_i64_2d *pairs = NULL;
  int64_t first = 0;
  int status = futhark_entry_busy(ctx, &sums, &pairs, 6, at);
  if (status != 0) {
    assert(!sums && !pairs);
    return status;
  }
  OK(futhark_index_i64_1d(ctx, &first, sums, 0));
  assert(first == 2 + at * at && futhark_shape_i64_1d(ctx, sums)[0] == 24);
  return futhark_free_i64_1d(ctx, sums) | futhark_free_i64_2d(ctx, pairs);
}

static void each_allocation_fails_in_turn(void) {
  // The first call may also start threads.
  OK(busy(3));
  long before = allocations, failed = 0;
  OK(busy(3));
  long needed = allocations - before;
  for (long i = 0; i < needed; i++) {
    refused = allocations + i;
    int status = busy(3);
    if (status != 0) FAILS(status, FUTHARK_OUT_OF_MEMORY, "out of memory");
    failed += status != 0;
  }
  // The filter makes two arrays, and one that can't move to a smaller block stays where it is.
  assert(needed > 10 && failed == needed - 2);
}

static void a_constant_fails_to_allocate(void) {
  struct futhark_context *good = ctx;
  struct futhark_context_config *cfg = futhark_context_config_new();
  refused = allocations;
  assert(!futhark_context_new(cfg));
  refused = allocations + 1;
  ctx = futhark_context_new(cfg);
  assert(error_has("main.fut:1:"));
  FAILS(busy(3), FUTHARK_PROGRAM_ERROR, "failed to start");
  futhark_context_free(ctx);
  futhark_context_config_free(cfg);
  ctx = good;
}

static void *recurse(void *unused) {
  int64_t depth;
  FAILS(futhark_entry_deep(ctx, &depth, -1), FUTHARK_PROGRAM_ERROR, "recursion is too deep");
  OK(futhark_entry_deep(ctx, &depth, 100));
  assert(depth == 200);
  return unused;
}

static void runaway_recursion(void) {
  int64_t depth;
  pthread_attr_t small;
  pthread_t thread;
  recurse(NULL);
  OK(futhark_entry_deep(ctx, &depth, 5000));
  OK(pthread_attr_init(&small));
  OK(pthread_attr_setstacksize(&small, 256 << 10));
  OK(pthread_create(&thread, &small, recurse, NULL));
  OK(pthread_join(thread, NULL));
}

static void wrong_sizes_consume_nothing(void) {
  int64_t data[2] = {5, 6}, first;
  struct futhark_i64_1d *two = futhark_new_i64_1d(ctx, data, 2), *one = futhark_new_i64_1d(ctx, data, 1), *sum;
  FAILS(futhark_entry_add(ctx, &sum, two, one), FUTHARK_PROGRAM_ERROR, "entry point arguments have invalid sizes");
  OK(futhark_entry_add(ctx, &sum, two, two));
  OK(futhark_index_i64_1d(ctx, &first, sum, 0));
  assert(first == 10);
  OK(futhark_free_i64_1d(ctx, two) | futhark_free_i64_1d(ctx, one) | futhark_free_i64_1d(ctx, sum));
}

int main(void) {
  struct futhark_i64_2d *plane;
  start();
  FAILS(busy(10), FUTHARK_PROGRAM_ERROR, "main.fut:11:");
  // An error that nobody fetches does no harm.
  assert(busy(-1) == FUTHARK_PROGRAM_ERROR);
  OK(busy(9));
  FAILS(futhark_entry_plane(ctx, &plane, INT64_C(1) << 32, INT64_C(1) << 32), FUTHARK_OUT_OF_MEMORY, "overflows");
  FAILS(futhark_entry_plane(ctx, &plane, INT64_C(1) << 28, INT64_C(1) << 28), FUTHARK_OUT_OF_MEMORY, "main.fut:15:");
  OK(futhark_entry_plane(ctx, &plane, INT64_MAX, 0));
  OK(futhark_free_i64_2d(ctx, plane));
  each_allocation_fails_in_turn();
  a_constant_fails_to_allocate();
  runaway_recursion();
  wrong_sizes_consume_nothing();
  futhark_context_free(ctx);
}
