// No group has more threads, which is what kernels size their shared arrays by.
#define FUT_MOST_THREADS 256

// An argument of a kernel: a cell, or for an address a buffer and an offset in bytes.
struct fut_argument {
  bool is_address;
  void *buffer;
  uint64_t cell;
};

// What a program's kernels use that a device may lack.
struct fut_device_needs {
  bool doubles, long_atomics;
};

// What a driver finds out about its device.
struct fut_device_facts {
  char name[256];
  // All else that decides a compiled program, besides its source and the user's options.
  char identity[512];
  int64_t processors, bytes;
  // Whether a group can wait for what another writes in the same launch.
  bool is_coherent;
};

// Each driver lists its functions as `X(result, name, parameters)`.
#define FUT_MEMBER(result, name, parameters) result(*name) parameters;
#define FUT_NAME(result, name, parameters) #name,

// Fills a struct of function pointers, and gives the first name that is missing. A driver is never closed, since it may
// have threads of its own.
static FUT_COLD const char *fut_find_functions(void *library, const char *const *names, void *table) {
  for (char *place = table; *names; names++, place += sizeof(void *)) {
    void *function = dlsym(library, *names);
    if (!function) return *names;
    memcpy(place, &function, sizeof function);
  }
  return NULL;
}

static FUT_COLD void *fut_open_library(const char *const *files) {
  void *library = NULL;
  while (!library && *files) library = dlopen(*files++, RTLD_NOW | RTLD_LOCAL);
  return library;
}

static FUT_COLD int fut_fail_on_host(struct futhark_context *ctx) {
  return fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "out of memory on the host");
}
