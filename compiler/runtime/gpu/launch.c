// The host waits after so many launches, so that the queue stays short and a failure is noticed.
#define FUT_MOST_QUEUED 4096
#define FUT_LEAST_THREADS 32
#define FUT_MOST_GROUPS ((int64_t)1 << 20)
// What a thread that makes arrays gets at first, and the most for all threads unless one alone needs more.
#define FUT_FIRST_ARENA 512
#define FUT_MOST_HEAP ((int64_t)1 << 30)
// A chunk of a fold has at least so many elements for each thread.
#define FUT_CHUNK_ROUNDS 8

// Into how many chunks to cut each of some segments, so that their groups fill the device.
static inline int64_t fut_split_segments(struct futhark_context *ctx, int64_t segments, int64_t length) {
  int64_t most = length / (ctx->device->group_size * FUT_CHUNK_ROUNDS);
  return fut_max(1, fut_min(most, ctx->device->groups / fut_max(segments, 1)));
}

static inline int64_t fut_threshold(struct futhark_context *ctx, int64_t otherwise) {
  return ctx->cfg->device.has_threshold ? ctx->cfg->device.threshold : otherwise;
}

static inline void *fut_table(struct futhark_context *ctx, int64_t offset) {
  return (void *)((uintptr_t)ctx->device->tables + (uintptr_t)offset);
}

// The arguments that every kernel has come first: the control buffer, the launch's number, the heap and an arena's size.
enum { FUT_FIXED_ARGUMENTS = 4 };

struct fut_launch {
  const struct fut_kernel *kernel;
  struct fut_kernel_state *state;
  struct fut_argument *arguments;
  int count;
  int64_t groups, threads;
};

static int fut_enqueue(struct futhark_context *ctx, struct fut_launch *it) {
  struct fut_device *device = ctx->device;
  if (++device->launches == 0) device->launches = 1;
  it->arguments[1].cell = device->launches;
  if (ctx->cfg->debugging) {
    fprintf(ctx->log, "launching %s, as %lld groups of %lld threads\n", it->kernel->name, (long long)it->groups,
            (long long)it->threads);
  }
  if (fut_driver_launch(ctx, it->state->handle, it->arguments, it->count, it->groups, it->threads)) return ctx->status;
  device->may_have_failed |= it->kernel->may_fail;
  return 0;
}

// Runs a kernel once, on as many threads as there is memory for.
static int fut_run_on_heap(struct futhark_context *ctx, struct fut_launch it) {
  struct fut_device *device = ctx->device;
  int64_t arena = it.state->arena_bytes, most = fut_max(1, fut_min(FUT_MOST_HEAP, device->facts.bytes / 16) / arena);
  while (it.threads > most) it.threads /= 2;
  bool is_limited = most / it.threads < fut_min(it.groups, device->groups);
  it.groups = fut_min(fut_min(it.groups, device->groups), most / it.threads);
  const char *place = "the arrays inside a kernel";
  int *heap = NULL;
  while (it.groups * it.threads > 1 && !(heap = fut_try_to_allocate(ctx, it.groups * it.threads * arena, place))) {
    if (it.groups > 1) it.groups /= 2;
    else it.threads /= 2;
  }
  if (!heap && !(heap = fut_allocate(ctx, 1, arena, place))) {
    it.state->arena_bytes = FUT_FIRST_ARENA;
    return ctx->status;
  }
  it.arguments[2].buffer = ((struct fut_buffer *)heap)->handle;
  it.arguments[3].cell = (uint64_t)arena;
  device->wanted_arena_bytes = 0;
  int status = fut_enqueue(ctx, &it) ? ctx->status : fut_collect_failure(ctx);
  fut_release(ctx, &heap);
  // After one large call, later ones get their threads back.
  int64_t wanted = fut_min(device->wanted_arena_bytes, INT64_MAX / 4);
  int64_t next = wanted ? fut_max(2 * arena, wanted + wanted / 2) : is_limited ? arena - arena / 8 : arena;
  it.state->arena_bytes = fut_max(FUT_FIRST_ARENA, next / 16 * 16);
  return status;
}

