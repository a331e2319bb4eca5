// Stands in for NVIDIA's driver and cuBLAS, with the host's memory for the device's. It runs only the kernels that come
// from `nvrtc.c`, aborts on a call that breaks a rule of the manuals, and prints some counts as a process ends.
#define _GNU_SOURCE
#include <assert.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"
#include "streams.h"

// Tests read this. A copy is counted in bytes.
struct {
  int64_t launches, waits, device_waits, allocations, frees, uploaded, downloaded, copied;
} stand_in_counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int is_initialised, retained, live;
static bool runs_kernels;
static _Thread_local int pushed;
static char own_context, own_handle, unrun_code;
static CUstream product_stream;

#define ANYWHERE(name, parameters, ...) \
  CUresult name parameters { \
    pthread_mutex_lock(&lock); \
    assert(is_initialised); \
    __VA_ARGS__; \
    pthread_mutex_unlock(&lock); \
    return CUDA_SUCCESS; \
  }
#define IN_CONTEXT(name, parameters, ...) ANYWHERE(name, parameters, assert(pushed > 0 && retained > 0); __VA_ARGS__)

CUresult cuInit(unsigned flags) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  is_initialised = flags == 0 && !(visible && !*visible);
  return is_initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

// NVRTC 13 asks for the driver's private functions, to use its cache.
CUresult cuGetExportTable(const void **table, const CUuuid *which) {
  *table = NULL;
  return CUDA_ERROR_NOT_SUPPORTED;
}

static int attribute(CUdevice_attribute which, CUdevice device) {
  int first = getenv("STAND_IN_IS_OLD") ? 7 : 9;
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return device == 0 ? first : 99;
  return which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 132 : 0;
}

static struct allocation {
  char *start;
  size_t bytes;
  struct allocation *next;
} *allocations;

// Where no kernel runs, zeros are the results that a program is least likely to fail on.
static void allocate(CUdeviceptr *address, size_t bytes) {
  assert(bytes > 0);
  struct allocation *it = malloc(sizeof *it);
  *it = (struct allocation){calloc(1, bytes), bytes, allocations};
  if (runs_kernels) memset(it->start, 0xa5, bytes);
  *address = (CUdeviceptr)(allocations = it)->start;
  live++, stand_in_counts.allocations++;
}

// It waits for nothing, so work that is still queued finds the memory gone.
static void deallocate(CUdeviceptr address) {
  struct allocation **place = &allocations, *it;
  while ((it = *place, assert(it), it->start != (char *)address)) place = &it->next;
  *place = it->next;
  if (runs_kernels) explicit_bzero(it->start, it->bytes);
  free(it->start);
  free(it);
  live--, stand_in_counts.frees++;
}

static bool is_on_device(const char *start, size_t bytes) {
  struct allocation *it = allocations;
  while (it && !(it->start <= start && start + bytes <= it->start + it->bytes)) it = it->next;
  return it;
}

struct copy {
  char *to;
  const char *from;
  size_t bytes;
  bool is_to_device, is_from_device;
  char staged[];
};

static void run_copy(void *data) {
  struct copy *it = data;
  assert(is_on_device(it->to, it->bytes) == it->is_to_device && is_on_device(it->from, it->bytes) == it->is_from_device);
  assert(it->to + it->bytes <= it->from || it->from + it->bytes <= it->to);
  memcpy(it->to, it->from, it->bytes);
}

// The host's memory is pageable, and so has been read when the call returns.
static void queue_copy(CUstream stream, struct copy copy, int64_t *count) {
  struct copy *it = malloc(sizeof copy + (copy.is_from_device ? 0 : copy.bytes));
  *it = copy;
  if (!copy.is_from_device) it->from = memcpy(it->staged, copy.from, copy.bytes);
  enqueue(stream_of(stream), run_copy, it);
  *count += copy.bytes;
}

