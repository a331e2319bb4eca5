#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _WIN32
#include <windows.h>
typedef SRWLOCK fut_mutex;
#define FUT_MUTEX_INIT(mutex) InitializeSRWLock(mutex)
#define FUT_MUTEX_DESTROY(mutex) (void)(mutex)
#define FUT_LOCK(mutex) AcquireSRWLockExclusive(mutex)
#define FUT_UNLOCK(mutex) ReleaseSRWLockExclusive(mutex)
#else
#include <pthread.h>
typedef pthread_mutex_t fut_mutex;
#define FUT_MUTEX_INIT(mutex) pthread_mutex_init(mutex, NULL)
#define FUT_MUTEX_DESTROY(mutex) pthread_mutex_destroy(mutex)
#define FUT_LOCK(mutex) pthread_mutex_lock(mutex)
#define FUT_UNLOCK(mutex) pthread_mutex_unlock(mutex)
#endif

#ifndef __GNUC__
#error "this library needs the vector extensions of GCC or Clang"
#endif

#define FUT_OUT_OF_LINE __attribute__((noinline))
#define FUT_COLD __attribute__((cold, noinline))
#define FUT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FUT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
// Keeps the C compiler from vectorising a loop.
#define FUT_AS_WRITTEN __asm__ volatile("")

#if defined(__x86_64__)
#define FUT_PAUSE __builtin_ia32_pause()
#elif defined(__aarch64__)
#define FUT_PAUSE __asm__ volatile("yield")
#else
#define FUT_PAUSE (void)0
#endif

static int64_t fut_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
