static void fut_share(struct fut_leaf *to, const struct fut_leaf *from, int rank) {
  to->scalar = from->scalar;
  if (from->data != &from->scalar) to->data = from->data;
  fut_retain(to->block = from->block);
  memcpy(to->shape, from->shape, rank * sizeof(int64_t));
}

// Checks a leaf's outer dimensions against those of the leaf before it.
static int fut_check_column(struct futhark_context *ctx, const struct fut_leaf *leaf, const struct fut_form *form) {
  if (form->shared == 0 || memcmp(leaf->shape, leaf[-1].shape, form->shared * sizeof(int64_t)) == 0) return 0;
  return fut_fail(ctx, FUT_MISUSE, "the columns of an array have different shapes");
}

static uint32_t fut_tag(const unsigned char *tags, const struct fut_form *form, int64_t position) {
  uint32_t tag = 0;
  memcpy(&tag, tags + position * form->size, form->size);
  return tag;
}

static int fut_variant(struct futhark_context *ctx, const void *handle) {
  const struct fut_value *sum = handle;
  (void)ctx;
  return (int)fut_tag(sum->leaves->data, sum->type->forms, 0);
}

// Makes a record or an array of records or, unless `variant` is -1, a sum. The parts are its leaves from `at` on.
static FUT_PLAIN int fut_join(struct futhark_context *ctx, void *out, const struct fut_type *type, int variant, int at,
                              const struct fut_part *parts) {
  pthread_mutex_lock(&ctx->mutex);
  struct fut_value *whole = fut_blank(ctx, type);
  if (!whole) return fut_leave(ctx, ctx->status);
  if (variant >= 0 && type->forms->size == 1) whole->leaves->scalar.u8 = (uint8_t)variant;
  else if (variant >= 0) whole->leaves->scalar.u32 = (uint32_t)variant;
  for (; parts->type; parts++) {
    const struct fut_value *part = parts->type->is_scalar ? NULL : parts->at;
    for (int i = 0; i < parts->type->leaf_count; i++, at++) {
      if (part) fut_share(&whole->leaves[at], &part->leaves[i], type->forms[at].rank);
      else memcpy(whole->leaves[at].data, parts->at, type->forms[at].size);
      if (fut_check_column(ctx, &whole->leaves[at], &type->forms[at])) return fut_leave(ctx, fut_discard(ctx, whole));
    }
  }
  fut_deliver(out, whole);
  return fut_leave(ctx, 0);
}

// The reverse of `fut_join`.
static FUT_PLAIN int fut_split(struct futhark_context *ctx, const void *handle, int variant, int at,
                               const struct fut_part *parts) {
  const struct fut_value *whole = handle;
  struct fut_value *part;
  pthread_mutex_lock(&ctx->mutex);
  if (variant >= 0 && variant != fut_variant(ctx, whole)) {
    fut_fail(ctx, FUT_MISUSE, "the sum holds variant %d, not %d", fut_variant(ctx, whole), variant);
    return fut_leave(ctx, ctx->status);
  }
  if (fut_prepare(ctx, parts, &part)) return fut_leave(ctx, ctx->status);
  for (; parts->type; at += parts++->type->leaf_count) {
    const struct fut_form *forms = parts->type->forms;
    if (parts->type->is_scalar) {
      memcpy((void *)parts->at, whole->leaves[at].data, forms->size);
      continue;
    }
    for (int i = 0; i < parts->type->leaf_count; i++) {
      fut_share(&part->leaves[i], &whole->leaves[at + i], forms[i].rank);
    }
    part = fut_deliver(parts->at, part);
  }
  return fut_leave(ctx, 0);
}

// The element is a copy, so that it doesn't make a later `fut_set` copy the whole array.
static FUT_PLAIN int fut_index(struct futhark_context *ctx, void *out, const struct fut_type *type, const void *handle,
                               int rank, const int64_t *indices) {
  const struct fut_value *array = handle;
  pthread_mutex_lock(&ctx->mutex);
  int64_t position = fut_position(ctx, array, rank, indices);
  struct fut_value *element = position < 0 ? NULL : fut_blank(ctx, type);
  if (!element) return fut_leave(ctx, ctx->status);
  for (int i = 0; i < type->leaf_count; i++) {
    struct fut_leaf *leaf = &element->leaves[i];
    const struct fut_form *form = &type->forms[i];
    memcpy(leaf->shape, array->leaves[i].shape + rank, form->rank * sizeof(int64_t));
    const void *row = fut_advance(array->leaves[i].data, position, (size_t)fut_leaf_bytes(leaf, form));
    if (fut_fill(ctx, leaf, form, row)) return fut_leave(ctx, fut_discard(ctx, element));
    if (form->rank == 0) fut_normalise(leaf->data, 1, form);
  }
  fut_deliver(out, element);
  return fut_leave(ctx, 0);
}

// Writes an element, unless it has the wrong shape. Memory that the array shares is copied first.
static FUT_PLAIN int fut_place(struct futhark_context *ctx, struct fut_value *array, int rank, int64_t position,
                               const struct fut_value *element) {
  const struct fut_type *type = element->type;
  for (int i = 0; i < type->leaf_count; i++) {
    struct fut_leaf *leaf = &array->leaves[i];
    if (memcmp(leaf->shape + rank, element->leaves[i].shape, type->forms[i].rank * sizeof(int64_t)) != 0) {
      return fut_fail(ctx, FUT_MISUSE, "the elements of an array have different shapes");
    }
    if (!fut_is_sole(leaf->block) && fut_fill(ctx, leaf, &array->type->forms[i], leaf->data)) return ctx->status;
  }
  for (int i = 0; i < type->leaf_count; i++) {
    int64_t bytes = fut_leaf_bytes(&element->leaves[i], &type->forms[i]);
    void *row = fut_advance(array->leaves[i].data, position, (size_t)bytes);
    if (fut_transfer(ctx, row, element->leaves[i].data, bytes)) return ctx->status;
  }
  return 0;
}

