// What the bindings of bindgen-fut use to exchange arrays with other libraries on a CUDA device.
#ifdef FUT_WITH_BINDINGS
static int fut_ordinal(struct futhark_context *ctx) {
  return fut_driver(ctx)->ordinal;
}

// Moves an array to a copy, unless nothing else uses its memory.
static int fut_unshare(struct futhark_context *ctx, void *array) {
  struct fut_value *value = array;
  struct fut_leaf *leaf = value->leaves;
  pthread_mutex_lock(&ctx->mutex);
  return fut_leave(ctx, fut_is_sole(leaf->block) ? 0 : fut_fill(ctx, leaf, value->type->forms, leaf->data));
}

// The address of an array that is not empty, once it is ready; or 0 after a failure.
static uint64_t fut_locate(struct futhark_context *ctx, void *array, bool is_lent) {
  struct fut_leaf *leaf = ((struct fut_value *)array)->leaves;
  if (is_lent) ((struct fut_buffer *)leaf->block)->await_borrowers = fut_driver_finish_all_streams;
  return (uintptr_t)fut_expose(ctx, leaf->data);
}
#endif
