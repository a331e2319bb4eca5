// An arena is blocks end to end. Each begins with its count of references, which is 0 if it is free, and its size.
#define FUT_COUNT_AT(offset) (*(FUT_GLOBAL int *)(ctx->arena + (offset)))
#define FUT_SIZE_AT(offset) (*(FUT_GLOBAL int64_t *)(ctx->arena + (offset) + 8))

// `overflow` is the number of the failure for a size that overflows.
static FUT_GLOBAL int *fut_allocate(struct fut_thread *ctx, int64_t count, int64_t size, int overflow) {
  int64_t bytes = fut_times(count, size), at = 0;
  if (bytes < 0 || bytes > INT64_MAX / 4) {
    fut_claim(ctx, overflow);
    return NULL;
  }
  bytes = (bytes + 31) / 16 * 16;
  while (at < ctx->used_bytes) {
    int64_t end = at + FUT_SIZE_AT(at);
    if (FUT_COUNT_AT(at) == 0) {
      while (end < ctx->used_bytes && FUT_COUNT_AT(end) == 0) end += FUT_SIZE_AT(end);
      if (end == ctx->used_bytes) {
        ctx->used_bytes = at;
        break;
      }
      if (end - at > bytes) {
        FUT_COUNT_AT(at + bytes) = 0;
        FUT_SIZE_AT(at + bytes) = end - at - bytes;
      }
      if (end - at >= bytes) break;
    }
    at = end;
  }
  if (at == ctx->used_bytes) {
    if (at + bytes > ctx->arena_bytes) {
      if (fut_claim(ctx, FUT_ARENA_IS_FULL)) fut_report(ctx, 0, (uint64_t)(at + bytes));
      return NULL;
    }
    ctx->used_bytes += bytes;
  }
  FUT_COUNT_AT(at) = 1;
  FUT_SIZE_AT(at) = bytes;
  return &FUT_COUNT_AT(at);
}

static inline void fut_retain(FUT_GLOBAL int *block) {
  if (block) ++*block;
}

static inline bool fut_is_sole(FUT_GLOBAL int *block) {
  return block && *block == 1;
}

static inline void fut_release(struct fut_thread *ctx, FUT_GLOBAL int **holder) {
  if (*holder) --**holder;
  *holder = NULL;
}
