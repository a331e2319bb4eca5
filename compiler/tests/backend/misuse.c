// Bad shapes, indices, variants and stored bytes give errors.

#include "client.h"

static void shapes(void) {
  int32_t data[4] = {1, 2, 3, 4}, element;
  FAILS(futhark_new_i32_2d(ctx, data, -2, 3), NULL, "size -2");
  FAILS(futhark_new_i32_2d(ctx, data, -2, -3), NULL, "size -2");
  FAILS(futhark_new_i32_2d(ctx, data, 0, -3), NULL, "size -3");
  FAILS(futhark_new_i32_2d(ctx, data, INT64_C(1) << 32, INT64_C(1) << 32), NULL, "overflows");
  FAILS(futhark_new_raw_i32_2d(ctx, (unsigned char *)data, INT64_C(1) << 61, 2), NULL, "overflows");
  FAILS(futhark_new_i32_1d(ctx, NULL, 2), NULL, "NULL");
  struct futhark_i32_2d *empty = futhark_new_i32_2d(ctx, NULL, INT64_MAX, 0), *same;
  OK(futhark_entry_grid(ctx, &same, empty));
  assert(futhark_shape_i32_2d(ctx, same)[0] == INT64_MAX);
  FAILS(futhark_index_i32_2d(ctx, &element, same, 0, 0), 1, "out of bounds");
  FAILS(futhark_index_i32_2d(ctx, &element, same, -1, 0), 1, "out of bounds");
  OK(futhark_free_i32_2d(ctx, empty) | futhark_free_i32_2d(ctx, same));
}

static void truth_values(void) {
  unsigned char bytes[3] = {0, 2, 255}, back[3];
  struct futhark_bool_1d *arrays[] = {futhark_new_bool_1d(ctx, (bool *)bytes, 3),
                                      futhark_new_raw_bool_1d(ctx, bytes, 3)};
  for (int i = 0; i < 2; i++) {
    int64_t count;
    bool last;
    OK(futhark_entry_count(ctx, &count, arrays[i]) | futhark_values_bool_1d(ctx, arrays[i], (bool *)back));
    OK(futhark_index_bool_1d(ctx, &last, arrays[i], 2) | futhark_free_bool_1d(ctx, arrays[i]));
    assert(count == 2 && last && memcmp(back, "\0\1\1", 3) == 0);
  }
}

static void sums(void) {
  int32_t data[2] = {1, 2};
  struct futhark_i32_1d *raw = futhark_new_raw_i32_1d(ctx, (unsigned char *)data, 2), *payload = NULL;
  struct futhark_opaque_shape *ragged[2];
  struct futhark_opaque_arr1d_shape *array;
  OK(futhark_new_opaque_shape_dot(ctx, &ragged[0]) | futhark_new_opaque_shape_line(ctx, &ragged[1], raw));
  FAILS(futhark_destruct_opaque_shape_line(ctx, &payload, ragged[0]), 1, "holds variant 0, not 1");
  assert(!payload);
  OK(futhark_destruct_opaque_shape_line(ctx, &payload, ragged[1]));
  assert(futhark_values_raw_i32_1d(ctx, payload) == (unsigned char *)data);
  FAILS(futhark_new_opaque_arr1d_shape(ctx, &array, ragged, 2), 1, "different shapes");
  FAILS(futhark_new_opaque_arr1d_shape(ctx, &array, ragged, -1), 1, "size -1");
  OK(futhark_new_opaque_arr1d_shape(ctx, &array, ragged + 1, 1));
  FAILS(futhark_set_opaque_arr1d_shape(ctx, array, ragged[0], 0), 1, "different shapes");
  FAILS(futhark_set_opaque_arr1d_shape(ctx, array, ragged[1], 1), 1, "out of bounds");
  OK(futhark_free_opaque_arr1d_shape(ctx, array) | futhark_free_i32_1d(ctx, raw) | futhark_free_i32_1d(ctx, payload));
  OK(futhark_free_opaque_shape(ctx, ragged[0]) | futhark_free_opaque_shape(ctx, ragged[1]));
}

