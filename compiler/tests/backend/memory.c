// What is allocated, what is shared, and what is written in place.

#include "client.h"

#define WHERE(array) futhark_values_raw_i64_1d(ctx, array)
#define FIRST(array) (*(int64_t *)WHERE(array))

static void updates_allocate_once(void) {
  int64_t sum;
  OK(futhark_context_clear_caches(ctx));
  long before = allocations;
  OK(futhark_entry_updates(ctx, &sum, 10000));
  assert(sum == 20000 && allocations == before + 1);
}

static void a_replicated_row_does_not_make_its_array_shared(void) {
  int64_t last;
  size_t before = allocated;
  OK(futhark_entry_echoes(ctx, &last, 1000));
  assert(last == 1 && allocated - before < 200 * 1000);
}

static void an_array_that_is_read_later_is_not_overwritten(void) {
  double slope;
  OK(futhark_entry_slope(ctx, &slope, 2));
  assert(slope == 12);
}

static void views_allocate_nothing(void) {
  struct futhark_i64_2d *rows = futhark_new_i64_2d(ctx, (int64_t[]){1, 2, 3, 4, 5, 6}, 2, 3), *flipped;
  int64_t sum, elements[6];
  long before = allocations;
  OK(futhark_entry_views(ctx, &sum, 100, rows));
  assert(sum == 4950 + 100 + 450 + 200 && allocations == before);
  OK(futhark_entry_flipped(ctx, &flipped, rows));
  memcpy(elements, futhark_values_raw_i64_2d(ctx, flipped), sizeof elements);
  assert(memcmp(elements, (int64_t[]){1, 4, 2, 5, 3, 6}, sizeof elements) == 0);
  OK(futhark_free_i64_2d(ctx, rows) | futhark_free_i64_2d(ctx, flipped));
}

static void a_loop_keeps_two_generations(void) {
  int64_t sum;
  OK(futhark_entry_generations(ctx, &sum, 1000, 100));
  assert(sum == 499500 + 100000 && peak_bytes() <= 2 * 8000 + 100);
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

static void no_spare_block_hides_a_use_after_free(void) {
  static const int64_t zeros[1 << 14];
  for (int64_t length = 1; length <= 1 << 14; length *= 4) {
    struct futhark_i64_1d *array = futhark_new_i64_1d(ctx, zeros, length);
    unsigned char *memory = WHERE(array);
    assert(__asan_address_is_poisoned(memory + length * sizeof *zeros));
    OK(futhark_free_i64_1d(ctx, array));
    array = futhark_new_i64_1d(ctx, zeros, length);
    assert(__asan_address_is_poisoned(memory));
    OK(futhark_free_i64_1d(ctx, array));
  }
}
#else
static void small_blocks_are_reused(void) {
  int64_t sum;
  long before = allocations;
  OK(futhark_entry_generations(ctx, &sum, 77, 1000));
  assert(allocations <= before + 2);
}

static void large_blocks_are_reused_until_the_caches_are_cleared(void) {
  int64_t sum, length = 1 << 18;
  OK(futhark_entry_generations(ctx, &sum, length, 3));
  size_t before = allocated, bytes = length * sizeof sum;
  OK(futhark_entry_generations(ctx, &sum, length - 100, 3));
  assert(sum == (length - 100) * (length - 101) / 2 + 3 * (length - 100) && (allocated - before) / bytes == 0);
  OK(futhark_context_clear_caches(ctx));
  OK(futhark_entry_generations(ctx, &sum, length, 3));
  assert((allocated - before) / bytes == 2);
}
#endif

// Consumes an array, and frees its handle.
static struct futhark_i64_1d *touch(struct futhark_i64_1d *array) {
  struct futhark_i64_1d *result;
  OK(futhark_entry_touch(ctx, &result, array));
  OK(futhark_free_i64_1d(ctx, array));
  return result;
}

static void consumption_changes_nothing_else(void) {
  int64_t data[2] = {7, 8};
  struct futhark_i64_1d *array = futhark_new_i64_1d(ctx, data, 2), *alias, *constant, *first, *second;
  unsigned char *memory = WHERE(array);
  array = touch(array);
  assert(WHERE(array) == memory && FIRST(array) == 8);
  OK(futhark_entry_same(ctx, &alias, array));
  assert(WHERE(alias) == memory);
  array = touch(array);
  assert(FIRST(array) == 9 && FIRST(alias) == 8);
  OK(futhark_free_i64_1d(ctx, array) | futhark_free_i64_1d(ctx, alias));

  array = futhark_new_raw_i64_1d(ctx, (unsigned char *)data, 2);
  OK(futhark_entry_same(ctx, &alias, array));
  array = touch(array);
  assert(FIRST(array) == 8 && data[0] == 7 && WHERE(alias) != (unsigned char *)data);
  OK(futhark_free_i64_1d(ctx, array) | futhark_free_i64_1d(ctx, alias));

  OK(futhark_entry_shared(ctx, &array));
  array = touch(array);
  OK(futhark_entry_shared(ctx, &constant) | futhark_entry_twins(ctx, &first, &second, 3));
  assert(FIRST(array) == 1 && FIRST(constant) == 0 && WHERE(first) != WHERE(second));
  OK(futhark_free_i64_1d(ctx, array) | futhark_free_i64_1d(ctx, constant));
  OK(futhark_free_i64_1d(ctx, first) | futhark_free_i64_1d(ctx, second));
}

static void a_record_is_consumed_in_place(void) {
  struct futhark_i64_1d *cells = futhark_new_i64_1d(ctx, (int64_t[]){1}, 1);
  struct futhark_opaque_state *state, *next;
  unsigned char *memory = WHERE(cells);
  OK(futhark_new_opaque_state(ctx, &state, cells, 0));
  OK(futhark_free_i64_1d(ctx, cells));
  OK(futhark_entry_step(ctx, &next, state));
  OK(futhark_project_opaque_state_cells(ctx, &cells, next));
  assert(WHERE(cells) == memory && FIRST(cells) == 2);
  OK(futhark_free_i64_1d(ctx, cells) | futhark_free_opaque_state(ctx, state) | futhark_free_opaque_state(ctx, next));
}

int main(void) {
  start();
  a_loop_keeps_two_generations();
  updates_allocate_once();
  a_replicated_row_does_not_make_its_array_shared();
  an_array_that_is_read_later_is_not_overwritten();
  views_allocate_nothing();
  consumption_changes_nothing_else();
  a_record_is_consumed_in_place();
#ifdef __SANITIZE_ADDRESS__
  no_spare_block_hides_a_use_after_free();
#else
  small_blocks_are_reused();
  large_blocks_are_reused_until_the_caches_are_cleared();
#endif
  futhark_context_free(ctx);
  assert(live_bytes == 0);
}
