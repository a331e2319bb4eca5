typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;

#define FUT_KERNEL extern "C" __global__ void __launch_bounds__(256)
#define FUT_FULL_KERNEL FUT_KERNEL
#define FUT_GLOBAL
#define FUT_LOCAL
#define FUT_SHARED __shared__
#define FUT_ADDRESS(name) char *name##_address
#define FUT_INPUT(name) char *__restrict__ name##_address
#define FUT_AT(name) name##_address
#define FUT_THREAD threadIdx.x
#define FUT_THREADS blockDim.x
#define FUT_GROUP blockIdx.x
#define FUT_GROUPS gridDim.x
#define FUT_BARRIER __syncthreads()
#define FUT_UNROLL _Pragma("unroll 4")
#define FUT_FENCE __threadfence()
#define FUT_IS_COHERENT 1
#define FUT_SWAP32 atomicCAS
#define FUT_SWAP64 atomicCAS
#define FUT_ADD32 atomicAdd
#define FUT_ADD64 atomicAdd
#define FUT_SHARED_SWAP32 atomicCAS
#define FUT_SHARED_SWAP64 atomicCAS
#define FUT_SHARED_ADD32 atomicAdd
#define FUT_SHARED_ADD64 atomicAdd
#define FUT_HAS_FLOAT_ATOMICS (__CUDA_ARCH__ >= 600)
#define __builtin_popcountll(a) __popcll(a)
#define __builtin_clzll(a) __clzll(a)
#define __builtin_ctzll(a) (__ffsll(a) - 1)
#define islessgreater(a, b) ((a) < (b) || (a) > (b))
#define NAN __int_as_float(0x7fc00000)
#define INFINITY __int_as_float(0x7f800000)