static FUT_PLAIN int fut_set(struct futhark_context *ctx, void *array, const void *element, int rank,
                             const int64_t *indices) {
  pthread_mutex_lock(&ctx->mutex);
  int64_t position = fut_position(ctx, array, rank, indices);
  return fut_leave(ctx, position < 0 ? ctx->status : fut_place(ctx, array, rank, position, element));
}

// Makes an array of the handles at `elements`.
static FUT_PLAIN int fut_stack(struct futhark_context *ctx, void *out, const struct fut_type *type,
                               const void *elements, int rank, const int64_t *shape) {
  struct fut_value *array, *element = NULL;
  int64_t count = fut_product(shape, rank);
  pthread_mutex_lock(&ctx->mutex);
  if (fut_check_shape(ctx, shape, rank) || !(array = fut_blank(ctx, type))) return fut_leave(ctx, ctx->status);
  if (count > 0) memcpy(&element, elements, sizeof element);
  for (int i = 0; i < type->leaf_count; i++) {
    struct fut_leaf *leaf = &array->leaves[i];
    memcpy(leaf->shape, shape, rank * sizeof *shape);
    if (element) memcpy(leaf->shape + rank, element->leaves[i].shape, element->type->forms[i].rank * sizeof *shape);
    if (fut_fill(ctx, leaf, &type->forms[i], NULL)) return fut_leave(ctx, fut_discard(ctx, array));
  }
  if (count < 0) {
    fut_fail(ctx, FUT_MISUSE, "the size of an array overflows");
    return fut_leave(ctx, fut_discard(ctx, array));
  }
  for (int64_t i = 0; i < count; i++) {
    memcpy(&element, fut_advance(elements, i, sizeof element), sizeof element);
    if (fut_place(ctx, array, rank, i, element)) return fut_leave(ctx, fut_discard(ctx, array));
  }
  fut_deliver(out, array);
  return fut_leave(ctx, 0);
}

// A stored leaf is `b`, 2, its rank and its type's name; then its dimensions and its elements.
#define FUT_STORED_HEADER 7

static void fut_write_header(unsigned char *to, const struct fut_form *form) {
  to[0] = 'b';
  to[1] = 2;
  to[2] = (unsigned char)form->rank;
  memcpy(to + 3, form->name, 4);
}

static FUT_PLAIN int fut_store(struct futhark_context *ctx, const void *handle, void **bytes, size_t *size) {
  const struct fut_value *value = handle;
  const struct fut_form *forms = value->type->forms;
  size_t total = 0;
  pthread_mutex_lock(&ctx->mutex);
  for (int i = 0; i < value->type->leaf_count; i++) {
    total += FUT_STORED_HEADER + forms[i].rank * sizeof(int64_t) + (size_t)fut_leaf_bytes(&value->leaves[i], &forms[i]);
  }
  if (size) *size = total;
  if (!bytes) return fut_leave(ctx, 0);
  if (!*bytes && !(*bytes = malloc(total))) {
    return fut_leave(ctx, fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "out of memory: can't allocate %zu bytes", total));
  }
  unsigned char *to = *bytes;
  for (int i = 0; i < value->type->leaf_count; i++) {
    int64_t data_bytes = fut_leaf_bytes(&value->leaves[i], &forms[i]);
    fut_write_header(to, &forms[i]);
    memcpy(to += FUT_STORED_HEADER, value->leaves[i].shape, forms[i].rank * sizeof(int64_t));
    to += forms[i].rank * sizeof(int64_t);
    if (fut_transfer(ctx, to, value->leaves[i].data, data_bytes)) return fut_leave(ctx, ctx->status);
    fut_normalise(to, data_bytes, &forms[i]);
    to += data_bytes;
  }
  return fut_leave(ctx, 0);
}

// Returns where the next leaf starts, or NULL after a failure.
static const unsigned char *fut_restore_leaf(struct futhark_context *ctx, struct fut_leaf *leaf,
                                             const struct fut_form *form, const unsigned char *from) {
  unsigned char header[FUT_STORED_HEADER];
  fut_write_header(header, form);
  for (int i = 0; i < FUT_STORED_HEADER; i++) {
    if (from && *from++ == header[i]) continue;
    fut_fail(ctx, FUT_MISUSE, "the bytes are not a stored value of this type");
    return NULL;
  }
  memcpy(leaf->shape, from, form->rank * sizeof(int64_t));
  from += form->rank * sizeof(int64_t);
  if (fut_check_column(ctx, leaf, form) || fut_fill(ctx, leaf, form, from)) return NULL;
  int64_t bytes = fut_leaf_bytes(leaf, form);
  fut_normalise(leaf->data, bytes, form);
  for (int64_t i = 0; form->meaning == FUT_TAG && i < bytes / form->size; i++) {
    if (fut_tag(from, form, i) < form->variants) continue;
    fut_fail(ctx, FUT_MISUSE, "a stored sum has an unknown variant");
    return NULL;
  }
  return from + bytes;
}

static FUT_PLAIN void *fut_restore(struct futhark_context *ctx, const struct fut_type *type, const void *bytes) {
  pthread_mutex_lock(&ctx->mutex);
  struct fut_value *value = fut_blank(ctx, type);
  for (int i = 0; value && i < type->leaf_count; i++) {
    if ((bytes = fut_restore_leaf(ctx, &value->leaves[i], &type->forms[i], bytes))) continue;
    fut_discard(ctx, value);
    value = NULL;
  }
  pthread_mutex_unlock(&ctx->mutex);
  return value;
}
