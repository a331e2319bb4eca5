struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;

#define FUT_CL_EVENTS uint32_t, struct _cl_event *const *, struct _cl_event **
#define FUT_OPENCL_FUNCTIONS(X) \
  X(int, clGetPlatformIDs, (uint32_t, struct _cl_platform_id **, uint32_t *)) \
  X(int, clGetPlatformInfo, (struct _cl_platform_id *, uint32_t, size_t, void *, size_t *)) \
  X(int, clGetDeviceIDs, (struct _cl_platform_id *, uint64_t, uint32_t, struct _cl_device_id **, uint32_t *)) \
  X(int, clGetDeviceInfo, (struct _cl_device_id *, uint32_t, size_t, void *, size_t *)) \
  X(struct _cl_context *, clCreateContext, \
    (const intptr_t *, uint32_t, struct _cl_device_id *const *, void (*)(const char *, const void *, size_t, void *), \
     void *, int *)) \
  X(struct _cl_command_queue *, clCreateCommandQueue, (struct _cl_context *, struct _cl_device_id *, uint64_t, int *)) \
  X(struct _cl_program *, clCreateProgramWithSource, \
    (struct _cl_context *, uint32_t, const char **, const size_t *, int *)) \
  X(struct _cl_program *, clCreateProgramWithBinary, \
    (struct _cl_context *, uint32_t, struct _cl_device_id *const *, const size_t *, const unsigned char **, int *, \
     int *)) \
  X(int, clBuildProgram, \
    (struct _cl_program *, uint32_t, struct _cl_device_id *const *, const char *, \
     void (*)(struct _cl_program *, void *), void *)) \
  X(int, clGetProgramBuildInfo, (struct _cl_program *, struct _cl_device_id *, uint32_t, size_t, void *, size_t *)) \
  X(int, clGetProgramInfo, (struct _cl_program *, uint32_t, size_t, void *, size_t *)) \
  X(struct _cl_kernel *, clCreateKernel, (struct _cl_program *, const char *, int *)) \
  X(int, clGetKernelWorkGroupInfo, (struct _cl_kernel *, struct _cl_device_id *, uint32_t, size_t, void *, size_t *)) \
  X(int, clSetKernelArg, (struct _cl_kernel *, uint32_t, size_t, const void *)) \
  X(struct _cl_mem *, clCreateBuffer, (struct _cl_context *, uint64_t, size_t, void *, int *)) \
  X(int, clEnqueueNDRangeKernel, \
    (struct _cl_command_queue *, struct _cl_kernel *, uint32_t, const size_t *, const size_t *, const size_t *, \
     FUT_CL_EVENTS)) \
  X(int, clEnqueueReadBuffer, \
    (struct _cl_command_queue *, struct _cl_mem *, uint32_t, size_t, size_t, void *, FUT_CL_EVENTS)) \
  X(int, clEnqueueWriteBuffer, \
    (struct _cl_command_queue *, struct _cl_mem *, uint32_t, size_t, size_t, const void *, FUT_CL_EVENTS)) \
  X(int, clEnqueueCopyBuffer, \
    (struct _cl_command_queue *, struct _cl_mem *, struct _cl_mem *, size_t, size_t, size_t, FUT_CL_EVENTS)) \
  X(int, clFinish, (struct _cl_command_queue *)) \
  X(int, clReleaseMemObject, (struct _cl_mem *)) \
  X(int, clReleaseKernel, (struct _cl_kernel *)) \
  X(int, clReleaseProgram, (struct _cl_program *)) \
  X(int, clReleaseCommandQueue, (struct _cl_command_queue *)) \
  X(int, clReleaseContext, (struct _cl_context *))

enum {
  FUT_CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
  FUT_CL_OUT_OF_HOST_MEMORY = -6,
  FUT_CL_MEM_READ_WRITE = 1,
  FUT_CL_DEVICE_ATOMIC_ORDER_ACQ_REL = 2,
  FUT_CL_DEVICE_TYPE_GPU = 4,
  FUT_CL_DEVICE_ATOMIC_SCOPE_DEVICE = 32,
  FUT_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 128,
  FUT_CL_PLATFORM_NAME = 0x902,
  FUT_CL_DEVICE_TYPE = 0x1000,
  FUT_CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
  FUT_CL_DEVICE_SINGLE_FP_CONFIG = 0x101b,
  FUT_CL_DEVICE_GLOBAL_MEM_SIZE = 0x101f,
  FUT_CL_DEVICE_NAME = 0x102b,
  FUT_CL_DRIVER_VERSION = 0x102d,
  FUT_CL_DEVICE_EXTENSIONS = 0x1030,
  FUT_CL_DEVICE_OPENCL_C_VERSION = 0x103d,
  FUT_CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES = 0x1063,
  FUT_CL_DEVICE_ATOMIC_FENCE_CAPABILITIES = 0x1064,
  FUT_CL_PROGRAM_BINARY_SIZES = 0x1165,
  FUT_CL_PROGRAM_BINARIES = 0x1166,
  FUT_CL_PROGRAM_BUILD_LOG = 0x1183,
  FUT_CL_KERNEL_WORK_GROUP_SIZE = 0x11b0
};

