#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;

#define FUT_KERNEL __kernel void
#define FUT_FULL_KERNEL __kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
#define FUT_GLOBAL __global
#define FUT_LOCAL __local
#define FUT_SHARED __local
#define FUT_ADDRESS(name) __global char *name##_buffer, ulong name##_offset
#define FUT_INPUT(name) __global char *restrict name##_buffer, ulong name##_offset
#define FUT_AT(name) (name##_buffer + name##_offset)
#define FUT_THREAD get_local_id(0)
#define FUT_THREADS get_local_size(0)
#define FUT_GROUP get_group_id(0)
#define FUT_GROUPS get_num_groups(0)
#define FUT_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
// PoCL's compiler crashes on an unrolled loop ahead of a barrier.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define FUT_UNROLL
#else
#define FUT_UNROLL _Pragma("unroll 4")
#endif
// On NVIDIA's driver, `mem_fence` reaches only as far as the group.
#ifdef cl_nv_pragma_unroll
#define FUT_FENCE asm volatile("membar.gl;" ::: "memory")
#else
#define FUT_FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
#define FUT_SWAP32(address, expected, value) atomic_cmpxchg(address, expected, value)
#define FUT_SWAP64(address, expected, value) atom_cmpxchg(address, expected, value)
#define FUT_ADD32(address, value) atomic_add(address, value)
#define FUT_ADD64(address, value) atom_add(address, value)
#define FUT_HAS_FLOAT_ATOMICS 0
#define __builtin_popcountll(a) popcount((ulong)(a))
#define __builtin_clzll(a) clz((ulong)(a))
#define __builtin_ctzll(a) popcount(~(ulong)(a) & ((ulong)(a) - 1))
