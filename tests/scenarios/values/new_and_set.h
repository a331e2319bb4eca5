
// What Futhark 0.25.36 adds to the API, for two of this scenario's arrays.
int added_new_opaque_arr1d_point(struct futhark_context *ctx, struct futhark_opaque_arr1d_point **out,
                                 struct futhark_opaque_point **elements, int64_t n);
int added_set_opaque_arr1d_point(struct futhark_context *ctx, struct futhark_opaque_arr1d_point *array,
                                 struct futhark_opaque_point *element, int64_t at);
int added_set_opaque_arr1d_figure(struct futhark_context *ctx, struct futhark_opaque_arr1d_figure *array,
                                  struct futhark_opaque_figure *element, int64_t at);