// A copy of what a write that doesn't wait has yet to read.
struct fut_staged {
  struct fut_staged *next;
  unsigned char bytes[];
};
#define FUT_MOST_STAGED ((size_t)1 << 20)

struct fut_driver {
  struct {
    FUT_OPENCL_FUNCTIONS(FUT_MEMBER)
  } cl;
  struct _cl_device_id *device;
  // PoCL 3.1 does that when it optimises.
  bool miscompiles_barriers;
  // The build options that say which atomics the kernels get.
  char atomics[64];
  struct _cl_context *context;
  struct _cl_command_queue *queue;
  struct _cl_program *program;
  struct fut_staged *staged;
  size_t staged_bytes;
};

// A device's first member is its driver.
static inline struct fut_driver *fut_driver(struct futhark_context *ctx) {
  return (struct fut_driver *)ctx->device;
}

static int fut_check_driver(struct futhark_context *ctx, int code, const char *doing) {
  if (code == 0) return 0;
  if (code == FUT_CL_MEM_OBJECT_ALLOCATION_FAILURE || code == FUT_CL_OUT_OF_HOST_MEMORY) {
    return fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "out of memory: OpenCL has none to %s", doing);
  }
  return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "OpenCL failed to %s, with error %d", doing, code);
}

static FUT_COLD bool fut_has_extension(struct fut_driver *driver, struct _cl_device_id *device, const char *name) {
  size_t length = 0;
  driver->cl.clGetDeviceInfo(device, FUT_CL_DEVICE_EXTENSIONS, 0, NULL, &length);
  char *names = calloc(1, length + 1);
  if (names) driver->cl.clGetDeviceInfo(device, FUT_CL_DEVICE_EXTENSIONS, length, names, NULL);
  bool has = names && strstr(names, name);
  free(names);
  return has;
}

// Words that say what a device lacks for this program, or none.
static FUT_COLD const char *fut_lack(struct fut_driver *driver, struct _cl_device_id *device,
                                     struct fut_device_needs needs) {
  if (needs.doubles && !fut_has_extension(driver, device, "cl_khr_fp64")) return ", which lacks this program's f64";
  bool lacks_atomics = needs.long_atomics && !fut_has_extension(driver, device, "cl_khr_int64_base_atomics");
  return lacks_atomics ? ", which lacks the 64-bit atomics of this program's histograms" : "";
}

// The option for a release of OpenCL C in which the device's atomics and fences reach all of its groups, or NULL.
static FUT_COLD const char *fut_scoped_dialect(struct fut_driver *driver) {
  if (!fut_has_extension(driver, driver->device, "cl_khr_int64_extended_atomics")) return NULL;
  // A device from before OpenCL 3.0 refuses these two questions.
  uint64_t atomics = 0, fences = 0, wanted = FUT_CL_DEVICE_ATOMIC_SCOPE_DEVICE | FUT_CL_DEVICE_ATOMIC_ORDER_ACQ_REL;
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, sizeof atomics, &atomics, NULL);
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, sizeof fences, &fences, NULL);
  if ((atomics & fences & wanted) == wanted) return "-cl-std=CL3.0";
  char version[256] = "";
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DEVICE_OPENCL_C_VERSION, 255, version, NULL);
  return strstr(version, "OpenCL C 2.") ? "-cl-std=CL2.0" : NULL;
}

