// As much of CUDA C++ as our kernels use, on one thread of the CPU. Groups run one after another, and the threads of a
// group take turns at its barriers.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <utility>

#include "kernel.h"

static struct {
  unsigned x;
} threadIdx, blockIdx, blockDim, gridDim;

enum fiber_state { RUNNABLE, AT_BARRIER, ENDED };

// A fiber runs threads until one has to wait, so a kernel with no barrier needs only one.
static struct fiber {
  ucontext_t context;
  fiber_state state;
  char stack[1 << 18];
} fibers[MOST_THREADS], *running;
static ucontext_t scheduler;
static unsigned started_threads;
static void (*call_kernel)();

static void give_way(fiber_state state) {
  unsigned thread = threadIdx.x;
  running->state = state;
  swapcontext(&running->context, &scheduler);
  threadIdx.x = thread;
}

static void run_threads() {
  while (started_threads < blockDim.x) threadIdx.x = started_threads++, call_kernel();
  give_way(ENDED);
}

static void run_group() {
  fiber *end = fibers;
  for (started_threads = 0; started_threads < blockDim.x; swapcontext(&scheduler, &running->context)) {
    getcontext(&(running = end++)->context);
    running->context.uc_stack = {running->stack, 0, sizeof running->stack};
    makecontext(&running->context, run_threads, 0);
  }
  for (;;) {
    fiber_state next = ENDED;
    for (fiber *it = fibers; it < end; it++) next = it->state < next ? it->state : next;
    if (next == ENDED) return;
    for (running = fibers; running < end; running++) {
      if (running->state == next) swapcontext(&scheduler, &running->context);
    }
  }
}

template <auto function, class... Parameters, size_t... places>
static void call_with(const uint64_t *cells, std::index_sequence<places...>) {
  function(__builtin_bit_cast(Parameters, cells[places])...);
}

template <auto function, class... Parameters>
static void run_grid(unsigned groups, unsigned threads, const uint64_t *cells) {
  static const uint64_t *arguments;
  arguments = cells, gridDim.x = groups, blockDim.x = threads;
  call_kernel = [] { call_with<function, Parameters...>(arguments, std::index_sequence_for<Parameters...>()); };
  for (blockIdx.x = 0; blockIdx.x < groups; blockIdx.x++) run_group();
}

template <auto function, class... Parameters>
static constexpr kernel describe(void (*)(Parameters...)) {
  return {sizeof...(Parameters), run_grid<function, Parameters...>};
}

template <class T, class U, class V>
static T atomicCAS(T *address, U expected, V value) {
  return *address == (T)expected ? std::exchange(*address, value) : *address;
}

template <class T, class U>
static T atomicAdd(T *address, U value) {
  return std::exchange(*address, *address + value);
}

#define __CUDA_ARCH__ 900
#define __global__
#define __launch_bounds__(...)
#define __shared__ static
#define __syncthreads() give_way(AT_BARRIER)
#define __syncwarp(...) give_way(RUNNABLE)
#define __threadfence() (void)0
#define __int_as_float(bits) __builtin_bit_cast(float, bits)

static int __popcll(uint64_t bits) {
  return __builtin_popcountll(bits);
}

static int __clzll(uint64_t bits) {
  return bits ? __builtin_clzll(bits) : 64;
}

static int __ffsll(uint64_t bits) {
  return __builtin_ffsll(bits);
}

// The kernels declare these themselves, and not as the C library does.
#define int64_t device_int64_t
#define uint64_t device_uint64_t
