// The host never looks through an array's address. That has its top bit set, and then a buffer's slot and an offset.
#define FUT_OFFSET_BITS 40
#define FUT_MOST_SLOTS ((uint32_t)1 << 23)
#define FUT_PAGE_BYTES ((size_t)1 << 14)

// A block on the device.
struct fut_buffer {
  struct fut_block block;
  void *handle;
  uint32_t slot;
  // Whether it is the caller's, and so never written or freed.
  bool is_foreign;
  // Whether the caller has its handle, and may write it between calls.
  bool is_exposed, is_glimpsed;
  struct fut_buffer *next_glimpsed;
  // Set once another library has had it, whose queued work may outlast every reference. It waits for that work.
  bool (*await_borrowers)(struct futhark_context *);
  // Whether the device has yet to write it, so that there is nothing to fetch.
  bool is_blank;
  // The host's copy, and the state of each of its pages. Only those from `first_page` to below `end_page` are there.
  unsigned char *mirror, *pages;
  size_t first_page, end_page;
  bool has_dirty_pages;
  // How many writes of the host's have passed the mirror by since a kernel wrote.
  int direct_writes;
};

static inline bool fut_is_on_device(const void *address) {
  return (uintptr_t)address >> 63;
}

static inline size_t fut_offset(const void *address) {
  return (uintptr_t)address & (((uintptr_t)1 << FUT_OFFSET_BITS) - 1);
}

// An empty array may have any address, and so no buffer.
static inline struct fut_buffer *fut_buffer_at(struct futhark_context *ctx, const void *address) {
  uintptr_t slot = ((uintptr_t)address >> FUT_OFFSET_BITS) - FUT_MOST_SLOTS;
  return slot < ctx->device->slot_count ? ctx->device->buffers[slot] : NULL;
}

static inline void *fut_elements(int *block) {
  return (void *)((uintptr_t)(FUT_MOST_SLOTS + ((struct fut_buffer *)block)->slot) << FUT_OFFSET_BITS);
}

static inline FUT_MAYBE_UNUSED bool fut_is_sole(const int *block) {
  const struct fut_buffer *buffer = (const void *)block;
  return block && *block == 1 && !buffer->is_foreign && !buffer->await_borrowers;
}

// Whether an entry may give an array as it is. A raw buffer has no offset.
static inline bool fut_can_hand_out(int *block, const void *elements) {
  return block && !((struct fut_buffer *)block)->is_foreign && elements == fut_elements(block);
}

// Drops the host's copy.
static void fut_forget(struct fut_buffer *buffer) {
  if (buffer->end_page > 0) memset(buffer->pages + buffer->first_page, 0, buffer->end_page - buffer->first_page);
  buffer->first_page = buffer->end_page = 0;
  buffer->has_dirty_pages = false;
}

// Gives a buffer with no memory yet, or NULL.
static FUT_PLAIN struct fut_buffer *fut_new_buffer(struct fut_device *device, size_t bytes) {
  if (device->vacant_count == 0 && device->slot_count == device->slot_room) {
    size_t room = device->slot_room ? 2 * (size_t)device->slot_room : 64;
    struct fut_buffer **buffers = room <= FUT_MOST_SLOTS ? realloc(device->buffers, room * sizeof *buffers) : NULL;
    if (!buffers) return NULL;
    device->buffers = buffers;
    uint32_t *vacant = realloc(device->vacant, room * sizeof *vacant);
    if (!vacant) return NULL;
    device->vacant = vacant;
    device->slot_room = (uint32_t)room;
  }
  struct fut_buffer *buffer = calloc(1, sizeof *buffer);
  if (!buffer) return NULL;
  buffer->block.bytes = bytes;
  buffer->slot = device->vacant_count > 0 ? device->vacant[--device->vacant_count] : device->slot_count++;
  return device->buffers[buffer->slot] = buffer;
}

// Says whether a spare buffer is out of other libraries' use. One wait serves them all.
static bool fut_reclaim(struct futhark_context *ctx, struct fut_buffer *buffer) {
  if (!buffer->await_borrowers) return true;
  if (!buffer->await_borrowers(ctx)) return false;
  for (int at = 0; at < ctx->device->spare_count; at++) ctx->device->spares[at]->await_borrowers = NULL;
  return true;
}

static FUT_PLAIN void fut_free_buffer(struct futhark_context *ctx, struct fut_buffer *buffer) {
  struct fut_device *device = ctx->device;
  if (buffer->await_borrowers) buffer->await_borrowers(ctx);
  if (buffer->handle && !buffer->is_foreign) fut_driver_free(ctx, buffer->handle);
  device->buffers[device->vacant[device->vacant_count++] = buffer->slot] = NULL;
  free(buffer->mirror);
  free(buffer);
}

static struct fut_buffer *fut_take_spare_buffer(struct futhark_context *ctx, int at) {
  struct fut_device *device = ctx->device;
  struct fut_buffer *buffer = device->spares[at];
  memmove(&device->spares[at], &device->spares[at + 1], (size_t)(--device->spare_count - at) * sizeof buffer);
  ctx->spare_bytes -= buffer->block.bytes;
  return buffer;
}

