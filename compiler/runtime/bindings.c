// What the bindings of bindgen-fut use beyond the C API, to avoid copies.
#ifdef FUT_WITH_BINDINGS
#define FUT_BINDINGS_VERSION 1

// Gives a raw array a reference count that the caller owns.
static inline void fut_lend(void *array, int *count, int64_t bytes) {
  struct fut_value *value = array;
  // An empty array has memory of its own.
  if (bytes > 0) value->leaves->block = count;
}

// A call may have failed before it came to its forfeits, which are about to be freed.
static void fut_recover(struct futhark_context *ctx) {
  ctx->forfeits = NULL;
}

static void fut_forfeit(struct futhark_context *ctx, void *object) {
  struct fut_value *value = object;
  value->next = ctx->forfeits;
  ctx->forfeits = value;
}

// Writes the address of the reference count of each of the arrays in the object at `slots[count]`.
static inline int fut_counts(struct futhark_context *ctx, void **slots, size_t count) {
  static int unshared = 1;
  struct fut_value *value = slots[count];
  size_t at = 0;
  for (int i = 0; i < value->type->leaf_count && at < count; i++) {
    struct fut_leaf *leaf = &value->leaves[i];
    if (value->type->forms[i].rank > 0) slots[at++] = leaf->data == &leaf->scalar ? &unshared : leaf->block;
  }
  (void)ctx;
  return 0;
}

#ifdef FUTHARK_BACKEND_cuda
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
#endif
