// Sequential code runs on the host, and reaches a buffer through a mirror of it. Pages are fetched when they are first
// used, and written back before the device next uses the buffer.
enum { FUT_ABSENT, FUT_CLEAN, FUT_DIRTY };

// A few writes between kernels are cheaper than the wait that fetching a page takes.
#define FUT_MOST_DIRECT_WRITES 4

// Where an element is in its mirror, if its page has got as far as `state`.
static inline void *fut_mirrored(struct futhark_context *ctx, const void *address, int state) {
  struct fut_buffer *buffer = fut_buffer_at(ctx, address);
  size_t offset = fut_offset(address), page = offset / FUT_PAGE_BYTES;
  bool is_there = buffer && page < buffer->end_page && offset < buffer->block.bytes && buffer->pages[page] >= state;
  return is_there ? buffer->mirror + offset : NULL;
}

static size_t fut_end_of_pages(const struct fut_buffer *buffer, size_t end_page) {
  return end_page * FUT_PAGE_BYTES < buffer->block.bytes ? end_page * FUT_PAGE_BYTES : buffer->block.bytes;
}

// Makes a buffer fit for the device to read, and if `is_written` to write.
static int fut_hand_to_device(struct futhark_context *ctx, struct fut_buffer *buffer, bool is_written) {
  for (size_t page = buffer->first_page; buffer->has_dirty_pages && page < buffer->end_page; page++) {
    size_t first = page, start = page * FUT_PAGE_BYTES;
    while (page < buffer->end_page && buffer->pages[page] == FUT_DIRTY) page++;
    if (page == first) continue;
    size_t bytes = fut_end_of_pages(buffer, page) - start;
    if (fut_driver_write(ctx, buffer->handle, start, buffer->mirror + start, bytes)) return ctx->status;
    memset(buffer->pages + first, FUT_CLEAN, page - first);
  }
  buffer->has_dirty_pages = false;
  if (!is_written) return 0;
  fut_forget(buffer);
  buffer->is_blank = false;
  buffer->direct_writes = 0;
  return 0;
}

// Whether the host has a range of at most a page with no need to wait.
static bool fut_is_at_hand(struct futhark_context *ctx, struct fut_buffer *buffer, const void *address, size_t bytes) {
  const void *last = (const void *)((uintptr_t)address + bytes - 1);
  return buffer->is_blank || (fut_mirrored(ctx, address, FUT_CLEAN) && fut_mirrored(ctx, last, FUT_CLEAN));
}

// Brings the pages of a range as far as `state`, and gives where it is in the mirror, or NULL.
static void *fut_fetch(struct futhark_context *ctx, struct fut_buffer *buffer, size_t offset, size_t bytes, int state) {
  if (!buffer->mirror) {
    if (!(buffer->mirror = calloc(1, buffer->block.bytes + buffer->block.bytes / FUT_PAGE_BYTES + 1))) {
      fut_fail_on_host(ctx);
      return NULL;
    }
    buffer->pages = buffer->mirror + buffer->block.bytes;
  }
  if (buffer->is_exposed && !buffer->is_glimpsed) {
    buffer->is_glimpsed = true;
    buffer->next_glimpsed = ctx->device->glimpsed;
    ctx->device->glimpsed = buffer;
  }
  for (size_t page = offset / FUT_PAGE_BYTES; page * FUT_PAGE_BYTES < offset + bytes; page++) {
    size_t start = page * FUT_PAGE_BYTES, length = fut_end_of_pages(buffer, page + 1) - start;
    if (buffer->pages[page] == FUT_ABSENT && !buffer->is_blank &&
        (fut_driver_read(ctx, buffer->mirror + start, buffer->handle, start, length) || fut_collect_failure(ctx))) {
      return NULL;
    }
    if (buffer->pages[page] < state) buffer->pages[page] = (unsigned char)state;
    if (buffer->end_page == 0 || page < buffer->first_page) buffer->first_page = page;
    if (page >= buffer->end_page) buffer->end_page = page + 1;
    buffer->has_dirty_pages |= state == FUT_DIRTY;
  }
  return buffer->mirror + offset;
}

static int fut_download(struct futhark_context *ctx, void *to, struct fut_buffer *from, size_t offset, size_t bytes) {
  if (bytes > FUT_PAGE_BYTES) {
    bool has_failed = fut_hand_to_device(ctx, from, false) || fut_driver_read(ctx, to, from->handle, offset, bytes);
    return has_failed ? ctx->status : fut_collect_failure(ctx);
  }
  const void *elements = fut_fetch(ctx, from, offset, bytes, FUT_CLEAN);
  if (!elements) return ctx->status;
  memcpy(to, elements, bytes);
  return 0;
}