// Tells whether groups can then wait for one another.
static FUT_COLD bool fut_choose_atomics(struct futhark_context *ctx) {
  struct fut_driver *driver = fut_driver(ctx);
  const struct fut_device_options *options = &ctx->cfg->device;
  bool is_allowed = !options->shuns_device_atomics;
  is_allowed &= fut_has_extension(driver, driver->device, "cl_khr_int64_base_atomics");
  bool is_nvidia = fut_has_extension(driver, driver->device, "cl_nv_pragma_unroll");
  const char *dialect = is_allowed && !is_nvidia ? fut_scoped_dialect(driver) : NULL;
  for (int at = 0; at < options->build_option_count; at++) {
    if (strstr(options->build_options[at], "-cl-std=CL1")) dialect = NULL;
  }
  bool is_coherent = dialect || (is_allowed && is_nvidia);
  snprintf(driver->atomics, sizeof driver->atomics, " %s -DFUT_HAS_SCOPES=%d -DFUT_IS_COHERENT=%d",
           dialect ? dialect : "", dialect != NULL, is_coherent);
  return is_coherent;
}

// With no choice of device, that is the first capable GPU, or else the first capable device of any kind.
static FUT_COLD int fut_choose_device(struct futhark_context *ctx, struct fut_device_needs needs) {
  enum { MOST = 64 };
  struct fut_driver *driver = fut_driver(ctx);
  const struct fut_device_options *options = &ctx->cfg->device;
  struct _cl_platform_id *platforms[MOST];
  uint32_t platform_count = 0;
  if (driver->cl.clGetPlatformIDs(MOST, platforms, &platform_count) != 0 || platform_count == 0) {
    return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "there is no OpenCL platform; install your GPU's OpenCL driver, or "
                    "PoCL (Debian's pocl-opencl-icd) to run on the CPU, or build the library for the multicore back end");
  }
  long platforms_seen = 0, devices_seen = 0;
  char all[2048] = "";
  for (uint32_t platform = 0; platform < platform_count && platform < MOST; platform++) {
    char platform_name[256] = "";
    struct _cl_device_id *devices[MOST];
    uint32_t count = 0;
    driver->cl.clGetPlatformInfo(platforms[platform], FUT_CL_PLATFORM_NAME, 255, platform_name, NULL);
    bool is_wanted = fut_is_chosen(options->platform, platform_name, &platforms_seen);
    if (driver->cl.clGetDeviceIDs(platforms[platform], UINT32_MAX, MOST, devices, &count) != 0) continue;
    for (uint32_t at = 0; at < count && at < MOST; at++) {
      char name[256] = "";
      uint64_t kind = 0;
      driver->cl.clGetDeviceInfo(devices[at], FUT_CL_DEVICE_NAME, 255, name, NULL);
      driver->cl.clGetDeviceInfo(devices[at], FUT_CL_DEVICE_TYPE, sizeof kind, &kind, NULL);
      const char *lack = fut_lack(driver, devices[at], needs);
      if (strlen(all) + 600 < sizeof all) sprintf(all + strlen(all), "\n  %s, of %s%s", name, platform_name, lack);
      if (!is_wanted || !fut_is_chosen(options->device, name, &devices_seen) || *lack) continue;
      bool is_best = options->device || kind & FUT_CL_DEVICE_TYPE_GPU;
      if (!is_best && driver->device) continue;
      char version[256] = "";
      driver->device = devices[at];
      driver->cl.clGetDeviceInfo(devices[at], FUT_CL_DRIVER_VERSION, 255, version, NULL);
      driver->miscompiles_barriers = strstr(platform_name, "Portable Computing Language") && atoi(version) < 7;
      if (is_best) return 0;
    }
  }
  if (driver->device) return 0;
  return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "no OpenCL device fits the choice of device \"%s\" and platform \"%s\"%s%s",
                  options->device ? options->device : "", options->platform ? options->platform : "",
                  *all ? "; there are:" : "; there are none", all);
}

static FUT_COLD int fut_driver_open(struct futhark_context *ctx, struct fut_device_needs needs,
                                    struct fut_device_facts *facts) {
  static const char *const files[] = {"libOpenCL.so.1", "libOpenCL.so",
                                      "/System/Library/Frameworks/OpenCL.framework/OpenCL", NULL};
  static const char *const names[] = {FUT_OPENCL_FUNCTIONS(FUT_NAME) NULL};
  // PoCL crashes if two threads list its devices for the first time at once.
  static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
  struct fut_driver *driver = fut_driver(ctx);
  void *library = fut_open_library(files);
  if (!library) {
    return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "there is no OpenCL platform, as libOpenCL.so.1 is missing; install "
                    "your GPU's OpenCL driver, or PoCL (Debian's pocl-opencl-icd) to run on the CPU");
  }
  const char *missing = fut_find_functions(library, names, &driver->cl);
  if (missing) return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "the OpenCL library has no %s", missing);
  pthread_mutex_lock(&listing);
  int status = fut_choose_device(ctx, needs), code = 0;
  pthread_mutex_unlock(&listing);
  if (status) return status;
  uint32_t units = 1;
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DEVICE_NAME, sizeof facts->name - 1, facts->name, NULL);
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DRIVER_VERSION, 255, facts->identity, NULL);
  facts->is_coherent = fut_choose_atomics(ctx);
  strcat(facts->identity, driver->atomics);
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DEVICE_GLOBAL_MEM_SIZE, sizeof facts->bytes, &facts->bytes, NULL);
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
  facts->processors = units;
  driver->context = driver->cl.clCreateContext(NULL, 1, &driver->device, NULL, NULL, &code);
  if (code == 0) driver->queue = driver->cl.clCreateCommandQueue(driver->context, driver->device, 0, &code);
  return fut_check_driver(ctx, code, "start on the device");
}