static void load(CUmodule *module, const char *image) {
  live++;
  if (strncmp(image, FOR_THE_CPU, strlen(FOR_THE_CPU)) == 0) {
    *module = dlopen(image + strlen(FOR_THE_CPU), RTLD_NOW);
    assert(*module);
    runs_kernels = true;
    return;
  }
  int is_elf = memcmp(image, "\177ELF", 4) == 0;
  assert(is_elf || strstr(image, ".entry fut_kernel0"));
  fputs(is_elf ? "loaded machine code\n" : "loaded PTX\n", stderr);
  *module = (void *)&unrun_code;
}

static void *find(CUmodule module, const char *name) {
  char symbol[256];
  snprintf(symbol, sizeof symbol, "%s" KERNEL_SUFFIX, name);
  return (void *)module == &unrun_code ? &unrun_code : dlsym(module, symbol);
}

struct launch {
  const struct kernel *kernel;
  unsigned groups, threads;
  uint64_t cells[];
};

static void run_launch(void *data) {
  struct launch *it = data;
  it->kernel->run(it->groups, it->threads, it->cells);
}

static void queue_launch(CUstream stream, const struct kernel *kernel, unsigned groups, unsigned threads, void **places) {
  stand_in_counts.launches++;
  if ((void *)kernel == &unrun_code) return;
  struct launch *it = malloc(sizeof *it + kernel->cell_count * sizeof *it->cells);
  *it = (struct launch){kernel, groups, threads};
  for (int at = 0; at < kernel->cell_count; at++) it->cells[at] = *(uint64_t *)places[at];
  enqueue(stream_of(stream), run_launch, it);
}

ANYWHERE(cuGetErrorString, (CUresult code, const char **text), *text = "a failure")
ANYWHERE(cuDriverGetVersion, (int *version), *version = 13000)
ANYWHERE(cuDeviceGetCount, (int *count), *count = 2)
ANYWHERE(cuDeviceGet, (CUdevice * device, int number), *device = number)
ANYWHERE(cuDeviceGetName, (char *name, int room, CUdevice device), snprintf(name, room, device ? "Future" : "Present"))
ANYWHERE(cuDeviceGetAttribute, (int *value, CUdevice_attribute which, CUdevice device), *value = attribute(which, device))
ANYWHERE(cuDeviceTotalMem, (size_t *bytes, CUdevice device), *bytes = (size_t)1 << 33)
ANYWHERE(cuDevicePrimaryCtxRetain, (CUcontext * context, CUdevice device), *context = (void *)&own_context; retained++)
ANYWHERE(cuDevicePrimaryCtxRelease, (CUdevice device), assert(pushed == 0 && retained-- > 0))
ANYWHERE(cuCtxPushCurrent, (CUcontext context), assert((void *)context == &own_context); pushed++)
IN_CONTEXT(cuCtxPopCurrent, (CUcontext * context), *context = (void *)&own_context; pushed--)
IN_CONTEXT(cuCtxSynchronize, (void), finish_all(); stand_in_counts.device_waits++)
IN_CONTEXT(cuStreamCreate, (CUstream * stream, unsigned flags), *stream = new_stream(flags); live++)
IN_CONTEXT(cuStreamSynchronize, (CUstream stream), finish(stream_of(stream)); stand_in_counts.waits++)
IN_CONTEXT(cuStreamDestroy, (CUstream stream), stream_of(stream)->is_live = false; live--)
IN_CONTEXT(cuEventCreate, (CUevent * event, unsigned flags), *event = calloc(1, sizeof **event); live++)
IN_CONTEXT(cuEventRecord, (CUevent event, CUstream stream), *event = stream_of(stream)->past)
IN_CONTEXT(cuEventDestroy, (CUevent event), free(event); live--)
IN_CONTEXT(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
           include(&stream_of(stream)->past, event); enqueue(stream_of(stream), NULL, NULL))
