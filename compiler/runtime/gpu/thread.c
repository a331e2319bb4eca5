// The runtime of a kernel's threads. It keeps to what OpenCL C and C++ share.
#undef NULL
#undef INT64_MAX
#undef INT64_MIN
#define NULL 0
#define INT64_MAX 0x7fffffffffffffff
#define INT64_MIN (-INT64_MAX - 1)
#define FUT_LIKELY(condition) (condition)
#define FUT_UNLIKELY(condition) (condition)
#define FUT_AS_WRITTEN (void)0
#ifndef FUT_LOAD32
#define FUT_LOAD32(address) (*(volatile FUT_GLOBAL uint32_t *)(address))
#define FUT_LOAD64(address) (*(volatile FUT_GLOBAL uint64_t *)(address))
#define FUT_STORE32(address, value) (FUT_LOAD32(address) = (value))
#define FUT_STORE64(address, value) (FUT_LOAD64(address) = (value))
#endif
// Only a program that has doubles needs a device with them.
#if FUT_USES_DOUBLES
typedef double fut_widest;
#else
typedef float fut_widest;
#endif
#if FUT_IS_COHERENT
#define FUT_TICKET(address) FUT_ADD64(address, (uint64_t)1)
#else
#define FUT_TICKET(address) 0
#endif

union fut_cell {
  uint32_t u32;
  uint64_t u64;
  float f32;
  fut_widest f64;
};

struct fut_thread {
  FUT_GLOBAL char *control, *arena;
  int64_t arena_bytes, used_bytes;
  uint32_t launch;
  bool may_fail, has_failed;
};

#define FUT_FIXED_PARAMETERS FUT_ADDRESS(control), uint64_t launch, FUT_ADDRESS(heap), uint64_t arena_bytes

// After a failure in an earlier launch, arrays may hold anything. All threads agree on that, as barriers need.
#define FUT_BEGIN(has_checks) \
  struct fut_thread thread, *ctx = &thread; \
  thread.control = FUT_AT(control); \
  thread.arena = FUT_AT(heap) + ((uint64_t)FUT_GROUP * FUT_THREADS + FUT_THREAD) * arena_bytes; \
  thread.arena_bytes = (int64_t)arena_bytes; \
  thread.used_bytes = 0; \
  thread.launch = (uint32_t)launch; \
  thread.may_fail = has_checks; \
  thread.has_failed = false; \
  uint32_t failed_launch = *(FUT_GLOBAL uint32_t *)thread.control; \
  if (failed_launch != 0 && failed_launch != thread.launch) return

static inline uint32_t fut_bits_of_f32(float value) {
  union fut_cell cell;
  cell.f32 = value;
  return cell.u32;
}

static inline uint64_t fut_bits_of_f64(double value) {
  union fut_cell cell;
  cell.f64 = value;
  return cell.u64;
}

static inline float fut_f32_of_bits(uint32_t bits) {
  union fut_cell cell;
  cell.u32 = bits;
  return cell.f32;
}

static inline double fut_f64_of_bits(uint64_t bits) {
  union fut_cell cell;
  cell.u64 = bits;
  return cell.f64;
}

// Says whether this is the first failure, whose values are then to be reported.
static inline bool fut_claim(struct fut_thread *ctx, int64_t failure) {
  ctx->has_failed = true;
  bool is_first = FUT_SWAP32((FUT_GLOBAL uint32_t *)ctx->control, 0u, ctx->launch) == 0;
  if (is_first) ((FUT_GLOBAL int64_t *)ctx->control)[1] = failure;
  FUT_FENCE;
  return is_first;
}

static inline void fut_notice_failure(struct fut_thread *ctx) {
  if (!ctx->may_fail) return;
  FUT_FENCE;
  if (FUT_LOAD32(ctx->control) != 0) ctx->has_failed = true;
}

static inline void fut_report(struct fut_thread *ctx, int at, uint64_t bits) {
  ((FUT_GLOBAL uint64_t *)ctx->control)[2 + at] = bits;
}

// A value of 1 or 2 bytes is swapped as part of its word.
static inline bool fut_swap_part(FUT_GLOBAL char *address, uint32_t mask, uint32_t expected, uint32_t value) {
  uint32_t offset = (uint32_t)((size_t)address & 3), shift = 8 * offset;
  FUT_GLOBAL uint32_t *word = (FUT_GLOBAL uint32_t *)(address - offset);
  uint32_t others = FUT_LOAD32(word) & ~(mask << shift), old = others | expected << shift;
  return FUT_SWAP32(word, old, others | value << shift) == old;
}

#define FUT_ADD_BY_SWAPS(space, word, swap, to_bits, of_bits) \
  for (word old = *(volatile space word *)address, seen;; old = seen) { \
    word sum = to_bits(of_bits(old) + value); \
    if (sum == old || (seen = swap((space word *)address, old, sum)) == old) return; \
  }

// NVIDIA's compiler takes a loop of swaps for a lock, and lets the threads of a warp drift apart for good after it.
#if FUT_HAS_FLOAT_ATOMICS
#define FUT_ADD_FLOAT(space, word, swap, to_bits, of_bits) atomicAdd(address, value);
#else
#define FUT_ADD_FLOAT FUT_ADD_BY_SWAPS
#endif

static inline void fut_add_f32(FUT_GLOBAL float *address, float value) {
  // On global memory, the instruction takes a subnormal for zero.
  if (FUT_HAS_FLOAT_ATOMICS && (fut_bits_of_f32(value) & 0x7fffffff) >= fut_bits_of_f32(0x1p-100f)) {
    FUT_ADD_FLOAT(FUT_GLOBAL, uint32_t, FUT_SWAP32, fut_bits_of_f32, fut_f32_of_bits)
  } else {
    FUT_ADD_BY_SWAPS(FUT_GLOBAL, uint32_t, FUT_SWAP32, fut_bits_of_f32, fut_f32_of_bits)
  }
}

static inline void fut_add_f64(FUT_GLOBAL double *address, double value) {
  FUT_ADD_FLOAT(FUT_GLOBAL, uint64_t, FUT_SWAP64, fut_bits_of_f64, fut_f64_of_bits)
}

static inline void fut_add_shared_f32(FUT_LOCAL float *address, float value) {
  FUT_ADD_FLOAT(FUT_LOCAL, uint32_t, FUT_SHARED_SWAP32, fut_bits_of_f32, fut_f32_of_bits)
}

static inline void fut_add_shared_f64(FUT_LOCAL double *address, double value) {
  FUT_ADD_FLOAT(FUT_LOCAL, uint64_t, FUT_SHARED_SWAP64, fut_bits_of_f64, fut_f64_of_bits)
}

static inline FUT_GLOBAL uint32_t *fut_lock_of(struct fut_thread *ctx, int64_t position) {
  return (FUT_GLOBAL uint32_t *)(ctx->control + 8 * FUT_RECORD_CELLS) + (position & (FUT_LOCKS - 1));
}

static inline bool fut_try_lock(struct fut_thread *ctx, int64_t position) {
  if (FUT_SWAP32(fut_lock_of(ctx, position), 0u, 1u) != 0) return false;
  FUT_FENCE;
  return true;
}

static inline void fut_unlock(struct fut_thread *ctx, int64_t position) {
  FUT_FENCE;
  FUT_SWAP32(fut_lock_of(ctx, position), 1u, 0u);
}
