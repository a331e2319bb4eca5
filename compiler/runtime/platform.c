#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef __GNUC__
#error "this library needs the vector extensions of GCC or Clang"
#endif

// Every program carries this runtime, so the C compiler is asked to spend little time on it. What is cold needs no
// speed, and what is plain gains nothing from being copied, unrolled or vectorised.
#define FUT_OUT_OF_LINE __attribute__((noinline))
#if defined(__OPTIMIZE__) && !defined(__clang__)
#define FUT_COLD __attribute__((cold, noinline, optimize("O0")))
#define FUT_PLAIN __attribute__((noinline, optimize("O1")))
#else
#define FUT_COLD __attribute__((cold, noinline))
#define FUT_PLAIN FUT_OUT_OF_LINE
#endif

#if defined(__SANITIZE_ADDRESS__)
#define FUT_CHECKS_ADDRESSES 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define FUT_CHECKS_ADDRESSES 1
#endif
#endif
#ifndef FUT_CHECKS_ADDRESSES
#define FUT_CHECKS_ADDRESSES 0
#endif

// Outside its ISO modes, GCC would fuse products into sums wherever the processor can.
#if !defined(__clang__) && !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#endif

// Hides which function is called. A C compiler's own value for a constant argument may not be the library's.
#define FUT_FROM_LIBRARY(function) \
  (__extension__({ \
    __typeof__(&function) hidden = function; \
    __asm__("" : "+r"(hidden)); \
    hidden; \
  }))

#define FUT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FUT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
// Keeps the C compiler from vectorising a loop.
#define FUT_AS_WRITTEN __asm__ volatile("")
#define FUT_UNROLL _Pragma("GCC unroll 4")

#if defined(__x86_64__)
#define FUT_PAUSE __builtin_ia32_pause()
#elif defined(__aarch64__)
#define FUT_PAUSE __asm__ volatile("yield")
#else
#define FUT_PAUSE (void)0
#endif

// In a kernel that has no doubles, this is `float`.
typedef double fut_widest;

// Code that only a GPU's back end has.
#if defined(FUTHARK_BACKEND_opencl) || defined(FUTHARK_BACKEND_cuda)
#define FUT_ON_GPU(code, otherwise) code
#else
#define FUT_ON_GPU(code, otherwise) otherwise
#endif
#define FUT_MAYBE_UNUSED __attribute__((unused))

static FUT_PLAIN int64_t fut_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
