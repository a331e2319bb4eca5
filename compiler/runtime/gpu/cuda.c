struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct _nvrtcProgram;

// An `unsigned` here is one of the API's enums or flags, and an `unsigned long long` an address on the device.
#define FUT_CUDA_FUNCTIONS(X) \
  X(unsigned, cuInit, (unsigned)) \
  X(unsigned, cuGetErrorString, (unsigned, const char **)) \
  X(unsigned, cuDriverGetVersion, (int *)) \
  X(unsigned, cuDeviceGetCount, (int *)) \
  X(unsigned, cuDeviceGet, (int *, int)) \
  X(unsigned, cuDeviceGetName, (char *, int, int)) \
  X(unsigned, cuDeviceGetAttribute, (int *, unsigned, int)) \
  X(unsigned, cuDeviceTotalMem_v2, (size_t *, int)) \
  X(unsigned, cuDevicePrimaryCtxRetain, (struct CUctx_st **, int)) \
  X(unsigned, cuDevicePrimaryCtxRelease_v2, (int)) \
  X(unsigned, cuCtxPushCurrent_v2, (struct CUctx_st *)) \
  X(unsigned, cuCtxPopCurrent_v2, (struct CUctx_st **)) \
  X(unsigned, cuCtxSynchronize, (void)) \
  X(unsigned, cuStreamCreate, (struct CUstream_st **, unsigned)) \
  X(unsigned, cuStreamSynchronize, (struct CUstream_st *)) \
  X(unsigned, cuStreamDestroy_v2, (struct CUstream_st *)) \
  X(unsigned, cuModuleLoadData, (struct CUmod_st **, const void *)) \
  X(unsigned, cuModuleUnload, (struct CUmod_st *)) \
  X(unsigned, cuModuleGetFunction, (struct CUfunc_st **, struct CUmod_st *, const char *)) \
  X(unsigned, cuLaunchKernel, \
    (struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, struct CUstream_st *, \
     void **, void **)) \
  X(unsigned, cuMemAlloc_v2, (unsigned long long *, size_t)) \
  X(unsigned, cuMemAllocManaged, (unsigned long long *, size_t, unsigned)) \
  X(unsigned, cuMemFree_v2, (unsigned long long)) \
  X(unsigned, cuMemcpyHtoDAsync_v2, (unsigned long long, const void *, size_t, struct CUstream_st *)) \
  X(unsigned, cuMemcpyDtoHAsync_v2, (void *, unsigned long long, size_t, struct CUstream_st *)) \
  X(unsigned, cuMemcpyDtoDAsync_v2, (unsigned long long, unsigned long long, size_t, struct CUstream_st *))

#define FUT_NVRTC_FUNCTIONS(X) \
  X(unsigned, nvrtcVersion, (int *, int *)) \
  X(unsigned, nvrtcGetNumSupportedArchs, (int *)) \
  X(unsigned, nvrtcGetSupportedArchs, (int *)) \
  X(unsigned, nvrtcCreateProgram, \
    (struct _nvrtcProgram **, const char *, const char *, int, const char *const *, const char *const *)) \
  X(unsigned, nvrtcCompileProgram, (struct _nvrtcProgram *, int, const char *const *)) \
  X(unsigned, nvrtcGetProgramLogSize, (struct _nvrtcProgram *, size_t *)) \
  X(unsigned, nvrtcGetProgramLog, (struct _nvrtcProgram *, char *)) \
  X(unsigned, nvrtcGetCUBINSize, (struct _nvrtcProgram *, size_t *)) \
  X(unsigned, nvrtcGetCUBIN, (struct _nvrtcProgram *, char *)) \
  X(unsigned, nvrtcGetPTXSize, (struct _nvrtcProgram *, size_t *)) \
  X(unsigned, nvrtcGetPTX, (struct _nvrtcProgram *, char *)) \
  X(unsigned, nvrtcDestroyProgram, (struct _nvrtcProgram **))

enum {
  FUT_CUDA_ERROR_OUT_OF_MEMORY = 2,
  FUT_CU_STREAM_DEFAULT = 0,
  FUT_CU_MEM_ATTACH_GLOBAL = 1,
  FUT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
  FUT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  FUT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
  FUT_CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY = 83
};

// The driver has read a smaller source when an asynchronous copy returns, unless that is pinned, which ours never is.
#define FUT_MOST_STAGED ((size_t)1 << 14)