static FUT_COLD int fut_build(struct futhark_context *ctx) {
  struct fut_driver *driver = fut_driver(ctx);
  const struct fut_device_options *options = &ctx->cfg->device;
  size_t room = 128 + sizeof driver->atomics;
  for (int at = 0; at < options->build_option_count; at++) room += 1 + strlen(options->build_options[at]);
  char *words = malloc(room);
  if (!words) return FUT_CL_OUT_OF_HOST_MEMORY;
  uint64_t floats = 0;
  driver->cl.clGetDeviceInfo(driver->device, FUT_CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
  strcpy(words, floats & FUT_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w");
  strcat(words, driver->atomics);
  if (driver->miscompiles_barriers) strcat(words, " -cl-opt-disable");
  for (int at = 0; at < options->build_option_count; at++) strcat(strcat(words, " "), options->build_options[at]);
  int code = driver->cl.clBuildProgram(driver->program, 1, &driver->device, words, NULL, NULL);
  free(words);
  return code;
}

// Makes the kernels ready to run. If `binary` is not NULL, it may get a copy that `fut_driver_load` takes.
static FUT_COLD int fut_driver_compile(struct futhark_context *ctx, const char *source, char **binary, size_t *size) {
  struct fut_driver *driver = fut_driver(ctx);
  int code = 0;
  driver->program = driver->cl.clCreateProgramWithSource(driver->context, 1, &source, NULL, &code);
  if (code) return fut_check_driver(ctx, code, "take the kernels");
  if ((code = fut_build(ctx))) {
    size_t length = 0;
    driver->cl.clGetProgramBuildInfo(driver->program, driver->device, FUT_CL_PROGRAM_BUILD_LOG, 0, NULL, &length);
    char *log = calloc(1, length + 1);
    if (!log) return fut_fail_on_host(ctx);
    driver->cl.clGetProgramBuildInfo(driver->program, driver->device, FUT_CL_PROGRAM_BUILD_LOG, length, log, NULL);
    fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "OpenCL can't compile the kernels (error %d):\n%s", code, log);
    free(log);
    return ctx->status;
  }
  if (!binary || driver->cl.clGetProgramInfo(driver->program, FUT_CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL)) {
    return 0;
  }
  *binary = *size ? malloc(*size) : NULL;
  if (*binary && driver->cl.clGetProgramInfo(driver->program, FUT_CL_PROGRAM_BINARIES, sizeof *binary, binary, NULL)) {
    free(*binary);
    *binary = NULL;
  }
  return 0;
}

static FUT_COLD bool fut_driver_load(struct futhark_context *ctx, const char *binary, size_t size) {
  struct fut_driver *driver = fut_driver(ctx);
  const unsigned char *bytes = (const unsigned char *)binary;
  int code = 0;
  driver->program = driver->cl.clCreateProgramWithBinary(driver->context, 1, &driver->device, &size, &bytes, NULL, &code);
  if (code == 0 && fut_build(ctx) == 0) return true;
  if (driver->program) driver->cl.clReleaseProgram(driver->program);
  driver->program = NULL;
  return false;
}

static FUT_COLD int fut_driver_find(struct futhark_context *ctx, const char *name, void **kernel, int64_t *most_threads) {
  struct fut_driver *driver = fut_driver(ctx);
  size_t most = 0;
  int code = 0;
  *kernel = driver->cl.clCreateKernel(driver->program, name, &code);
  if (code) return fut_check_driver(ctx, code, "find a kernel");
  code = driver->cl.clGetKernelWorkGroupInfo(*kernel, driver->device, FUT_CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most,
                                             NULL);
  *most_threads = (int64_t)most;
  return fut_check_driver(ctx, code, "describe a kernel");
}

static FUT_COLD void fut_driver_forget(struct futhark_context *ctx, void *kernel) {
  fut_driver(ctx)->cl.clReleaseKernel(kernel);
}

static int fut_driver_launch(struct futhark_context *ctx, void *kernel, struct fut_argument *arguments, int count,
                             int64_t groups, int64_t threads) {
  struct fut_driver *driver = fut_driver(ctx);
  size_t all = (size_t)(groups * threads), each = (size_t)threads;
  int code = 0;
  for (uint32_t at = 0; count-- > 0 && code == 0; arguments++) {
    if (arguments->is_address) code = driver->cl.clSetKernelArg(kernel, at++, sizeof(void *), &arguments->buffer);
    if (code == 0) code = driver->cl.clSetKernelArg(kernel, at++, sizeof arguments->cell, &arguments->cell);
  }
  if (code == 0) code = driver->cl.clEnqueueNDRangeKernel(driver->queue, kernel, 1, NULL, &all, &each, 0, NULL, NULL);
  return fut_check_driver(ctx, code, "run a kernel");
}

// Gives NULL if there is no room.
static void *fut_driver_allocate(struct futhark_context *ctx, size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  return driver->cl.clCreateBuffer(driver->context, FUT_CL_MEM_READ_WRITE, bytes, NULL, NULL);
}

static void fut_driver_free(struct futhark_context *ctx, void *buffer) {
  fut_driver(ctx)->cl.clReleaseMemObject(buffer);
}

// Everything that was queued has run.
static void fut_free_staged(struct fut_driver *driver) {
  for (struct fut_staged *first; (first = driver->staged); free(first)) driver->staged = first->next;
  driver->staged_bytes = 0;
}

// `from` is free again on return. A small write doesn't wait for the queue.
static int fut_driver_write(struct futhark_context *ctx, void *buffer, size_t offset, const void *from, size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  struct fut_staged *copy = driver->staged_bytes + bytes <= FUT_MOST_STAGED ? malloc(sizeof *copy + bytes) : NULL;
  if (copy) {
    from = memcpy(copy->bytes, from, bytes);
    copy->next = driver->staged;
    driver->staged = copy;
    driver->staged_bytes += 256 + bytes;
  }
  int code = driver->cl.clEnqueueWriteBuffer(driver->queue, buffer, !copy, offset, bytes, from, 0, NULL, NULL);
  if (!copy && code == 0) fut_free_staged(driver);
  return fut_check_driver(ctx, code, "copy to the device");
}

static int fut_driver_read(struct futhark_context *ctx, void *to, void *buffer, size_t offset, size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  int code = driver->cl.clEnqueueReadBuffer(driver->queue, buffer, true, offset, bytes, to, 0, NULL, NULL);
  if (code == 0) fut_free_staged(driver);
  return fut_check_driver(ctx, code, "copy from the device");
}

static int fut_driver_copy(struct futhark_context *ctx, void *to, size_t to_offset, void *from, size_t from_offset,
                           size_t bytes) {
  struct fut_driver *driver = fut_driver(ctx);
  int code = driver->cl.clEnqueueCopyBuffer(driver->queue, from, to, from_offset, to_offset, bytes, 0, NULL, NULL);
  return fut_check_driver(ctx, code, "copy on the device");
}

static int fut_driver_finish(struct futhark_context *ctx) {
  struct fut_driver *driver = fut_driver(ctx);
  int code = driver->queue ? driver->cl.clFinish(driver->queue) : 0;
  if (code == 0) fut_free_staged(driver);
  return fut_check_driver(ctx, code, "finish its work");
}

// It may have been opened only in part.
static FUT_COLD void fut_driver_close(struct futhark_context *ctx) {
  struct fut_driver *driver = fut_driver(ctx);
  if (driver->program) driver->cl.clReleaseProgram(driver->program);
  if (driver->queue) driver->cl.clReleaseCommandQueue(driver->queue);
  if (driver->context) driver->cl.clReleaseContext(driver->context);
  fut_free_staged(driver);
}

FUT_COLD void futhark_context_config_set_platform(struct futhark_context_config *cfg, const char *name) {
  fut_keep_option(&cfg->device, &cfg->device.platform, name);
}

FUT_COLD void futhark_context_config_add_build_option(struct futhark_context_config *cfg, const char *option) {
  fut_add_build_option(&cfg->device, option);
}

FUT_COLD struct _cl_command_queue *futhark_context_get_command_queue(struct futhark_context *ctx) {
  return ctx->device ? fut_driver(ctx)->queue : NULL;
}