#define ONE "\1\0\0\0\0\0\0\0"
#define TWO "\2\0\0\0\0\0\0\0"
#define MINUS_ONE "\377\377\377\377\377\377\377\377"

static void stored_bytes(void) {
  const char some[] = "b\2\1  u8" ONE "\1b\2\1 i32" ONE "\7\0\0\0";
  struct futhark_opaque_arr1d_option *options = futhark_restore_opaque_arr1d_option(ctx, some);
  void *bytes = NULL;
  size_t size;
  OK(futhark_store_opaque_arr1d_option(ctx, options, &bytes, &size));
  assert(size == sizeof some - 1 && memcmp(bytes, some, size) == 0);
  free(bytes);
  OK(futhark_free_opaque_arr1d_option(ctx, options));
  FAILS(futhark_restore_opaque_option(ctx, some), NULL, "not a stored value");
  FAILS(futhark_restore_opaque_option(ctx, "b\2\0  u8\2b\2\0 i32\0\0\0\0"), NULL, "unknown variant");
  FAILS(futhark_restore_opaque_arr1d_option(ctx, "b\2\1  u8" TWO "\0\2"), NULL, "unknown variant");
  FAILS(futhark_restore_opaque_arr1d_option(ctx, "b\2\1  u8" TWO "\0\1b\2\1 i32" ONE "\0\0\0\0"), NULL, "columns");
  FAILS(futhark_restore_opaque_arr1d_option(ctx, "b\2\1  u8" MINUS_ONE), NULL, "size -1");
  struct futhark_opaque_point *point = futhark_restore_opaque_point(ctx, "b\2\0bool\11b\2\0 i32\5\0\0\0");
  unsigned char ok;
  OK(futhark_project_opaque_point_ok(ctx, (bool *)&ok, point) | futhark_free_opaque_point(ctx, point));
  assert(ok == 1);
}

static int32_t first_x(struct futhark_opaque_arr1d_point *points) {
  struct futhark_opaque_point *point;
  int32_t x;
  OK(futhark_index_opaque_arr1d_point(ctx, &point, points, 0));
  OK(futhark_project_opaque_point_x(ctx, &x, point));
  OK(futhark_free_opaque_point(ctx, point) | futhark_free_opaque_arr1d_point(ctx, points));
  return x;
}

static void set_changes_one_handle(void) {
  int32_t xs[2] = {1, 2};
  struct futhark_i32_1d *raw = futhark_new_raw_i32_1d(ctx, (unsigned char *)xs, 2);
  struct futhark_bool_1d *two = futhark_new_bool_1d(ctx, (bool[]){0, 1}, 2);
  struct futhark_bool_1d *one = futhark_new_bool_1d(ctx, (bool[]){0}, 1);
  struct futhark_opaque_arr1d_point *zipped, *constant, *again;
  struct futhark_opaque_point *point;
  bool ok;
  FAILS(futhark_zip_opaque_arr1d_point(ctx, &zipped, one, raw), 1, "columns");
  OK(futhark_zip_opaque_arr1d_point(ctx, &zipped, two, raw) | futhark_entry_origins(ctx, &constant));
  OK(futhark_new_opaque_point(ctx, &point, true, 9));
  OK(futhark_set_opaque_arr1d_point(ctx, zipped, point, 0) | futhark_set_opaque_arr1d_point(ctx, constant, point, 0));
  long before = allocations;
  OK(futhark_set_opaque_arr1d_point(ctx, zipped, point, 1));
  assert(allocations == before);
  OK(futhark_entry_origins(ctx, &again) | futhark_index_bool_1d(ctx, &ok, two, 0));
  assert(first_x(zipped) == 9 && first_x(constant) == 9 && first_x(again) == 0 && xs[0] == 1 && !ok);
  OK(futhark_free_opaque_point(ctx, point) | futhark_free_i32_1d(ctx, raw));
  OK(futhark_free_bool_1d(ctx, one) | futhark_free_bool_1d(ctx, two));
}

int main(void) {
  start();
  shapes();
  truth_values();
  sums();
  stored_bytes();
  set_changes_one_handle();
  futhark_context_free(ctx);
}
