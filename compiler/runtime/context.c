// The status of a function of the API that was given a bad shape, index or variant.
#define FUT_MISUSE 1
#define FUT_MAX_EVENTS 4096
#define FUT_MAX_SPARES 16
#define FUT_SMALL_SPARES 64

// Room for any one value that compiled code takes or gives.
union fut_cell {
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
  uint16_t f16;
  float f32;
  double f64;
  bool boolean;
  void *address;
  int *block;
};

// A block is known by the address of its reference count. NULL stands for memory that is not the context's, such as
// static data or a caller's buffer, which is never written or freed.
struct fut_block {
  int count;
  // How far it is from the start of its allocation, so that its elements are aligned.
  int padding;
  size_t bytes;
};
#define FUT_BLOCK_HEADER 16

// A block of zeros, and the smaller one that it replaced.
struct fut_zeros {
  struct fut_zeros *earlier;
  struct fut_block block;
};

// What the runtime knows of a program.
struct fut_program {
  int tunable_count, global_cells;
  const char *const *tunable_names;
  // One computes the globals, and the other releases them even if that failed.
  int (*start)(struct futhark_context *, const struct fut_program *);
  void (*stop)(struct futhark_context *, const struct fut_program *);
};

struct fut_tuning {
  bool is_set;
  int64_t value;
};

struct futhark_context_config {
  const struct fut_program *program;
  pthread_mutex_t mutex;
  // Its creator and its contexts, which may let go of it in any order.
  int users;
  bool debugging, profiling, logging;
  int threads;
  FUT_ON_GPU(struct fut_device_options device;, )
  struct fut_tuning tuning[];
};

// A call of an entry point, or all runs of a loop. Its name is a JSON string, and its times are in nanoseconds.
struct fut_event {
  const char *name;
  bool is_loop;
  int64_t start, duration, count;
};

// Each thread of the pool has one of these too, for its own memory, stack and failure.
struct futhark_context {
  pthread_mutex_t mutex;
  struct futhark_context_config *cfg;
  // The one that the user made.
  struct futhark_context *root;
  struct fut_pool *pool;
  // These are set with `pool`, so that a program with no shared loop has none of their code.
  void (*weigh_pool)(struct futhark_context *), (*stop_pool)(struct futhark_context *);
  // Which of how many threads this is, and inside how many shared loops it is running.
  int thread, threads, sharing_depth;
  // The best of the targets that the machine has, plus 1; or 0 before that is known.
  int instruction_set;
  bool has_started, is_profiling_paused;
  // Whether the next loop is timed. Those inside it are not.
  bool times_loops;
  // Those of the last failure.
  int status;
  char *error;
  FILE *log;
  size_t bytes, peak_bytes;
  // The most that the threads of a pool have held, as last counted.
  size_t pool_peak_bytes;
  // Large blocks that are kept for reuse, oldest first. They are freed before they would raise the peak.
  struct fut_block *spares[FUT_MAX_SPARES];
  int spare_count;
  size_t spare_bytes;
  // A few small blocks too, so that a loop's temporary arrays cost no allocation. Each is where its size hashes to.
  struct fut_block *small_spares[FUT_SMALL_SPARES];
  struct fut_zeros *zeros;
  // How low the stack of the running call may reach, or 0 before that is needed.
  uintptr_t stack_floor;
  // Handles that the next entry point consumes along with its arguments, which were built from them.
  struct fut_value *forfeits;
  struct fut_event *events;
  int event_count;
  FUT_ON_GPU(struct fut_device *device;, )
  // They follow the root.
  union fut_cell *globals;
};

static void fut_free_block(struct fut_block *block) {
  if (block) free((char *)block - block->padding);
}

static FUT_PLAIN struct fut_block *fut_take_spare(struct futhark_context *ctx, int at) {
  struct fut_block *block = ctx->spares[at];
  memmove(&ctx->spares[at], &ctx->spares[at + 1], (size_t)(--ctx->spare_count - at) * sizeof block);
  // A stale pointer would hide a leak from the tools that look for them.
  ctx->spares[ctx->spare_count] = NULL;
  ctx->spare_bytes -= block->bytes;
  return block;
}

