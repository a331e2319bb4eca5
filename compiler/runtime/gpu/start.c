// The program has this.
static const struct fut_device_program *fut_device_program(void);

// How many groups keep one of the device's processors busy.
#define FUT_GROUPS_PER_PROCESSOR 8

static FUT_COLD char *fut_kernel_source(void) {
  const char *const *lines = fut_device_program()->source_lines;
  size_t length = 0;
  for (int at = 0; lines[at]; at++) length += strlen(lines[at]) + 1;
  char *source = calloc(1, length + 1), *end = source;
  for (int at = 0; source && lines[at]; at++) end += sprintf(end, "%s\n", lines[at]);
  return source;
}

// FNV-1a.
static FUT_COLD uint64_t fut_hash(uint64_t hash, const char *bytes, size_t count) {
  for (size_t at = 0; at < count; at++) hash = (hash ^ (unsigned char)bytes[at]) * 0x100000001b3;
  return hash;
}

// Stands for all that decides a compiled program.
static FUT_COLD uint64_t fut_cache_key(struct futhark_context *ctx, const char *source) {
  const struct fut_device_options *options = &ctx->cfg->device;
  const char *texts[] = {source, ctx->device->facts.name, ctx->device->facts.identity};
  uint64_t key = 0xcbf29ce484222325;
  for (int at = 0; at < 3 + options->build_option_count; at++) {
    const char *text = at < 3 ? texts[at] : options->build_options[at - 3];
    key = fut_hash(key, text, strlen(text) + 1);
  }
  return key;
}

// A cache file is the size of a binary, a hash of the key and the binary, and then the binary.
static FUT_COLD bool fut_load_cached(struct futhark_context *ctx, const char *path, uint64_t key) {
  FILE *file = fopen(path, "rb");
  if (!file) return false;
  uint64_t head[2];
  char *binary = fread(head, sizeof head, 1, file) == 1 && head[0] >> 31 == 0 ? calloc(1, head[0] + 1) : NULL;
  bool is_loaded = binary && fread(binary, 1, head[0], file) == head[0] && fut_hash(key, binary, head[0]) == head[1] &&
                   fut_driver_load(ctx, binary, head[0]);
  free(binary);
  fclose(file);
  return is_loaded;
}

// Others may be reading or writing it, so it is replaced whole. A cache that can't be written is no failure.
static FUT_COLD void fut_write_cache(const char *path, uint64_t key, const char *binary, size_t size) {
  uint64_t head[2] = {size, fut_hash(key, binary, size)};
  char *draft = malloc(strlen(path) + 64);
  if (!draft) return;
  sprintf(draft, "%s.%ld.%lld", path, (long)getpid(), (long long)fut_nanoseconds());
  FILE *file = fopen(draft, "wbx");
  if (file) {
    bool is_whole = fwrite(head, sizeof head, 1, file) == 1 && fwrite(binary, 1, size, file) == size;
    if (fclose(file) != 0 || !is_whole || rename(draft, path) != 0) remove(draft);
  }
  free(draft);
}

static FUT_COLD int fut_prepare_kernels(struct futhark_context *ctx) {
  const struct fut_device_options *options = &ctx->cfg->device;
  char *own = options->program ? NULL : fut_kernel_source(), *source = own ? own : options->program, *binary = NULL;
  if (!source) return fut_fail_on_host(ctx);
  uint64_t key = fut_cache_key(ctx, source);
  size_t size = 0;
  bool is_cached = options->cache_file && fut_load_cached(ctx, options->cache_file, key);
  int status = is_cached ? 0 : fut_driver_compile(ctx, source, options->cache_file ? &binary : NULL, &size);
  if (binary) fut_write_cache(options->cache_file, key, binary, size);
  if (ctx->cfg->logging && !status) fputs(is_cached ? "found the kernels in the cache\n" : "compiled kernels\n", ctx->log);
  free(binary);
  free(own);
  return status;
}

