// The system takes a larger block back when it is freed, and faulting in a new one costs more than filling it.
#define FUT_SMALL_BYTES ((size_t)1 << 16)
// Spare blocks may raise the peak by this much for one that is smaller, so that it doesn't cost a large one.
#define FUT_SPARE_BYTES ((size_t)1 << 20)

// The elements of a block of at least `FUT_ALIGNED_BYTES` start on a cache line, so that vectors don't straddle two.
#define FUT_ALIGNED_BYTES 512
#define FUT_ALIGNMENT 64

// The places side by side where blocks of one size may be. An array of tuples is several, and a loop often has two.
#define FUT_WAYS 8

static inline struct fut_block **fut_small_spares(struct futhark_context *ctx, size_t bytes) {
  return &ctx->small_spares[((uint32_t)bytes * 0x9e3779b1u >> 16) % (FUT_SMALL_SPARES / FUT_WAYS) * FUT_WAYS];
}

#ifdef __linux__
#include <sys/mman.h>
#endif

// Scattered accesses to a large array wait mostly for its page tables, and its first use for page faults. Linux gives
// huge pages only to those who ask. Asking for whole ones alone never makes a block take more than its size.
static inline void fut_ask_for_huge_pages(char *start, size_t bytes) {
  size_t page = (size_t)2 << 20, before = -(uintptr_t)start % page;
  if (bytes < before + page) return;
#ifdef MADV_HUGEPAGE
  madvise(start + before, (bytes - before) / page * page, MADV_HUGEPAGE);
#endif
}

static struct fut_block *fut_new_block(size_t bytes) {
  size_t slack = bytes < FUT_ALIGNED_BYTES || FUT_CHECKS_ADDRESSES ? 0 : FUT_ALIGNMENT;
  char *start = malloc(slack + FUT_BLOCK_HEADER + bytes);
  if (!start) return NULL;
  fut_ask_for_huge_pages(start, bytes);
  int padding = slack ? (int)(-((uintptr_t)start + FUT_BLOCK_HEADER) % FUT_ALIGNMENT) : 0;
  struct fut_block *block = (void *)(start + padding);
  *block = (struct fut_block){0, padding, bytes};
  return block;
}

// The newest spare block with room for `bytes` and little more, or else a new block.
static struct fut_block *fut_find_block(struct futhark_context *ctx, size_t bytes) {
  if (bytes < FUT_SMALL_BYTES) {
    struct fut_block **places = fut_small_spares(ctx, bytes);
    for (int at = 0; at < FUT_WAYS; at++) {
      struct fut_block *block = places[at];
      if (!block || block->bytes != bytes) continue;
      places[at] = NULL;
      return block;
    }
  } else {
    for (int at = ctx->spare_count; at-- > 0;) {
      size_t room = ctx->spares[at]->bytes;
      if (room >= bytes && room - bytes <= bytes / 8) return fut_take_spare(ctx, at);
    }
  }
  size_t needed = ctx->bytes + bytes, allowed = ctx->peak_bytes + (bytes < FUT_SPARE_BYTES ? FUT_SPARE_BYTES : 0);
  fut_trim_spares(ctx, allowed > needed ? allowed - needed : 0);
  struct fut_block *block = fut_new_block(bytes);
  if (block || ctx->spare_count == 0) return block;
  fut_free_spares(ctx);
  return fut_new_block(bytes);
}

static FUT_COLD int *fut_refuse(struct futhark_context *ctx, int64_t bytes, const char *place) {
  if (bytes < 0) fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "%s: out of memory: the size of an array overflows", place);
  else fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "%s: out of memory: can't allocate %lld bytes", place, (long long)bytes);
  return NULL;
}

// Pages of zeros that are never written take no memory. An outgrown block may still be read, so it is kept.
static FUT_OUT_OF_LINE int *fut_zeros(struct futhark_context *ctx, int64_t count, int64_t size, const char *place) {
  int64_t bytes = fut_times(count, size);
  if (bytes < 0 || bytes > PTRDIFF_MAX / 4) return fut_refuse(ctx, -1, place);
  if (!ctx->zeros || ctx->zeros->block.bytes < (size_t)bytes) {
    size_t room = (size_t)bytes + (ctx->zeros ? ctx->zeros->block.bytes : 0);
    struct fut_zeros *zeros = calloc(1, offsetof(struct fut_zeros, block) + FUT_BLOCK_HEADER + room);
    if (!zeros) return fut_refuse(ctx, bytes, place);
    *zeros = (struct fut_zeros){ctx->zeros, {0, 0, room}};
    ctx->zeros = zeros;
  }
  return &ctx->zeros->block.count;
}