struct fut_nvrtc {
  FUT_NVRTC_FUNCTIONS(FUT_MEMBER)
};

struct fut_driver {
  struct {
    FUT_CUDA_FUNCTIONS(FUT_MEMBER)
  } cu;
  int device, ordinal, version;
  // Such as 90, for compute capability 9.0.
  int architecture;
  bool is_managed;
  struct CUctx_st *context;
  struct CUstream_st *stream;
  struct CUmod_st *module;
  // These are set together, so that a program with no product has none of their code.
  struct fut_cublas *cublas;
  void (*close_cublas)(struct fut_driver *);
};

// A device's first member is its driver.
static inline struct fut_driver *fut_driver(struct futhark_context *ctx) {
  return (struct fut_driver *)ctx->device;
}

static unsigned fut_detach_device(struct fut_driver *driver, unsigned code) {
  struct CUctx_st *context;
  driver->cu.cuCtxPopCurrent_v2(&context);
  return code;
}

// Makes a call with the device's context current, and leaves the thread as it was.
#define FUT_WITH_DEVICE(driver, call) \
  ((driver)->cu.cuCtxPushCurrent_v2((driver)->context) ? 1u : fut_detach_device(driver, call))
#define FUT_CUDA(driver, call) FUT_WITH_DEVICE(driver, (driver)->cu.call)

static int fut_check_driver(struct futhark_context *ctx, unsigned code, const char *doing) {
  const char *cause = NULL;
  if (code == 0) return 0;
  fut_driver(ctx)->cu.cuGetErrorString(code, &cause);
  return fut_fail(ctx, code == FUT_CUDA_ERROR_OUT_OF_MEMORY ? FUTHARK_OUT_OF_MEMORY : FUTHARK_PROGRAM_ERROR,
                  "CUDA failed to %s: %s (error %u)", doing, cause ? cause : "unknown cause", code);
}

static FUT_COLD int fut_attribute(struct fut_driver *driver, unsigned attribute) {
  int value = 0;
  driver->cu.cuDeviceGetAttribute(&value, attribute, driver->device);
  return value;
}

static FUT_COLD int fut_choose_device(struct futhark_context *ctx, struct fut_device_facts *facts) {
  struct fut_driver *driver = fut_driver(ctx);
  int count = 0;
  if (driver->cu.cuInit(0) || driver->cu.cuDeviceGetCount(&count) || count == 0) {
    return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "there is no CUDA device; check that nvidia-smi lists a GPU, or build "
                    "the library for the multicore back end");
  }
  long seen = 0;
  char all[2048] = "";
  for (int at = 0; at < count; at++) {
    if (driver->cu.cuDeviceGet(&driver->device, driver->ordinal = at)) continue;
    driver->cu.cuDeviceGetName(facts->name, sizeof facts->name - 1, driver->device);
    if (fut_is_chosen(ctx->cfg->device.device, facts->name, &seen)) return 0;
    if (strlen(all) + 260 < sizeof all) sprintf(all + strlen(all), "\n  %s", facts->name);
  }
  const char *choice = ctx->cfg->device.device ? ctx->cfg->device.device : "";
  return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "no CUDA device fits the choice \"%s\"; there are:%s", choice, all);
}

