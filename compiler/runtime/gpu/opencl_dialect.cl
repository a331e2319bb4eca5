#if FUT_USES_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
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
// PoCL 7 repeats a load on the far side of a barrier, where the memory may have changed, unless the load is volatile.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define FUT_GLOBAL volatile __global
#define FUT_LOCAL volatile __local
#else
#define FUT_GLOBAL __global
#define FUT_LOCAL __local
#endif
#define FUT_SHARED FUT_LOCAL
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
#define FUT_HAS_FLOAT_ATOMICS 0
#define __builtin_popcountll(a) popcount((ulong)(a))
#define __builtin_clzll(a) clz((ulong)(a))
#define __builtin_ctzll(a) popcount(~(ulong)(a) & ((ulong)(a) - 1))

// The host defines FUT_HAS_SCOPES if atomics can name the whole device, and FUT_IS_COHERENT if groups may wait for one
// another. Without that, no group reads what another writes in the same launch, except by a swap or an addition.
#define FUT_SHARED_SWAP32 atomic_cmpxchg
#define FUT_SHARED_SWAP64 atom_cmpxchg
#define FUT_SHARED_ADD32 atomic_add
#define FUT_SHARED_ADD64 atom_add
#if FUT_HAS_SCOPES
#define FUT_ATOMIC(word, address) (volatile __global atomic_##word *)(address)
#define FUT_ACROSS_DEVICE memory_order_relaxed, memory_scope_device
#define FUT_FENCE atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)
#define FUT_DEFINE_SWAP(name, word) \
  static inline word name(FUT_GLOBAL word *address, word expected, word value) { \
    atomic_compare_exchange_strong_explicit(FUT_ATOMIC(word, address), &expected, value, memory_order_relaxed, \
                                            FUT_ACROSS_DEVICE); \
    return expected; \
  }
FUT_DEFINE_SWAP(FUT_SWAP32, uint)
FUT_DEFINE_SWAP(FUT_SWAP64, ulong)
#define FUT_ADD32(address, value) atomic_fetch_add_explicit(FUT_ATOMIC(uint, address), value, FUT_ACROSS_DEVICE)
#define FUT_ADD64(address, value) atomic_fetch_add_explicit(FUT_ATOMIC(ulong, address), value, FUT_ACROSS_DEVICE)
#define FUT_LOAD32(address) atomic_load_explicit(FUT_ATOMIC(uint, address), FUT_ACROSS_DEVICE)
#define FUT_LOAD64(address) atomic_load_explicit(FUT_ATOMIC(ulong, address), FUT_ACROSS_DEVICE)
#define FUT_STORE32(address, value) atomic_store_explicit(FUT_ATOMIC(uint, address), value, FUT_ACROSS_DEVICE)
#define FUT_STORE64(address, value) atomic_store_explicit(FUT_ATOMIC(ulong, address), value, FUT_ACROSS_DEVICE)
#else
// NVIDIA's driver has no scopes, but its volatile accesses and this fence reach the whole device.
#ifdef cl_nv_pragma_unroll
#define FUT_FENCE asm volatile("membar.gl;" ::: "memory")
#else
#define FUT_FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
#define FUT_SWAP32 atomic_cmpxchg
#define FUT_SWAP64 atom_cmpxchg
#define FUT_ADD32 atomic_add
#define FUT_ADD64 atom_add
#endif
