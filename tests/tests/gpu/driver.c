// Stands in for NVIDIA's driver and cuBLAS, with the host's memory for the device's. It runs no kernel, aborts on a call
// that breaks a rule of their manuals, and prints some counts as a process ends.
#include <assert.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_initialised, retained, live, launches, waits, allocations;
static _Thread_local int pushed;
static char own_context, own_stream, own_handle;

#define IN_CONTEXT(name, parameters, body) \
  CUresult name parameters { \
    assert(pushed > 0 && retained > 0); \
    body; \
    return CUDA_SUCCESS; \
  }
#define ANYWHERE(name, parameters, body) \
  CUresult name parameters { \
    assert(is_initialised); \
    body; \
    return CUDA_SUCCESS; \
  }
#define IS_OURS(stream) assert((void *)stream == &own_stream)

CUresult cuInit(unsigned flags) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  is_initialised = flags == 0 && !(visible && !*visible);
  return is_initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static int attribute(CUdevice_attribute which, CUdevice device) {
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return device == 0 ? 9 : 99;
  return which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 132 : 0;
}

static void allocate(CUdeviceptr *address, size_t bytes) {
  assert(bytes > 0);
  *address = (CUdeviceptr)calloc(1, bytes);
  live++, allocations++;
}

static void load(CUmodule *module, const char *image) {
  int is_elf = memcmp(image, "\177ELF", 4) == 0;
  assert(is_elf || strstr(image, ".entry fut_kernel0"));
  fputs(is_elf ? "loaded machine code\n" : "loaded PTX\n", stderr);
  *module = (void *)&own_context;
  live++;
}

ANYWHERE(cuGetErrorString, (CUresult code, const char **text), *text = "a failure")
ANYWHERE(cuDriverGetVersion, (int *version), *version = CUDA_VERSION)
ANYWHERE(cuDeviceGetCount, (int *count), *count = 2)
ANYWHERE(cuDeviceGet, (CUdevice * device, int number), *device = number)
ANYWHERE(cuDeviceGetName, (char *name, int room, CUdevice device), snprintf(name, room, device ? "Future" : "Present"))
ANYWHERE(cuDeviceGetAttribute, (int *value, CUdevice_attribute which, CUdevice device), *value = attribute(which, device))
ANYWHERE(cuDeviceTotalMem, (size_t *bytes, CUdevice device), *bytes = (size_t)1 << 33)
ANYWHERE(cuDevicePrimaryCtxRetain, (CUcontext * context, CUdevice device), *context = (void *)&own_context; retained++)
ANYWHERE(cuDevicePrimaryCtxRelease, (CUdevice device), assert(pushed == 0 && retained-- > 0))
ANYWHERE(cuCtxPushCurrent, (CUcontext context), assert((void *)context == &own_context); pushed++)
IN_CONTEXT(cuCtxPopCurrent, (CUcontext * context), *context = (void *)&own_context; pushed--)
IN_CONTEXT(cuStreamCreate, (CUstream * stream, unsigned flags), *stream = (void *)&own_stream; live++)
IN_CONTEXT(cuStreamSynchronize, (CUstream stream), IS_OURS(stream); waits++)
IN_CONTEXT(cuStreamDestroy, (CUstream stream), IS_OURS(stream); live--)
IN_CONTEXT(cuModuleLoadData, (CUmodule * module, const void *image), load(module, image))
IN_CONTEXT(cuModuleUnload, (CUmodule module), live--)
IN_CONTEXT(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name), *function = (void *)module)
IN_CONTEXT(cuMemAlloc, (CUdeviceptr * address, size_t bytes), allocate(address, bytes))
IN_CONTEXT(cuMemAllocManaged, (CUdeviceptr * address, size_t bytes, unsigned flags), allocate(address, bytes))
IN_CONTEXT(cuMemFree, (CUdeviceptr address), free((void *)address); live--)
IN_CONTEXT(cuMemcpyHtoDAsync, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),
           IS_OURS(stream); memcpy((void *)to, from, bytes))
IN_CONTEXT(cuMemcpyDtoHAsync, (void *to, CUdeviceptr from, size_t bytes, CUstream stream),
           IS_OURS(stream); memcpy(to, (void *)from, bytes))
IN_CONTEXT(cuMemcpyDtoDAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
           IS_OURS(stream); assert(to + bytes <= from || from + bytes <= to); memcpy((void *)to, (void *)from, bytes))
IN_CONTEXT(cuLaunchKernel,
           (CUfunction function, unsigned groups, unsigned groups_y, unsigned groups_z, unsigned threads,
            unsigned threads_y, unsigned threads_z, unsigned shared_bytes, CUstream stream, void **arguments, void **more),
           IS_OURS(stream); assert(function && groups > 0 && groups >> 31 == 0 && threads > 0 && threads <= 256);
           assert(groups_y * groups_z * threads_y * threads_z == 1 && arguments && !more); launches++)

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
  IS_OURS(stream);
  return CUBLAS_STATUS_SUCCESS;
}

// Matrices are in column-major order.
#define GEMM(name, number) \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, int64_t m, int64_t n, \
                      int64_t k, const number *alpha, const number *a, int64_t a_lead, const number *b, int64_t b_lead, \
                      const number *beta, number *c, int64_t c_lead) { \
    assert(pushed > 0 && *beta == 0 && a_lead > 0 && b_lead > 0 && c_lead >= m); \
    assert(a_lead >= (a_form == CUBLAS_OP_N ? m : k) && b_lead >= (b_form == CUBLAS_OP_N ? k : n)); \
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

__attribute__((destructor)) static void report(void) {
  assert(pushed == 0 && retained == 0 && live == 0);
  fprintf(stderr, "%d launches\n%d waits, %d allocations\n", launches, waits, allocations);
}