static int fut_upload(struct futhark_context *ctx, struct fut_buffer *to, void *address, const void *from, size_t bytes) {
  int writes = to->direct_writes;
  if (bytes > FUT_PAGE_BYTES || (writes < FUT_MOST_DIRECT_WRITES && !fut_is_at_hand(ctx, to, address, bytes))) {
    if (fut_hand_to_device(ctx, to, true)) return ctx->status;
    to->direct_writes = writes + (bytes <= FUT_PAGE_BYTES);
    return fut_driver_write(ctx, to->handle, fut_offset(address), from, bytes);
  }
  void *elements = fut_fetch(ctx, to, fut_offset(address), bytes, FUT_DIRTY);
  if (!elements) return ctx->status;
  memmove(elements, from, bytes);
  return 0;
}

// The buffer that holds a range. Only code that is marked unsafe can ask for one that none does.
static struct fut_buffer *fut_buffer_around(struct futhark_context *ctx, const void *address, size_t bytes) {
  struct fut_buffer *buffer = fut_buffer_at(ctx, address);
  if (buffer && bytes <= buffer->block.bytes && fut_offset(address) <= buffer->block.bytes - bytes) return buffer;
  fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "unchecked code has gone outside an array");
  return NULL;
}

// Copies between arrays, or between one and the host's memory.
static FUT_OUT_OF_LINE int fut_transfer(struct futhark_context *ctx, void *to, const void *from, int64_t count) {
  struct fut_buffer *target = NULL, *source = NULL;
  size_t bytes = (size_t)count;
  if (count <= 0 || to == from) return 0;
  if (fut_is_on_device(to) && !(target = fut_buffer_around(ctx, to, bytes))) return ctx->status;
  if (fut_is_on_device(from) && !(source = fut_buffer_around(ctx, from, bytes))) return ctx->status;
  if (!target && !source) {
    memmove(to, from, bytes);
    return 0;
  }
  if (!target) return fut_download(ctx, to, source, fut_offset(from), bytes);
  if (!source) return fut_upload(ctx, target, to, from, bytes);
  if (bytes <= FUT_PAGE_BYTES && fut_is_at_hand(ctx, source, from, bytes)) {
    from = fut_fetch(ctx, source, fut_offset(from), bytes, FUT_CLEAN);
    return from ? fut_upload(ctx, target, to, from, bytes) : ctx->status;
  }
  if (fut_hand_to_device(ctx, source, false) || fut_hand_to_device(ctx, target, true)) return ctx->status;
  return fut_driver_copy(ctx, target->handle, fut_offset(to), source->handle, fut_offset(from), bytes);
}

static FUT_OUT_OF_LINE int fut_reach(struct futhark_context *ctx, void *value, void *address, size_t size, bool writes) {
  if (!fut_buffer_around(ctx, address, size)) return ctx->status;
  return writes ? fut_transfer(ctx, address, value, (int64_t)size) : fut_transfer(ctx, value, address, (int64_t)size);
}

static inline int fut_get(struct futhark_context *ctx, void *value, void *address, size_t size) {
  const void *element = fut_mirrored(ctx, address, FUT_CLEAN);
  if (FUT_UNLIKELY(!element)) return fut_reach(ctx, value, address, size, false);
  memcpy(value, element, size);
  return 0;
}

static inline int fut_put(struct futhark_context *ctx, void *value, void *address, size_t size) {
  void *element = fut_mirrored(ctx, address, FUT_DIRTY);
  if (FUT_UNLIKELY(!element)) return fut_reach(ctx, value, address, size, true);
  memcpy(element, value, size);
  return 0;
}

// Gives back all but the start of a block that nothing else refers to, if that is worth a copy.
static int *fut_shrink(struct futhark_context *ctx, int *block, int64_t bytes) {
  size_t room = ((struct fut_block *)block)->bytes;
  if (room <= FUT_PAGE_BYTES || (size_t)bytes > room / 4) return block;
  int *smaller = fut_allocate(ctx, bytes, 1, "filter");
  bool has_moved = smaller && fut_transfer(ctx, fut_elements(smaller), fut_elements(block), bytes) == 0;
  if (smaller) fut_deallocate(ctx, has_moved ? block : smaller);
  if (has_moved) return smaller;
  free(ctx->error);
  ctx->error = NULL;
  return block;
}

// The driver's own handle of an array, which the caller may also write through.
static inline void *fut_expose(struct futhark_context *ctx, const void *elements) {
  pthread_mutex_lock(&ctx->mutex);
  struct fut_buffer *buffer = ctx->device ? fut_buffer_at(ctx, elements) : NULL;
  if (buffer) buffer->is_exposed = true;
  void *handle = buffer && !fut_hand_to_device(ctx, buffer, true) && !fut_wait(ctx) ? buffer->handle : NULL;
  pthread_mutex_unlock(&ctx->mutex);
  return handle;
}

// As a call ends, the host gives up its mirrors of what the caller may write.
static int fut_end_glimpses(struct futhark_context *ctx, int status) {
  for (struct fut_buffer *buffer; ctx->device && (buffer = ctx->device->glimpsed); buffer->is_glimpsed = false) {
    ctx->device->glimpsed = buffer->next_glimpsed;
    if (fut_hand_to_device(ctx, buffer, true)) status = ctx->status;
  }
  return status;
}