static FUT_PLAIN void fut_trim_spare_buffers(struct futhark_context *ctx, size_t most_bytes) {
  while (ctx->spare_bytes > most_bytes) fut_free_buffer(ctx, fut_take_spare_buffer(ctx, 0));
}

static FUT_COLD void fut_free_spare_buffers(struct futhark_context *ctx) {
  fut_trim_spare_buffers(ctx, 0);
}

// The newest spare buffer of about this size, or else a new one. Spares never take the total past twice the peak.
static struct fut_buffer *fut_find_buffer(struct futhark_context *ctx, size_t bytes) {
  struct fut_device *device = ctx->device;
  size_t grain = 256;
  while (grain < bytes / 16) grain *= 2;
  bytes = bytes == 0 ? grain : (bytes + grain - 1) / grain * grain;
  for (int at = device->spare_count; at-- > 0;) {
    size_t room = device->spares[at]->block.bytes;
    bool fits = room >= bytes && room - bytes <= bytes / 8;
    if (fits && fut_reclaim(ctx, device->spares[at])) return fut_take_spare_buffer(ctx, at);
  }
  size_t needed = ctx->bytes + bytes, allowed = 2 * (needed > ctx->peak_bytes ? needed : ctx->peak_bytes);
  // Some drivers allocate only on first use, when it would be too late to make room.
  size_t usable = (size_t)device->facts.bytes / 4 * 3;
  if (allowed > usable) allowed = usable;
  fut_trim_spare_buffers(ctx, allowed > needed ? allowed - needed : 0);
  struct fut_buffer *buffer = fut_new_buffer(device, bytes);
  if (!buffer || (buffer->handle = fut_driver_allocate(ctx, bytes))) return buffer;
  fut_free_spare_buffers(ctx);
  if ((buffer->handle = fut_driver_allocate(ctx, bytes))) return buffer;
  fut_free_buffer(ctx, buffer);
  return NULL;
}

// Gives NULL, with no error, if the device has no room.
static int *fut_try_to_allocate(struct futhark_context *ctx, int64_t bytes, const char *place) {
  struct fut_buffer *buffer = bytes >> (FUT_OFFSET_BITS - 1) ? NULL : fut_find_buffer(ctx, (size_t)bytes);
  if (!buffer) return NULL;
  buffer->block.count = 1;
  buffer->is_blank = true;
  buffer->direct_writes = 0;
  ctx->bytes += buffer->block.bytes;
  if (ctx->bytes > ctx->peak_bytes) ctx->peak_bytes = ctx->bytes;
  if (ctx->cfg->debugging) fprintf(ctx->log, "%s: allocated %zu bytes, of %zu\n", place, buffer->block.bytes, ctx->bytes);
  return &buffer->block.count;
}

static FUT_OUT_OF_LINE int *fut_allocate(struct futhark_context *ctx, int64_t count, int64_t size, const char *place) {
  int64_t bytes = fut_times(count, size);
  if (bytes < 0) {
    fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "%s: out of memory: the size of an array overflows", place);
    return NULL;
  }
  if (!ctx->device) {
    fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "the context failed to start");
    return NULL;
  }
  int *block = fut_try_to_allocate(ctx, bytes, place);
  if (!block) fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "%s: out of memory: can't allocate %lld bytes", place, (long long)bytes);
  return block;
}

// One queue runs all of our work in order, so that never keeps a buffer from being used again at once.
static FUT_OUT_OF_LINE void fut_deallocate(struct futhark_context *ctx, int *count) {
  struct fut_device *device = ctx->device;
  struct fut_buffer *buffer = (void *)count;
  if (buffer->is_glimpsed) {
    struct fut_buffer **place = &device->glimpsed;
    while (*place != buffer) place = &(*place)->next_glimpsed;
    *place = buffer->next_glimpsed;
  }
  buffer->is_exposed = buffer->is_glimpsed = false;
  if (buffer->is_foreign) {
    fut_free_buffer(ctx, buffer);
    return;
  }
  fut_forget(buffer);
  if (buffer->block.bytes > FUT_PAGE_BYTES) {
    free(buffer->mirror);
    buffer->mirror = buffer->pages = NULL;
  }
  ctx->bytes -= buffer->block.bytes;
  if (device->spare_count == FUT_MOST_SPARE_BUFFERS) fut_free_buffer(ctx, fut_take_spare_buffer(ctx, 0));
  device->spares[device->spare_count++] = buffer;
  ctx->spare_bytes += buffer->block.bytes;
}

// Makes an array of the caller's buffer on the device.
static FUT_PLAIN int fut_borrow(struct futhark_context *ctx, int **block, void **elements, const void *memory,
                                int64_t bytes) {
  if (!ctx->device) return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "the context failed to start");
  if (bytes >> FUT_OFFSET_BITS) return fut_fail(ctx, FUT_MISUSE, "the size of an array overflows");
  struct fut_buffer *buffer = fut_new_buffer(ctx->device, (size_t)bytes);
  if (!buffer) return fut_fail_on_host(ctx);
  buffer->block.count = 1;
  buffer->handle = (void *)memory;
  buffer->is_foreign = buffer->is_exposed = true;
  *elements = fut_elements(*block = &buffer->block.count);
  return 0;
}