static FUT_COLD int fut_prepare_control(struct futhark_context *ctx) {
  static const unsigned char zeros[FUT_TABLES_OFFSET];
  struct fut_device *device = ctx->device;
  const struct fut_device_program *program = device->program;
  int *block = fut_allocate(ctx, (int64_t)(sizeof zeros + program->table_bytes), 1, "the start of a context");
  if (!block) return ctx->status;
  struct fut_buffer *buffer = (struct fut_buffer *)block;
  ctx->bytes = ctx->peak_bytes = 0;
  buffer->is_blank = false;
  device->control = buffer->handle;
  device->tables = (char *)((uintptr_t)fut_elements(block) + sizeof zeros);
  if (fut_driver_write(ctx, buffer->handle, 0, zeros, sizeof zeros)) return ctx->status;
  return program->table_bytes ? fut_driver_write(ctx, buffer->handle, sizeof zeros, program->tables, program->table_bytes) : 0;
}

static FUT_COLD void fut_close_device(struct futhark_context *ctx) {
  struct fut_device *device = ctx->device;
  if (!device) return;
  fut_driver_finish(ctx);
  for (uint32_t slot = 0; slot < device->slot_count; slot++) {
    if (device->buffers[slot]) fut_free_buffer(ctx, device->buffers[slot]);
  }
  for (int at = 0; device->kernels && at < device->program->kernel_count; at++) {
    if (device->kernels[at].handle) fut_driver_forget(ctx, device->kernels[at].handle);
  }
  fut_driver_close(ctx);
  free(device->buffers);
  free(device->vacant);
  free(device->kernels);
  free(device);
  ctx->device = NULL;
}

static FUT_COLD int fut_start_device(struct futhark_context *ctx, struct fut_device *device) {
  const struct fut_device_options *options = &ctx->cfg->device;
  const struct fut_device_program *program = device->program = fut_device_program();
  device->kernels = calloc((size_t)program->kernel_count + 1, sizeof *device->kernels);
  if (!device->kernels || options->is_incomplete) return fut_fail_on_host(ctx);
  for (int at = 0; at < program->kernel_count; at++) device->kernels[at].arena_bytes = FUT_FIRST_ARENA;
  if (fut_driver_open(ctx, program->needs, &device->facts)) return ctx->status;
  if (ctx->cfg->logging) fprintf(ctx->log, "using the device %s\n", device->facts.name);
  device->group_size = FUT_MOST_THREADS;
  while (options->group_size > 0 && device->group_size > options->group_size) device->group_size /= 2;
  device->groups = options->groups > 0 ? options->groups : fut_max(1, device->facts.processors) * FUT_GROUPS_PER_PROCESSOR;
  device->groups = fut_min(device->groups, FUT_MOST_GROUPS);
  if (program->kernel_count > 0 && fut_prepare_kernels(ctx)) return ctx->status;
  return fut_prepare_control(ctx);
}

static FUT_COLD int fut_open_device(struct futhark_context *ctx) {
  if (!(ctx->device = calloc(1, sizeof *ctx->device))) return fut_fail_on_host(ctx);
  int status = fut_start_device(ctx, ctx->device);
  if (status) fut_close_device(ctx);
  return status;
}

FUT_COLD void futhark_context_config_set_device(struct futhark_context_config *cfg, const char *name) {
  fut_keep_option(&cfg->device, &cfg->device.device, name);
}

FUT_COLD void futhark_context_config_set_default_thread_block_size(struct futhark_context_config *cfg, int threads) {
  cfg->device.group_size = threads;
}

FUT_COLD void futhark_context_config_set_default_group_size(struct futhark_context_config *cfg, int threads) {
  cfg->device.group_size = threads;
}

FUT_COLD void futhark_context_config_set_default_grid_size(struct futhark_context_config *cfg, int groups) {
  cfg->device.groups = groups;
}

FUT_COLD void futhark_context_config_set_default_num_groups(struct futhark_context_config *cfg, int groups) {
  cfg->device.groups = groups;
}

FUT_COLD void futhark_context_config_set_default_threshold(struct futhark_context_config *cfg, int threshold) {
  fut_tune_device(&cfg->device, "default_threshold", threshold);
}

FUT_COLD const char *futhark_context_config_get_program(struct futhark_context_config *cfg) {
  return cfg->device.program ? cfg->device.program : (cfg->device.program = fut_kernel_source());
}

FUT_COLD void futhark_context_config_set_program(struct futhark_context_config *cfg, const char *program) {
  fut_keep_option(&cfg->device, &cfg->device.program, program);
}
