// The C compiler checks a library's own idea of CUDA against NVIDIA's headers.
#include "library.c"

#include <assert.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#define AGREES(result, name, parameters) result(*const agrees_##name) parameters = name;
FUT_CUDA_FUNCTIONS(AGREES)
FUT_NVRTC_FUNCTIONS(AGREES)
FUT_CUBLAS_FUNCTIONS(AGREES)

#define IS_SAME(name) static_assert((int)FUT_##name == (int)name, #name)
IS_SAME(CUDA_ERROR_OUT_OF_MEMORY);
IS_SAME(CU_STREAM_DEFAULT);
IS_SAME(CU_MEM_ATTACH_GLOBAL);
IS_SAME(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
IS_SAME(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
IS_SAME(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
IS_SAME(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
IS_SAME(CUBLAS_OP_N);
IS_SAME(CUBLAS_OP_T);