static FUT_PLAIN void fut_trim_spares(struct futhark_context *ctx, size_t most_bytes) {
  while (ctx->spare_bytes > most_bytes) fut_free_block(fut_take_spare(ctx, 0));
}

static FUT_COLD FUT_MAYBE_UNUSED void fut_free_spares(struct futhark_context *ctx) {
  fut_trim_spares(ctx, 0);
  for (int at = 0; at < FUT_SMALL_SPARES; at++) fut_free_block(ctx->small_spares[at]);
  memset(ctx->small_spares, 0, sizeof ctx->small_spares);
}

// Frees all that a context keeps for later, as it ends.
static FUT_COLD FUT_MAYBE_UNUSED void fut_free_kept(struct futhark_context *ctx) {
  fut_free_spares(ctx);
  while (ctx->zeros) {
    struct fut_zeros *zeros = ctx->zeros;
    ctx->zeros = zeros->earlier;
    free(zeros);
  }
}

// Records a failure, and returns its status.
static FUT_COLD int fut_fail(struct futhark_context *ctx, int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  free(ctx->error);
  ctx->error = length < 0 ? NULL : malloc((size_t)length + 1);
  if (ctx->error) {
    va_start(arguments, format);
    vsnprintf(ctx->error, (size_t)length + 1, format, arguments);
    va_end(arguments);
  }
  return ctx->status = status;
}

// Records that a user's function has failed, whether or not it said why.
static FUT_COLD void fut_fail_foreign(struct futhark_context *ctx, const char *origin, int status, const char *why) {
  if (why) fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "%s: %s", origin, why);
  else fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "%s, with status %d", origin, status);
}

// Unlocks the context, and passes a status on.
static inline int fut_leave(struct futhark_context *ctx, int status) {
  FUT_ON_GPU(status = fut_end_glimpses(ctx, status);, )
  pthread_mutex_unlock(&ctx->mutex);
  return status;
}

// The status of compiled code that returned `has_failed`, once none of its kernels can fail any more.
static inline int fut_settle(struct futhark_context *ctx, bool has_failed) {
  return FUT_ON_GPU(fut_collect_failure(ctx), false) || has_failed ? ctx->status : 0;
}

static inline int64_t fut_tunable(struct futhark_context *ctx, int64_t number, int64_t otherwise) {
  return ctx->cfg->tuning[number].is_set ? ctx->cfg->tuning[number].value : otherwise;
}

static inline union fut_cell *fut_globals(struct futhark_context *ctx) {
  return ctx->globals;
}

static inline int *fut_unshared(struct futhark_context *ctx, int *block) {
  return ctx->sharing_depth > 0 ? NULL : block;
}

static inline union fut_cell *fut_cells_from(union fut_cell *cells, int64_t first) {
  return cells + first;
}

static FUT_COLD struct futhark_context_config *fut_new_config(const struct fut_program *program) {
  struct futhark_context_config *cfg = calloc(1, sizeof *cfg + (size_t)program->tunable_count * sizeof *cfg->tuning);
  if (!cfg) return NULL;
  cfg->program = program;
  pthread_mutex_init(&cfg->mutex, NULL);
  cfg->users = 1;
  return cfg;
}

FUT_COLD void futhark_context_config_free(struct futhark_context_config *cfg) {
  if (!cfg) return;
  pthread_mutex_lock(&cfg->mutex);
  int users = --cfg->users;
  pthread_mutex_unlock(&cfg->mutex);
  if (users > 0) return;
  FUT_ON_GPU(fut_free_options(&cfg->device);, )
  pthread_mutex_destroy(&cfg->mutex);
  free(cfg);
}

FUT_COLD void futhark_context_config_set_debugging(struct futhark_context_config *cfg, int flag) {
  cfg->debugging = flag;
}

