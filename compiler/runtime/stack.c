#if defined(__linux__) && !defined(__GLIBC__)
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

// How much stack recursion may use if the system won't tell, as on a coroutine's, and the most that it may ever use.
#define FUT_STACK_UNKNOWN ((uintptr_t)256 << 10)
#define FUT_STACK_MOST ((uintptr_t)1 << 30)
// This is kept for the frames that are not checked and for a failure's message, if the stack is large enough.
#define FUT_STACK_SPARE ((uintptr_t)32 << 10)

struct fut_stack_bounds {
  uintptr_t low, size;
};

static FUT_COLD struct fut_stack_bounds fut_find_stack(void) {
  struct fut_stack_bounds stack = {0, 0};
#if defined(__linux__) && !defined(__GLIBC__)
  // Of the main thread's stack, musl reports only what has been used so far. The program's name is at its very top.
  struct rlimit limit;
  if (syscall(SYS_gettid) == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
    stack.size = limit.rlim_cur < FUT_STACK_MOST ? limit.rlim_cur : FUT_STACK_MOST;
    stack.low = getauxval(AT_EXECFN) + 4096 - stack.size;
    if ((uintptr_t)__builtin_frame_address(0) - stack.low < stack.size) return stack;
  }
#endif
#if defined(__linux__) && defined(_GNU_SOURCE)
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void *low;
    size_t size;
    if (pthread_attr_getstack(&attributes, &low, &size) == 0) stack = (struct fut_stack_bounds){(uintptr_t)low, size};
    pthread_attr_destroy(&attributes);
  }
#elif defined(__APPLE__)
  stack.size = pthread_get_stacksize_np(pthread_self());
  stack.low = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - stack.size;
#endif
  return stack;
}

// The lowest address for the frames of a recursion that begins at `start`.
static FUT_PLAIN uintptr_t fut_stack_floor(uintptr_t start) {
  // For the main thread, finding these takes longer than many calls.
  static __thread struct fut_stack_bounds stack;
  if (stack.size == 0) stack = fut_find_stack();
  uintptr_t room = start - stack.low;
  if (room > stack.size) return start - FUT_STACK_UNKNOWN;
  if (room > FUT_STACK_MOST) room = FUT_STACK_MOST;
  return start - room + room / 8 + (room / 2 < FUT_STACK_SPARE ? room / 2 : FUT_STACK_SPARE);
}

static FUT_OUT_OF_LINE bool fut_check_stack(struct futhark_context *ctx, const char *place) {
  // Sanitizers move local variables off the stack.
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (ctx->stack_floor == 0) ctx->stack_floor = fut_stack_floor(here);
  if (here >= ctx->stack_floor) return true;
  fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "%s: recursion is too deep for this thread's stack", place);
  return false;
}
