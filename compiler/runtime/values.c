// Every handle of the API is a row of leaves: scalars, and dense row-major arrays of scalars.

enum fut_meaning { FUT_NUMBER, FUT_BOOL, FUT_UNIT, FUT_TAG };

// The type of a leaf.
struct fut_form {
  // That of its elements, as a stored value spells it.
  char name[5];
  int size, rank;
  // How many outer dimensions it has in common with the leaf before it.
  int shared;
  enum fut_meaning meaning;
  uint32_t variants;
};

struct fut_type {
  // Whether C passes it by value, and not as a handle.
  bool is_scalar;
  int leaf_count;
  const struct fut_form *forms;
};

struct fut_leaf {
  int *block;
  // Points at `scalar` for a scalar, and for an empty array that has no memory.
  void *data;
  int64_t *shape;
  union fut_cell scalar;
};

struct fut_value {
  const struct fut_type *type;
  // Links the handles that one call makes, or that it consumes.
  struct fut_value *next;
  struct fut_leaf leaves[];
};

// An argument, which is a handle or the address of a scalar, or the address for a result. A list ends with no type.
struct fut_part {
  const struct fut_type *type;
  const void *at;
  bool is_consumed;
};

// The product of some dimensions, or -1 if one is negative or it overflows.
static int64_t fut_product(const int64_t *shape, int rank) {
  int64_t product = 1;
  for (int i = 0; i < rank; i++) {
    if (shape[i] < 0) return -1;
    product = fut_times(product, shape[i]);
  }
  return product;
}

static FUT_PLAIN int64_t fut_leaf_bytes(const struct fut_leaf *leaf, const struct fut_form *form) {
  return fut_times(fut_product(leaf->shape, form->rank), form->size);
}

// A value of zeros and empty arrays.
static FUT_PLAIN struct fut_value *fut_blank(struct futhark_context *ctx, const struct fut_type *type) {
  size_t bytes = sizeof(struct fut_value) + type->leaf_count * sizeof(struct fut_leaf);
  for (int i = 0; i < type->leaf_count; i++) bytes += type->forms[i].rank * sizeof(int64_t);
  struct fut_value *value = calloc(1, bytes);
  if (!value) {
    fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "out of memory: can't allocate a handle");
    return NULL;
  }
  value->type = type;
  int64_t *shape = (int64_t *)(value->leaves + type->leaf_count);
  for (int i = 0; i < type->leaf_count; shape += type->forms[i++].rank) {
    value->leaves[i].data = &value->leaves[i].scalar;
    value->leaves[i].shape = shape;
  }
  return value;
}

// Lets go of a handle's arrays. It stays harmless to use.
static FUT_PLAIN void fut_empty(struct futhark_context *ctx, struct fut_value *value) {
  for (int i = 0; i < value->type->leaf_count; i++) {
    struct fut_leaf *leaf = &value->leaves[i];
    fut_release(ctx, &leaf->block);
    leaf->data = &leaf->scalar;
    memset(leaf->shape, 0, value->type->forms[i].rank * sizeof(int64_t));
  }
}

// Frees a handle and those linked after it, and returns the status of the last failure.
static FUT_PLAIN int fut_discard(struct futhark_context *ctx, struct fut_value *value) {
  while (value) {
    struct fut_value *next = value->next;
    fut_empty(ctx, value);
    free(value);
    value = next;
  }
  return ctx->status;
}

static FUT_PLAIN int fut_free(struct futhark_context *ctx, void *handle) {
  struct fut_value *value = handle;
  if (!value) return 0;
  pthread_mutex_lock(&ctx->mutex);
  value->next = NULL;
  fut_discard(ctx, value);
  return fut_leave(ctx, 0);
}

static const int64_t *fut_shape(struct futhark_context *ctx, const void *handle) {
  (void)ctx;
  return ((const struct fut_value *)handle)->leaves[0].shape;
}

// Links a blank handle for each result that is not a scalar, so that nothing fails once results are being written.
static int fut_prepare(struct futhark_context *ctx, const struct fut_part *results, struct fut_value **first) {
  struct fut_value **last = first;
  for (*first = NULL; results->type; results++) {
    if (results->type->is_scalar) continue;
    if (!(*last = fut_blank(ctx, results->type))) return fut_discard(ctx, *first);
    last = &(*last)->next;
  }
  return 0;
}

// Writes a handle where the caller has a pointer to some other struct, and returns the next.
static struct fut_value *fut_deliver(const void *out, struct fut_value *value) {
  memcpy((void *)out, &value, sizeof value);
  return value->next;
}

static int fut_check_shape(struct futhark_context *ctx, const int64_t *shape, int rank) {
  for (int i = 0; i < rank; i++) {
    if (shape[i] < 0) return fut_fail(ctx, FUT_MISUSE, "an array can't have the size %lld", (long long)shape[i]);
  }
  return 0;
}