IN_CONTEXT(cuModuleLoadData, (CUmodule * module, const void *image), load(module, image))
IN_CONTEXT(cuModuleUnload, (CUmodule module), live--)
IN_CONTEXT(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name), *function = find(module, name))
IN_CONTEXT(cuMemAlloc, (CUdeviceptr * address, size_t bytes), const char *most = getenv("STAND_IN_FREE_BYTES");
           if (most && bytes > (size_t)atoll(most)) return pthread_mutex_unlock(&lock), CUDA_ERROR_OUT_OF_MEMORY;
           allocate(address, bytes))
IN_CONTEXT(cuMemAllocManaged, (CUdeviceptr * address, size_t bytes, unsigned flags), allocate(address, bytes))
IN_CONTEXT(cuMemFree, (CUdeviceptr address), deallocate(address))
IN_CONTEXT(cuMemcpyHtoDAsync, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),
           queue_copy(stream, (struct copy){(char *)to, from, bytes, true, false}, &stand_in_counts.uploaded))
IN_CONTEXT(cuMemcpyDtoHAsync, (void *to, CUdeviceptr from, size_t bytes, CUstream stream),
           queue_copy(stream, (struct copy){to, (char *)from, bytes, false, true}, &stand_in_counts.downloaded))
IN_CONTEXT(cuMemcpyDtoDAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
           queue_copy(stream, (struct copy){(char *)to, (char *)from, bytes, true, true}, &stand_in_counts.copied))
IN_CONTEXT(cuLaunchKernel,
           (CUfunction function, unsigned groups, unsigned groups_y, unsigned groups_z, unsigned threads,
            unsigned threads_y, unsigned threads_z, unsigned shared_bytes, CUstream stream, void **arguments, void **more),
           assert(function && groups > 0 && groups >> 31 == 0 && threads > 0 && threads <= MOST_THREADS);
           assert(groups_y * groups_z * threads_y * threads_z == 1 && arguments && !more);
           queue_launch(stream, (void *)function, groups, threads, arguments))

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  assert(pushed > 0);
  *handle = (void *)&own_handle;
  live++;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  assert(pushed > 0 && (void *)handle == &own_handle);
  live--;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  assert(stream_of(stream) != LEGACY);
  product_stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

// Matrices are in column-major order.
#define GEMM(name, number) \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, int64_t m, int64_t n, \
                      int64_t k, const number *alpha, const number *a, int64_t a_lead, const number *b, int64_t b_lead, \
                      const number *beta, number *c, int64_t c_lead) { \
    assert(pushed > 0 && *beta == 0 && a_lead > 0 && b_lead > 0 && c_lead >= m); \
    assert(a_lead >= (a_form == CUBLAS_OP_N ? m : k) && b_lead >= (b_form == CUBLAS_OP_N ? k : n)); \
    finish(stream_of(product_stream)); \
    for (int64_t at = 0; at < m * n; at++) { \
      int64_t row = at % m, column = at / m; \
      number sum = 0; \
      for (int64_t step = 0; step < k; step++) { \
        sum += a[a_form == CUBLAS_OP_N ? row + step * a_lead : step + row * a_lead] * \
               b[b_form == CUBLAS_OP_N ? step + column * b_lead : column + step * b_lead]; \
      } \
      c[row + column * c_lead] = *alpha * sum; \
    } \
    return CUBLAS_STATUS_SUCCESS; \
  }
GEMM(cublasSgemm_64, float)
GEMM(cublasDgemm_64, double)

// Python need not free anything as it ends, and its tests read the counts themselves.
__attribute__((destructor)) static void report(void) {
  if (dlsym(RTLD_DEFAULT, "Py_Initialize")) return;
  assert(pushed == 0 && retained == 0 && live == 0);
  fprintf(stderr, "%ld launches\n%ld waits, %ld allocations\n", stand_in_counts.launches, stand_in_counts.waits,
          stand_in_counts.allocations);
}