static FUT_COLD int fut_driver_open(struct futhark_context *ctx, struct fut_device_needs needs,
                                    struct fut_device_facts *facts) {
  // Every CUDA device has all that a kernel may need.
  (void)needs;
  facts->is_coherent = true;
  static const char *const files[] = {"libcuda.so.1", "libcuda.so", NULL};
  static const char *const names[] = {FUT_CUDA_FUNCTIONS(FUT_NAME) NULL};
  struct fut_driver *driver = fut_driver(ctx);
  void *library = fut_open_library(files);
  if (!library) {
    return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "there is no CUDA device, as libcuda.so.1 is missing; install NVIDIA's "
                    "driver, or build the library for the multicore back end");
  }
  const char *missing = fut_find_functions(library, names, &driver->cu);
  if (missing) return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "NVIDIA's driver has no %s; update it", missing);
  if (fut_choose_device(ctx, facts)) return ctx->status;
  size_t bytes = 0;
  int managed = ctx->cfg->device.unified_memory;
  driver->cu.cuDeviceTotalMem_v2(&bytes, driver->device);
  driver->cu.cuDriverGetVersion(&driver->version);
  driver->architecture = 10 * fut_attribute(driver, FUT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         fut_attribute(driver, FUT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  driver->is_managed = managed == 1 || (managed == 2 && fut_attribute(driver, FUT_CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY));
  facts->bytes = (int64_t)bytes;
  facts->processors = fut_attribute(driver, FUT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  snprintf(facts->identity, sizeof facts->identity, "%d %d", driver->version, driver->architecture);
  unsigned code = driver->cu.cuDevicePrimaryCtxRetain(&driver->context, driver->device);
  // The stream must wait for the legacy default one, which is where the bindings have other libraries' tensors ready.
  if (code) driver->context = NULL;
  else code = FUT_CUDA(driver, cuStreamCreate(&driver->stream, FUT_CU_STREAM_DEFAULT));
  return fut_check_driver(ctx, code, "start on the device");
}

// Opens the file that `variable` names, or else the newest release of a library that the driver can run and that is no
// newer than `*major`. That is left at the release to try next, or at 0 if there is none.
static FUT_COLD void *fut_open_part_of_toolkit(const char *part, const char *variable, int *major) {
  const char *chosen = getenv(variable), *home = getenv("CUDA_HOME");
  void *library = chosen ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL) : NULL;
  for (; !chosen && !library && *major >= 11; --*major) {
    char name[32], in_lib64[4096], in_lib[4096];
    snprintf(name, sizeof name, "lib%s.so.%d%s", part, *major, *major == 11 ? ".2" : "");
    snprintf(in_lib64, sizeof in_lib64, "%s/lib64/%s", home ? home : "/usr/local/cuda", name);
    snprintf(in_lib, sizeof in_lib, "%s/lib/%s", home ? home : "/usr/local/cuda", name);
    library = fut_open_library((const char *const[]){name, in_lib64, in_lib, NULL});
  }
  if (chosen || *major < 11) *major = 0;
  return library;
}

static FUT_COLD int fut_lack_part_of_toolkit(struct futhark_context *ctx, const char *part, const char *variable) {
  const char *chosen = getenv(variable);
  return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "can't open %s; install the CUDA toolkit, or set %s to the lib%s.so of one "
                  "of NVIDIA's wheels", chosen ? chosen : part, variable, part);
}

// The newest architecture that NVRTC knows and the device can run, or 0.
static FUT_COLD int fut_best_architecture(const struct fut_nvrtc *nvrtc, int of_device) {
  int count = 0, best = 0;
  int *known = nvrtc->nvrtcGetNumSupportedArchs(&count) == 0 ? calloc((size_t)count + 1, sizeof *known) : NULL;
  if (!known || nvrtc->nvrtcGetSupportedArchs(known)) count = 0;
  for (int at = 0; at < count; at++) best = known[at] <= of_device && known[at] > best ? known[at] : best;
  free(known);
  return best;
}

// NVRTC asks the loader for its builtins by name alone, which finds those beside it only if they are open already.
static FUT_COLD void fut_open_builtins(void *library, const struct fut_nvrtc *nvrtc) {
  Dl_info place;
  int major = 0, minor = 0;
  if (!dladdr(dlsym(library, "nvrtcVersion"), &place) || nvrtc->nvrtcVersion(&major, &minor)) return;
  const char *slash = strrchr(place.dli_fname, '/');
  char path[4200];
  snprintf(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d", slash ? (int)(slash + 1 - place.dli_fname) : 0,
           place.dli_fname, major, minor);
  dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

// Each release drops the oldest devices, so this takes the newest that still knows ours.
static FUT_COLD int fut_open_nvrtc(struct futhark_context *ctx, struct fut_nvrtc *nvrtc) {
  static const char *const names[] = {FUT_NVRTC_FUNCTIONS(FUT_NAME) NULL};
  int major = fut_driver(ctx)->version / 1000, device = fut_driver(ctx)->architecture, opened = 0;
  do {
    void *library = fut_open_part_of_toolkit("nvrtc", "BINDGEN_FUT_NVRTC", &major);
    if (!library) break;
    const char *missing = fut_find_functions(library, names, nvrtc);
    if (missing) return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "NVRTC has no %s; use CUDA 11.2 or later", missing);
    if (fut_best_architecture(nvrtc, device)) {
      fut_open_builtins(library, nvrtc);
      return 0;
    }
    opened++;
  } while (major > 0);
  if (opened == 0) return fut_lack_part_of_toolkit(ctx, "nvrtc", "BINDGEN_FUT_NVRTC");
  return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "NVRTC is too new for a device of compute capability %d.%d; install an "
                  "older CUDA toolkit, or set BINDGEN_FUT_NVRTC to an older libnvrtc.so", device / 10, device % 10);
}

