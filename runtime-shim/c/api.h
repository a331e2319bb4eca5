// What the runtime sees of a library. `Api` in ffi.rs is the same struct.

// One argument or result.
typedef union {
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
  size_t size;
  void *pointer;
} bf_slot;

typedef struct futhark_context bf_context;
typedef struct futhark_context_config bf_config;

// Calls one function of the C API. The slots hold what it returns or writes, then what it takes. The last
// parameter is for a library that is loaded with no shim, and so is `program` below.
typedef int (*bf_thunk)(bf_context *, bf_slot *, void *);
#define BF_THUNK(name) static int name(bf_context *ctx, bf_slot *s, __attribute__((unused)) void *data)

// What it takes to exchange arrays with other libraries on a CUDA device. Only our own compiler's libraries have it.
struct bf_cuda {
  int (*ordinal)(bf_context *);
  // Moves an array to a copy, unless nothing else uses its memory.
  int (*unshare)(bf_context *, void *array);
  // The address of an array that is not empty, once it is ready; or 0 after a failure. Memory that `is_lent` is never
  // updated in place, and is reused only after a wait for the whole device.
  uint64_t (*locate)(bf_context *, void *array, bool is_lent);
};

// A function that the library lacks is NULL.
struct bf_api {
  void *program;
  bf_config *(*config_new)(void *program);
  void (*config_free)(bf_config *);
  void (*set_debugging)(bf_config *, int);
  void (*set_profiling)(bf_config *, int);
  void (*set_logging)(bf_config *, int);
  void (*set_threads)(bf_config *, int);
  void (*set_unified_memory)(bf_config *, int);
  void (*set_cache_file)(bf_config *, const char *);
  void (*set_device)(bf_config *, const char *);
  void (*set_platform)(bf_config *, const char *);
  void (*add_build_option)(bf_config *, const char *);
  int (*set_tuning_param)(bf_config *, const char *, size_t);

  // Gives NULL and a static message instead of exiting when there is no device to start on.
  bf_context *(*context_new)(void *program, bf_config *, const char **problem);
  // Whether a context that started with an error got far enough to be freed.
  int (*context_is_whole)(bf_context *);
  void (*context_free)(bf_context *);
  int (*sync)(bf_context *);
  char *(*take_error)(bf_context *);
  int (*clear_caches)(bf_context *);
  char *(*report)(bf_context *);
  void (*pause_profiling)(bf_context *);
  void (*resume_profiling)(bf_context *);
  void (*set_log_file)(bf_context *, FILE *);

  // CUDA only: pop this thread's device context, and push one.
  void *(*device_detach)(void);
  void (*device_attach)(void *);

  // The rest need the library's private structs.
  // Gives a raw array a reference count that the caller owns, so that C can share it.
  void (*lend)(void *array, int *count, int64_t bytes);
  // Makes a context usable again after a failure.
  void (*recover)(bf_context *);
  // Frees what calls have left behind, such as too many cached blocks.
  void (*trim_cache)(bf_context *);
  // Lets the next entry empty an object that a consumed argument was built from, if it accepts its arguments.
  void (*forfeit)(bf_context *, void *object);
  const struct bf_cuda *cuda;

  // Whether a forked child can free a context, though it has none of its threads.
  int survives_fork;

  const bf_thunk *functions;
  size_t function_count;
};
