// Starts a context. Upstream's GPU back ends exit the process when they can't, so look for the device first, and catch
// what exits remain.

static bf_config *bf_config_new(void *program) {
  (void)program;
  return futhark_context_config_new();
}

#if BF_GPU && !BF_BUNDLED

#include <setjmp.h>

#if defined(FUTHARK_BACKEND_opencl)
static const char *bf_missing_device(void) {
  cl_uint platforms = 0;
  if (clGetPlatformIDs(0, NULL, &platforms) == CL_SUCCESS && platforms > 0) return NULL;
  return "there is no OpenCL platform; install your GPU's OpenCL driver, or PoCL (Debian's pocl-opencl-icd) to run on "
         "the CPU, or build the library for the multicore back end";
}
#elif defined(FUTHARK_BACKEND_cuda)
static const char *bf_missing_device(void) {
  int devices = 0;
  if (cuInit(0) == CUDA_SUCCESS && cuDeviceGetCount(&devices) == CUDA_SUCCESS && devices > 0) return NULL;
  return "there is no CUDA device; install NVIDIA's driver and check that nvidia-smi lists a GPU, or build the library "
         "for the multicore back end";
}

static void *bf_device_detach(void) {
  CUcontext device = NULL;
  cuCtxPopCurrent(&device);
  return device;
}

static void bf_device_attach(void *device) { cuCtxPushCurrent(device); }
#else
static const char *bf_missing_device(void) {
  int devices = 0;
  if (hipGetDeviceCount(&devices) == hipSuccess && devices > 0) return NULL;
  return "there is no HIP device; install the ROCm driver and check that rocminfo lists a GPU, or build the library "
         "for the multicore back end";
}
#endif

static __thread jmp_buf *bf_starting;

// The library's calls of `exit` come here.
#undef exit
extern void exit(int);
void BF_EXIT(int status) {
  if (bf_starting != NULL) longjmp(*bf_starting, 1);
  exit(status);
}

static bf_context *bf_try_start(bf_config *config, const char **problem) {
  jmp_buf gave_up;
  if ((*problem = bf_missing_device()) != NULL) return NULL;
  if (setjmp(gave_up) != 0) {
    bf_starting = NULL;
    *problem = "Futhark could not set up the device or compile its kernels, and has said why on standard error";
    return NULL;
  }
  *problem = "there is no memory for it";
  bf_starting = &gave_up;
  bf_context *context = futhark_context_new(config);
  bf_starting = NULL;
  return context;
}

#else

static bf_context *bf_try_start(bf_config *config, const char **problem) {
  *problem = "there is no memory for it";
  return futhark_context_new(config);
}

#endif

#if BF_GPU

#include <pthread.h>

// PoCL crashes if two threads list its devices for the first time at once. The lock is weak, so that the libraries in
// one binary share it.
__attribute__((weak)) pthread_mutex_t bindgen_fut_start_lock = PTHREAD_MUTEX_INITIALIZER;

#endif

static bf_context *bf_context_new(void *program, bf_config *config, const char **problem) {
  (void)program;
#if BF_GPU
  pthread_mutex_lock(&bindgen_fut_start_lock);
#endif
  bf_context *context = bf_try_start(config, problem);
#if BF_GPU
  pthread_mutex_unlock(&bindgen_fut_start_lock);
#endif
  return context;
}
