#define FUT_MOST_SPARE_BUFFERS 64

// What the compiler says of a kernel.
struct fut_kernel {
  const char *name;
  // A letter for each parameter: `s` for a scalar, and for an address `r` if it is only read, `w` if it is written, and
  // `u` if it is updated, so that a second run would give another result.
  const char *parameters;
  bool may_fail, allocates, takes_locks;
};

// The program's part for the device.
struct fut_device_program {
  // It ends with NULL.
  const char *const *source_lines;
  const struct fut_kernel *kernels;
  int kernel_count;
  struct fut_device_needs needs;
  const unsigned char *tables;
  size_t table_bytes;
  // Records the failure with this number, given the values that its message shows.
  void (*describe)(struct futhark_context *, int64_t, const union fut_cell *);
};

struct fut_kernel_state {
  void *handle;
  int64_t most_threads;
  // How much memory each thread gets.
  int64_t arena_bytes;
};

struct fut_device {
  struct fut_driver driver;
  struct fut_device_facts facts;
  const struct fut_device_program *program;
  struct fut_kernel_state *kernels;
  // The threads of a group, and how many groups fill the device.
  int64_t group_size, groups;
  // Every buffer, by its slot, and the slots that have none.
  struct fut_buffer **buffers;
  uint32_t *vacant;
  uint32_t slot_count, vacant_count, slot_room;
  // Buffers that are kept for reuse, oldest first.
  struct fut_buffer *spares[FUT_MOST_SPARE_BUFFERS];
  int spare_count;
  // The exposed buffers that the host has mirrored in this call.
  struct fut_buffer *glimpsed;
  // The control buffer, and its address as compiled code has it.
  void *control;
  char *tables;
  uint32_t launches;
  // Whether a kernel that may fail has been launched since the last look.
  bool may_have_failed;
  // After a thread has run out of memory, how much it would have needed.
  int64_t wanted_arena_bytes;
};

// Waits for any kernel that may fail, and takes its failure. A thread that ran out of memory is no failure yet.
static int fut_collect_failure(struct futhark_context *ctx) {
  struct fut_device *device = ctx->device;
  if (FUT_LIKELY(!device->may_have_failed)) return 0;
  union fut_cell record[FUT_RECORD_CELLS], none = {.u64 = 0};
  device->may_have_failed = false;
  if (fut_driver_read(ctx, record, device->control, 0, sizeof record)) return ctx->status;
  if (record[0].u64 == 0) return 0;
  if (fut_driver_write(ctx, device->control, 0, &none, sizeof none)) return ctx->status;
  if (record[1].i64 == FUT_ARENA_IS_FULL) {
    device->wanted_arena_bytes = record[2].i64;
    return 0;
  }
  device->program->describe(ctx, record[1].i64, record + 2);
  return ctx->status;
}

static int fut_wait(struct futhark_context *ctx) {
  if (!ctx->device) return 0;
  return fut_collect_failure(ctx) ? ctx->status : fut_driver_finish(ctx);
}

// Waits only to tell the time, and so leaves a kernel's failure for later.
static FUT_COLD void fut_drain(struct futhark_context *ctx) {
  if (ctx->device) fut_driver_finish(ctx);
}
