
// Like upstream's, `set` overwrites the array's memory whoever else shares it, constants included.
#define SET_COLUMN(v) memcpy(array->v->mem.mem + at * sizeof element->v, &element->v, sizeof element->v)

int added_set_opaque_arr1d_point(struct futhark_context *ctx, struct futhark_opaque_arr1d_point *array,
                                 struct futhark_opaque_point *element, int64_t at) {
  SET_COLUMN(v0), SET_COLUMN(v1);
  return 0;
}

int added_set_opaque_arr1d_figure(struct futhark_context *ctx, struct futhark_opaque_arr1d_figure *array,
                                  struct futhark_opaque_figure *element, int64_t at) {
  SET_COLUMN(v0), SET_COLUMN(v1), SET_COLUMN(v2), SET_COLUMN(v3), SET_COLUMN(v4), SET_COLUMN(v5);
  return 0;
}

int added_new_opaque_arr1d_point(struct futhark_context *ctx, struct futhark_opaque_arr1d_point **out,
                                 struct futhark_opaque_point **elements, int64_t n) {
  float *zeros = calloc(n + 1, sizeof(float));
  *out = malloc(sizeof **out);
  (*out)->v0 = futhark_new_f32_1d(ctx, zeros, n);
  (*out)->v1 = futhark_new_f32_1d(ctx, zeros, n);
  free(zeros);
  for (int64_t at = 0; at < n; at++) added_set_opaque_arr1d_point(ctx, *out, elements[at], at);
  return 0;
}
