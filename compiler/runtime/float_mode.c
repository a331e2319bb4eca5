// A thread's mode says how floats round, whether subnormals count as zero, and which exceptions trap. Callers such as
// JAX change it, and a new thread inherits it, but compiled code always runs in the standard one.
#if defined(__x86_64__)
#define FUT_STANDARD_MODE 0x1f80
// The others record exceptions.
#define FUT_MODE_BITS 0xffc0
#else
#define FUT_STANDARD_MODE 0
#define FUT_MODE_BITS UINT32_MAX
#endif

static inline uint32_t fut_float_mode(void) {
#if defined(__x86_64__)
  uint32_t mode;
  __asm__ volatile("stmxcsr %0" : "=m"(mode));
#elif defined(__aarch64__)
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#else
  uint32_t mode = FUT_STANDARD_MODE;
#endif
  return (uint32_t)mode;
}

// Gives the mode that the thread had. The code between two such calls must be out of line, or it could move past them.
static FUT_PLAIN uint32_t fut_swap_float_mode(uint32_t mode) {
  uint32_t before = fut_float_mode();
#if defined(__x86_64__)
  __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode) : "memory");
#else
  (void)mode;
#endif
  return before;
}

static inline bool fut_has_standard_mode(void) {
  return (fut_float_mode() & FUT_MODE_BITS) == FUT_STANDARD_MODE;
}
