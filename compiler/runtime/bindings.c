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
#endif