static FUT_COLD bool fut_driver_load(struct futhark_context *ctx, const char *binary, size_t size) {
  struct fut_driver *driver = fut_driver(ctx);
  (void)size;
  return FUT_CUDA(driver, cuModuleLoadData(&driver->module, binary)) == 0;
}

// Gives machine code, or PTX for a device that is newer than NVRTC.
static FUT_COLD int fut_run_nvrtc(struct futhark_context *ctx, const struct fut_nvrtc *nvrtc,
                                  struct _nvrtcProgram *program, char **binary, size_t *size) {
  const struct fut_device_options *options = &ctx->cfg->device;
  int architecture = fut_best_architecture(nvrtc, fut_driver(ctx)->architecture), count = 0;
  bool is_native = architecture == fut_driver(ctx)->architecture, chooses_fusing = false;
  const char **words = malloc(((size_t)options->build_option_count + 5) * sizeof *words);
  if (!words) return fut_fail_on_host(ctx);
  char target[64];
  snprintf(target, sizeof target, "--gpu-architecture=%s_%d", is_native ? "sm" : "compute", architecture);
  for (; count < options->build_option_count; count++) {
    chooses_fusing |= strstr(words[count] = options->build_options[count], "-fmad") != NULL;
  }
  words[count++] = target, words[count++] = "--std=c++17", words[count++] = "-default-device", words[count++] = "-w";
  // Fusing a multiplication with an addition would change results.
  if (!chooses_fusing) words[count++] = "--fmad=false";
  unsigned code = nvrtc->nvrtcCompileProgram(program, count, words);
  free(words);
  if (!code) code = (is_native ? nvrtc->nvrtcGetCUBINSize : nvrtc->nvrtcGetPTXSize)(program, size);
  if (code) nvrtc->nvrtcGetProgramLogSize(program, size);
  if (!(*binary = calloc(1, *size + 1))) return fut_fail_on_host(ctx);
  if (!code && !(code = (is_native ? nvrtc->nvrtcGetCUBIN : nvrtc->nvrtcGetPTX)(program, *binary))) return 0;
  size_t length = 0;
  if (nvrtc->nvrtcGetProgramLogSize(program, &length) == 0 && length <= *size) nvrtc->nvrtcGetProgramLog(program, *binary);
  return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "NVRTC can't compile the kernels (error %u):\n%s", code, *binary);
}

// Makes the kernels ready to run. If `binary` is not NULL, it may get a copy that `fut_driver_load` takes.
static FUT_COLD int fut_driver_compile(struct futhark_context *ctx, const char *source, char **binary, size_t *size) {
  struct fut_driver *driver = fut_driver(ctx);
  struct fut_nvrtc nvrtc;
  struct _nvrtcProgram *program;
  char *code = NULL;
  if (fut_open_nvrtc(ctx, &nvrtc)) return ctx->status;
  if (nvrtc.nvrtcCreateProgram(&program, source, "kernels.cu", 0, NULL, NULL)) return fut_fail_on_host(ctx);
  int status = fut_run_nvrtc(ctx, &nvrtc, program, &code, size);
  nvrtc.nvrtcDestroyProgram(&program);
  if (!status) status = fut_check_driver(ctx, FUT_CUDA(driver, cuModuleLoadData(&driver->module, code)), "load kernels");
  if (binary && !status) *binary = code;
  else free(code);
  return status;
}

// Every kernel is compiled to fit a whole group.
static FUT_COLD int fut_driver_find(struct futhark_context *ctx, const char *name, void **kernel, int64_t *most_threads) {
  struct fut_driver *driver = fut_driver(ctx);
  struct CUfunc_st *function = NULL;
  unsigned code = FUT_CUDA(driver, cuModuleGetFunction(&function, driver->module, name));
  *kernel = function;
  *most_threads = FUT_MOST_THREADS;
  return fut_check_driver(ctx, code, "find a kernel");
}

// A kernel goes with its module.
static FUT_COLD void fut_driver_forget(struct futhark_context *ctx, void *kernel) {
  (void)ctx, (void)kernel;
}

