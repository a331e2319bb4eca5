// Lets upstream's code build with CUDA 13, where cuCtxCreate has one more parameter.
// It comes before that code, which needs this defined before any header.
#define _GNU_SOURCE
#include <cuda.h>

#if CUDA_VERSION >= 13000
#undef cuCtxCreate
#define cuCtxCreate(context, flags, device) cuCtxCreate_v4(context, NULL, flags, device)
#endif