// Moves a leaf to a new block of its shape, with a copy of `elements` unless that is NULL.
static FUT_PLAIN int fut_fill(struct futhark_context *ctx, struct fut_leaf *leaf, const struct fut_form *form,
                              const void *elements) {
  if (form->rank == 0) return elements ? fut_transfer(ctx, leaf->data, elements, form->size) : 0;
  if (fut_check_shape(ctx, leaf->shape, form->rank)) return ctx->status;
  int64_t count = fut_product(leaf->shape, form->rank);
  int *block = fut_allocate(ctx, count, form->size, "C API");
  if (!block) return ctx->status;
  if (elements && fut_transfer(ctx, fut_elements(block), elements, count * form->size)) {
    fut_release(ctx, &block);
    return ctx->status;
  }
  fut_release(ctx, &leaf->block);
  leaf->block = block;
  leaf->data = fut_elements(block);
  return 0;
}

// Makes every truth value 0 or 1. On a GPU, that is done on their way out.
static FUT_OUT_OF_LINE void fut_normalise(void *elements, int64_t bytes, const struct fut_form *form) {
  unsigned char *at = elements;
  FUT_ON_GPU(if (fut_is_on_device(elements)) return;, )
  if (form->meaning != FUT_BOOL && form->meaning != FUT_UNIT) return;
  for (int64_t i = 0; i < bytes; i++) at[i] = at[i] && form->meaning == FUT_BOOL;
}

// A raw array stays in the caller's memory.
static FUT_PLAIN void *fut_new_array(struct futhark_context *ctx, const struct fut_type *type, const void *data,
                                     const int64_t *shape, bool is_raw) {
  const struct fut_form *form = type->forms;
  pthread_mutex_lock(&ctx->mutex);
  struct fut_value *value = fut_check_shape(ctx, shape, form->rank) ? NULL : fut_blank(ctx, type);
  if (value) {
    struct fut_leaf *leaf = value->leaves;
    memcpy(leaf->shape, shape, form->rank * sizeof *shape);
    int64_t bytes = fut_leaf_bytes(leaf, form);
    int status = 0;
    if (bytes < 0) status = fut_fail(ctx, FUT_MISUSE, "the size of an array overflows");
    else if (bytes > 0 && !data) status = fut_fail(ctx, FUT_MISUSE, "the elements of an array are NULL");
    else if (is_raw && bytes > 0) status = fut_borrow(ctx, &leaf->block, &leaf->data, data, bytes);
    else if (!(status = fut_fill(ctx, leaf, form, data))) fut_normalise(leaf->data, bytes, form);
    if (status) {
      fut_discard(ctx, value);
      value = NULL;
    }
  }
  pthread_mutex_unlock(&ctx->mutex);
  return value;
}

static FUT_PLAIN int fut_values(struct futhark_context *ctx, const void *handle, void *data) {
  const struct fut_value *value = handle;
  pthread_mutex_lock(&ctx->mutex);
  int64_t bytes = fut_leaf_bytes(value->leaves, value->type->forms);
  if (fut_transfer(ctx, data, value->leaves->data, bytes)) return fut_leave(ctx, ctx->status);
  fut_normalise(data, bytes, value->type->forms);
  return fut_leave(ctx, 0);
}

static void *fut_values_raw(struct futhark_context *ctx, const void *handle) {
  void *elements = ((const struct fut_value *)handle)->leaves->data;
  return FUT_ON_GPU(fut_expose(ctx, elements), ((void)ctx, elements));
}

// The row-major position of an element, or -1 after a failure.
static int64_t fut_position(struct futhark_context *ctx, const struct fut_value *array, int rank,
                            const int64_t *indices) {
  const int64_t *shape = array->leaves->shape;
  uint64_t position = 0;
  for (int i = 0; i < rank; i++) {
    if (indices[i] < 0 || indices[i] >= shape[i]) {
      fut_fail(ctx, FUT_MISUSE, "index %lld is out of bounds for a dimension of size %lld", (long long)indices[i],
               (long long)shape[i]);
      return -1;
    }
    position = position * (uint64_t)shape[i] + (uint64_t)indices[i];
  }
  // It wraps only if the elements take no room.
  return (int64_t)(position & INT64_MAX);
}

static FUT_PLAIN int fut_index_scalar(struct futhark_context *ctx, void *out, const void *handle,
                                      const int64_t *indices) {
  const struct fut_value *array = handle;
  const struct fut_form *form = array->type->forms;
  pthread_mutex_lock(&ctx->mutex);
  int64_t position = fut_position(ctx, array, form->rank, indices);
  if (position < 0) return fut_leave(ctx, ctx->status);
  const void *element = fut_advance(array->leaves->data, position, form->size);
  if (fut_transfer(ctx, out, element, form->size)) return fut_leave(ctx, ctx->status);
  fut_normalise(out, 1, form);
  return fut_leave(ctx, 0);
}
