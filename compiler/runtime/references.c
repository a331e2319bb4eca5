static inline void fut_retain(int *block) {
  if (block) ++*block;
}

static inline void fut_release(struct futhark_context *ctx, int **holder) {
  if (*holder && --**holder == 0) fut_deallocate(ctx, *holder);
  *holder = NULL;
}

static FUT_COLD void fut_release_all(struct futhark_context *ctx, int **holders, int count) {
  for (int i = 0; i < count; i++) fut_release(ctx, &holders[i]);
}

// A view with no elements may start anywhere, where adding to a pointer would be undefined.
static inline void *fut_advance(const void *address, int64_t elements, size_t size) {
  return (void *)((uintptr_t)address + (uintptr_t)elements * size);
}

static inline void *fut_either(bool holds, void *first, void *second) {
  uintptr_t mask = 0 - (uintptr_t)holds;
  return (void *)(((uintptr_t)first & mask) | ((uintptr_t)second & ~mask));
}
