// Repairs that need the library's private structs. The generator sets BF_PRIVATE only for versions that it knows, and
// without it each function here either falls back on the public API or is absent.

// Freeing a GPU context that never found its device frees a list that was never set up.
static int bf_context_is_whole(bf_context *context) {
#if BF_PRIVATE
  return context->program_initialised;
#else
  (void)context;
  return !BF_GPU || BF_BUNDLED;
#endif
}

static int bf_sync(bf_context *context) {
  int status = futhark_context_sync(context);
#if BF_PRIVATE && defined(FUTHARK_BACKEND_cuda)
  // A sync that reports a kernel's failure returns without undoing its push.
  if (status == FUTHARK_PROGRAM_ERROR) bf_device_detach();
#endif
  return status;
}

static int bf_clear_caches(bf_context *context) {
#if BF_KNOWN_CACHE
  // Upstream frees only the GPU's cache.
  free_all_in_free_list(context);
#endif
  return futhark_context_clear_caches(context);
}

// A nested parallel loop of no iterations leaves a wake-up task in the caller's own queue. Those pile up, and freeing
// the context would wait for ever for someone to take them.
static inline void bf_drop_wake_ups(bf_context *context) {
#if BF_PRIVATE && BF_THREADED
  struct worker *caller = &context->scheduler.workers[0];
  struct subtask *task;
  while (!subtask_queue_is_empty(&caller->q) && subtask_queue_dequeue(caller, &task, 0) == 0) free(task);
#else
  (void)context;
#endif
}

static void bf_context_free(bf_context *context) {
  bf_drop_wake_ups(context);
  futhark_context_free(context);
}

#if BF_KNOWN_CACHE
// Upstream keeps every large block for good, even when no later array fits it. A steady workload needs about its peak,
// so twice that costs it nothing.
static void bf_trim_cache(bf_context *context) {
  const struct free_list *cache = &context->free_list;
  const size_t always_allowed = (size_t)32 << 20;
  size_t cached = 0;
  bf_drop_wake_ups(context);
  // No block is larger than the peak.
  if (cache->used <= 2) return;
  for (int i = 0; i < cache->capacity; i++) {
    if (cache->entries[i].valid) cached += cache->entries[i].size;
  }
  if (cached > always_allowed && cached / 2 > (size_t)context->peak_mem_usage_default) free_all_in_free_list(context);
}
#endif

#if BF_PRIVATE

#if !BF_GPU
// Every array's struct begins with its memory block.
static void bf_lend(void *array, int *count, int64_t bytes) {
  struct memblock *block = array;
  block->references = count;
  block->size = bytes;
  block->desc = "the caller's buffer";
}
#endif

static void bf_recover(bf_context *context) {
#if BF_THREADED
  // Left set, this fails every later parallel loop.
  context->scheduler.error = 0;
#else
  (void)context;
#endif
}

#if BF_GPU
#define BF_BLOCK memblock_device
#define BF_ALLOCATE memblock_alloc_device
#else
#define BF_BLOCK memblock
#define BF_ALLOCATE memblock_alloc
#endif

// An array of unit is a bool array with no memory, which `store` and `index` nonetheless read.
static inline int bf_mend(bf_context *context, struct BF_BLOCK *block, const int64_t *shape, size_t shape_bytes) {
  int64_t count = 1;
  for (size_t i = 0; i < shape_bytes / sizeof *shape; i++) count *= shape[i];
  return block->size < count ? BF_ALLOCATE(context, block, count, "units") : 0;
}

#endif

// A library from our own compiler needs no repairs, and has the rest itself.
#if BF_BUNDLED
#define bf_lend fut_lend
#define bf_recover fut_recover
#define bf_forfeit fut_forfeit
#ifdef FUTHARK_BACKEND_cuda
static const struct bf_cuda bf_cuda[] = {{fut_ordinal, fut_unshare, fut_locate}};
#endif
#endif