// A kernel that makes arrays runs again, from copies of what it updates, until each thread has had room for them.
static FUT_OUT_OF_LINE int fut_run_with_arenas(struct futhark_context *ctx, struct fut_launch it,
                                               const union fut_cell *cells) {
  const char *parameters = it.kernel->parameters;
  int count = it.count - FUT_FIXED_ARGUMENTS, status = 0;
  int *copies[count + 1];
  for (int at = 0; at < count; at++) copies[at] = NULL;
  for (bool is_first = true; !status && (is_first || ctx->device->wanted_arena_bytes); is_first = false) {
    for (int at = 0; !status && at < count; at++) {
      struct fut_buffer *buffer = parameters[at] == 'u' ? fut_buffer_at(ctx, cells[at].address) : NULL;
      if (!buffer) continue;
      size_t bytes = buffer->block.bytes;
      if (is_first && !(copies[at] = fut_allocate(ctx, (int64_t)bytes, 1, "a kernel"))) status = ctx->status;
      if (status) break;
      void *copy = ((struct fut_buffer *)copies[at])->handle;
      status = fut_driver_copy(ctx, is_first ? copy : buffer->handle, 0, is_first ? buffer->handle : copy, 0, bytes);
    }
    if (!status) status = fut_run_on_heap(ctx, it);
  }
  fut_release_all(ctx, copies, count);
  return status;
}

// What works on an item, and what a launch's `amount` then is: how many items a thread takes if there are plenty, how
// many threads a group has work for, or how many it must have.
enum fut_worker { FUT_BY_THREAD, FUT_BY_GROUP, FUT_BY_FULL_GROUP };

// A kernel goes on to the items that are left over, so any number of groups will do.
static void fut_choose_grid(struct futhark_context *ctx, struct fut_launch *it, int64_t items, enum fut_worker worker,
                            int64_t amount) {
  struct fut_device *device = ctx->device;
  it->threads = worker == FUT_BY_FULL_GROUP ? amount : device->group_size;
  while (worker != FUT_BY_FULL_GROUP && it->threads > it->state->most_threads) it->threads /= 2;
  while (worker == FUT_BY_GROUP && it->threads / 2 >= fut_max(amount, FUT_LEAST_THREADS)) it->threads /= 2;
  it->groups = items;
  if (worker == FUT_BY_THREAD) {
    while (it->kernel->allocates && it->threads / 2 >= items) it->threads /= 2;
    int64_t most = (items - 1) / it->threads + 1;
    it->groups = fut_max((most - 1) / amount + 1, fut_min(most, device->groups));
  }
  it->groups = fut_min(it->groups, ctx->cfg->device.groups > 0 ? device->groups : FUT_MOST_GROUPS);
  // A lock then keeps out only the threads of its own group.
  if (it->kernel->takes_locks && !device->facts.is_coherent) it->groups = 1;
}

static FUT_OUT_OF_LINE int fut_launch(struct futhark_context *ctx, int number, int64_t items, enum fut_worker worker,
                                      int64_t amount, const union fut_cell *cells) {
  struct fut_device *device = ctx->device;
  const struct fut_kernel *kernel = &device->program->kernels[number];
  struct fut_kernel_state *state = &device->kernels[number];
  if (items <= 0) return 0;
  if (!state->handle && fut_driver_find(ctx, kernel->name, &state->handle, &state->most_threads)) return ctx->status;
  int count = (int)strlen(kernel->parameters);
  struct fut_argument arguments[FUT_FIXED_ARGUMENTS + count];
  memset(arguments, 0, sizeof arguments);
  arguments[0].is_address = arguments[2].is_address = true;
  arguments[0].buffer = device->control;
  for (int at = 0; at < count; at++) {
    struct fut_argument *argument = &arguments[FUT_FIXED_ARGUMENTS + at];
    argument->is_address = kernel->parameters[at] != 's';
    struct fut_buffer *buffer = argument->is_address ? fut_buffer_at(ctx, cells[at].address) : NULL;
    if (!argument->is_address) argument->cell = cells[at].u64;
    if (!buffer) continue;
    if (fut_hand_to_device(ctx, buffer, kernel->parameters[at] != 'r')) return ctx->status;
    argument->buffer = buffer->handle;
    argument->cell = fut_offset(cells[at].address);
  }
  struct fut_launch launch = {kernel, state, arguments, FUT_FIXED_ARGUMENTS + count, 0, 0};
  fut_choose_grid(ctx, &launch, items, worker, amount);
  if (kernel->allocates) return fut_run_with_arenas(ctx, launch, cells);
  if (fut_enqueue(ctx, &launch)) return ctx->status;
  return ctx->cfg->debugging || device->launches % FUT_MOST_QUEUED == 0 ? fut_wait(ctx) : 0;
}