static int fut_driver_launch(struct futhark_context *ctx, void *kernel, struct fut_argument *arguments, int count,
                             int64_t groups, int64_t threads) {
  struct fut_driver *driver = fut_driver(ctx);
  uint64_t cells[count];
  void *places[count];
  for (int at = 0; at < count; at++) {
    cells[at] = (uintptr_t)arguments[at].buffer + arguments[at].cell;
    places[at] = &cells[at];
  }
  unsigned code = FUT_CUDA(driver, cuLaunchKernel(kernel, (unsigned)groups, 1, 1, (unsigned)threads, 1, 1, 0,
                                                  driver->stream, places, NULL));
  return fut_check_driver(ctx, code, "run a kernel");
}

// Gives NULL if there is no room.
static void *fut_driver_allocate(struct futhark_context *ctx, size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  unsigned long long address = 0;
  unsigned code = driver->is_managed ? FUT_CUDA(driver, cuMemAllocManaged(&address, bytes, FUT_CU_MEM_ATTACH_GLOBAL))
                                     : FUT_CUDA(driver, cuMemAlloc_v2(&address, bytes));
  return code ? NULL : (void *)(uintptr_t)address;
}

static int fut_driver_finish(struct futhark_context *ctx) {
  struct fut_driver *driver = fut_driver(ctx);
  if (!driver->stream) return 0;
  return fut_check_driver(ctx, FUT_CUDA(driver, cuStreamSynchronize(driver->stream)), "finish its work");
}

// Another library may have put its work on any stream, even one that it has destroyed since.
static inline FUT_MAYBE_UNUSED bool fut_driver_finish_all_streams(struct futhark_context *ctx) {
  return FUT_CUDA(fut_driver(ctx), cuCtxSynchronize()) == 0;
}

// The driver doesn't promise to wait for the work that still uses it.
static void fut_driver_free(struct futhark_context *ctx, void *buffer) {
  struct fut_driver *driver = fut_driver(ctx);
  (void)FUT_CUDA(driver, cuStreamSynchronize(driver->stream));
  (void)FUT_CUDA(driver, cuMemFree_v2((uintptr_t)buffer));
}

// `from` is free again on return. The caller's own memory may be pinned, so that is waited for.
static int fut_driver_write(struct futhark_context *ctx, void *buffer, size_t offset, const void *from, size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  unsigned char copy[FUT_MOST_STAGED];
  if (bytes <= sizeof copy) from = memcpy(copy, from, bytes);
  unsigned code = FUT_CUDA(driver, cuMemcpyHtoDAsync_v2((uintptr_t)buffer + offset, from, bytes, driver->stream));
  if (code) return fut_check_driver(ctx, code, "copy to the device");
  return from == copy ? 0 : fut_driver_finish(ctx);
}

static int fut_driver_read(struct futhark_context *ctx, void *to, void *buffer, size_t offset, size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  unsigned code = FUT_CUDA(driver, cuMemcpyDtoHAsync_v2(to, (uintptr_t)buffer + offset, bytes, driver->stream));
  return code ? fut_check_driver(ctx, code, "copy from the device") : fut_driver_finish(ctx);
}

static int fut_driver_copy(struct futhark_context *ctx, void *to, size_t to_offset, void *from, size_t from_offset,
                           size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  unsigned code = FUT_CUDA(driver, cuMemcpyDtoDAsync_v2((uintptr_t)to + to_offset, (uintptr_t)from + from_offset, bytes,
                                                        driver->stream));
  return fut_check_driver(ctx, code, "copy on the device");
}

// It may have been opened only in part.
static FUT_COLD void fut_driver_close(struct futhark_context *ctx) {
  struct fut_driver *driver = fut_driver(ctx);
  if (driver->cublas) driver->close_cublas(driver);
  if (driver->module) (void)FUT_CUDA(driver, cuModuleUnload(driver->module));
  if (driver->stream) (void)FUT_CUDA(driver, cuStreamDestroy_v2(driver->stream));
  if (driver->context) driver->cu.cuDevicePrimaryCtxRelease_v2(driver->device);
}

FUT_COLD void futhark_context_config_add_nvrtc_option(struct futhark_context_config *cfg, const char *option) {
  fut_add_build_option(&cfg->device, option);
}

FUT_COLD void futhark_context_config_set_unified_memory(struct futhark_context_config *cfg, int choice) {
  cfg->device.unified_memory = choice;
}