static inline int *fut_use_block(struct futhark_context *ctx, struct fut_block *block) {
  block->count = 1;
  ctx->bytes += block->bytes;
  if (ctx->bytes > ctx->peak_bytes) ctx->peak_bytes = ctx->bytes;
  return &block->count;
}

static FUT_OUT_OF_LINE int *fut_allocate(struct futhark_context *ctx, int64_t count, int64_t size, const char *place) {
  int64_t bytes = fut_times(count, size);
  if (bytes < 0 || bytes > PTRDIFF_MAX - FUT_BLOCK_HEADER - FUT_ALIGNMENT) return fut_refuse(ctx, -1, place);
  struct fut_block *block = fut_find_block(ctx, (size_t)bytes);
  if (!block) return fut_refuse(ctx, bytes, place);
  int *reference = fut_use_block(ctx, block);
  if (ctx->cfg->debugging) {
    fprintf(ctx->root->log, "%s: allocated %zu bytes, of %zu\n", place, block->bytes, ctx->bytes);
  }
  return reference;
}

static inline void *fut_elements(int *block) {
  return (char *)block + FUT_BLOCK_HEADER;
}

static inline bool fut_is_sole(const int *block) {
  return block && *block == 1;
}

static FUT_OUT_OF_LINE void fut_deallocate(struct futhark_context *ctx, int *count) {
  struct fut_block *block = (void *)count;
  ctx->bytes -= block->bytes;
  // AddressSanitizer would miss the use of a block that is spare, or in use again.
  if (FUT_CHECKS_ADDRESSES) {
    fut_free_block(block);
    return;
  }
  if (block->bytes < FUT_SMALL_BYTES) {
    struct fut_block **places = fut_small_spares(ctx, block->bytes);
    int at = 0;
    while (at < FUT_WAYS && places[at]) at++;
    if (at == FUT_WAYS) {
      fut_free_block(places[--at]);
      memmove(places + 1, places, at * sizeof block);
      at = 0;
    }
    places[at] = block;
    return;
  }
  if (ctx->spare_count == FUT_MAX_SPARES) fut_free_block(fut_take_spare(ctx, 0));
  ctx->spares[ctx->spare_count++] = block;
  ctx->spare_bytes += block->bytes;
}

static FUT_OUT_OF_LINE void fut_copy(void *to, const void *from, int64_t bytes) {
  if (bytes > 0) memmove(to, from, (size_t)bytes);
}

// Gives a block for the start of one that nothing else refers to. A copy costs less than the page faults of the next
// block of the full size, for which this one is kept.
static int *fut_shrink(struct futhark_context *ctx, int *count, int64_t bytes) {
  if ((size_t)bytes >= ((struct fut_block *)count)->bytes / 2 && !FUT_CHECKS_ADDRESSES) return count;
  struct fut_block *block = fut_find_block(ctx, (size_t)bytes);
  if (!block) return count;
  int *kept = fut_use_block(ctx, block);
  fut_copy(fut_elements(kept), fut_elements(count), bytes);
  fut_deallocate(ctx, count);
  return kept;
}

// Copies between arrays, or between one and the caller's memory. On a GPU this can fail.
static inline int fut_transfer(struct futhark_context *ctx, void *to, const void *from, int64_t bytes) {
  (void)ctx;
  fut_copy(to, from, bytes);
  return 0;
}

// Whether an entry may give an array as it is.
static inline bool fut_can_hand_out(int *block, const void *elements) {
  (void)elements;
  return block;
}

// Makes an array of the caller's memory.
static inline int fut_borrow(struct futhark_context *ctx, int **block, void **elements, const void *memory,
                             int64_t bytes) {
  (void)ctx, (void)block, (void)bytes;
  *elements = (void *)memory;
  return 0;
}