FUT_COLD void futhark_context_config_set_profiling(struct futhark_context_config *cfg, int flag) {
  cfg->profiling = flag;
}

FUT_COLD void futhark_context_config_set_logging(struct futhark_context_config *cfg, int flag) {
  cfg->logging = flag;
}

// Only a GPU's kernels are compiled at run time.
FUT_COLD void futhark_context_config_set_cache_file(struct futhark_context_config *cfg, const char *path) {
  FUT_ON_GPU(fut_keep_option(&cfg->device, &cfg->device.cache_file, path), ((void)cfg, (void)path));
}

FUT_COLD int futhark_context_config_set_tuning_param(struct futhark_context_config *cfg, const char *name,
                                                     size_t value) {
  for (int i = 0; name && i < cfg->program->tunable_count; i++) {
    if (strcmp(name, cfg->program->tunable_names[i]) != 0) continue;
    cfg->tuning[i].is_set = true;
    cfg->tuning[i].value = (int64_t)value;
    return 0;
  }
  return FUT_ON_GPU(name && fut_tune_device(&cfg->device, name, (int64_t)value) ? 0 : FUT_MISUSE, FUT_MISUSE);
}

static FUT_COLD void fut_start_context(struct futhark_context *ctx) {
  FUT_ON_GPU(if (fut_open_device(ctx)) return;, )
  ctx->has_started = fut_settle(ctx, ctx->cfg->program->start(ctx, ctx->cfg->program)) == 0;
}

FUT_COLD struct futhark_context *futhark_context_new(struct futhark_context_config *cfg) {
  if (!cfg) return NULL;
  struct futhark_context *ctx = calloc(1, sizeof *ctx + (size_t)cfg->program->global_cells * sizeof *ctx->globals);
  if (!ctx) return NULL;
  pthread_mutex_lock(&cfg->mutex);
  cfg->users++;
  pthread_mutex_unlock(&cfg->mutex);
  pthread_mutex_init(&ctx->mutex, NULL);
  ctx->cfg = cfg;
  ctx->root = ctx;
  ctx->globals = (void *)(ctx + 1);
  ctx->log = stderr;
  ctx->times_loops = cfg->profiling || cfg->debugging;
  uint32_t mode = fut_swap_float_mode(FUT_STANDARD_MODE);
  fut_start_context(ctx);
  fut_swap_float_mode(mode);
  return ctx;
}

FUT_COLD void futhark_context_free(struct futhark_context *ctx) {
  if (!ctx) return;
  ctx->cfg->program->stop(ctx, ctx->cfg->program);
  if (ctx->pool) ctx->stop_pool(ctx);
  FUT_ON_GPU(fut_close_device(ctx), fut_free_kept(ctx));
  futhark_context_config_free(ctx->cfg);
  pthread_mutex_destroy(&ctx->mutex);
  free(ctx->events);
  free(ctx->error);
  free(ctx);
}

int futhark_context_sync(struct futhark_context *ctx) {
  return FUT_ON_GPU((pthread_mutex_lock(&ctx->mutex), fut_leave(ctx, fut_wait(ctx))), ((void)ctx, 0));
}

FUT_COLD char *futhark_context_get_error(struct futhark_context *ctx) {
  pthread_mutex_lock(&ctx->mutex);
  char *error = ctx->error;
  ctx->error = NULL;
  pthread_mutex_unlock(&ctx->mutex);
  return error;
}

FUT_COLD void futhark_context_set_logging_file(struct futhark_context *ctx, FILE *file) {
  pthread_mutex_lock(&ctx->mutex);
  ctx->log = file ? file : stderr;
  pthread_mutex_unlock(&ctx->mutex);
}

FUT_COLD int futhark_context_clear_caches(struct futhark_context *ctx) {
  pthread_mutex_lock(&ctx->mutex);
  if (ctx->pool) ctx->stop_pool(ctx);
  FUT_ON_GPU(fut_free_spare_buffers(ctx), fut_free_spares(ctx));
  pthread_mutex_unlock(&ctx->mutex);
  return 0;
}
