#define FUT_TIMES2(x) x, x
#define FUT_TIMES4(x) FUT_TIMES2(x), FUT_TIMES2(x)
#define FUT_TIMES8(x) FUT_TIMES4(x), FUT_TIMES4(x)
#define FUT_TIMES16(x) FUT_TIMES8(x), FUT_TIMES8(x)
#define FUT_TIMES32(x) FUT_TIMES16(x), FUT_TIMES16(x)
#define FUT_TIMES64(x) FUT_TIMES32(x), FUT_TIMES32(x)

#if defined(__clang__) || __GNUC__ >= 12
#define FUT_FROM2(n) n, n + 1
#define FUT_FROM4(n) FUT_FROM2(n), FUT_FROM2(n + 2)
#define FUT_FROM8(n) FUT_FROM4(n), FUT_FROM4(n + 4)
#define FUT_FROM16(n) FUT_FROM8(n), FUT_FROM8(n + 8)
#define FUT_FROM32(n) FUT_FROM16(n), FUT_FROM16(n + 16)
#define FUT_FROM64(n) FUT_FROM32(n), FUT_FROM32(n + 32)
#define FUT_PART(part, whole, first, lanes) part = __builtin_shufflevector(whole, whole, FUT_FROM##lanes(first))
#define FUT_JOIN(whole, low, high, lanes) whole = __builtin_shufflevector(low, high, FUT_FROM##lanes(0))
#define FUT_SHUFFLE(indices, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define FUT_SHUFFLE(indices, a, b, ...) __builtin_shuffle(a, b, (indices){__VA_ARGS__})
#define FUT_PART(part, whole, first, lanes) \
  memcpy(&part, (char *)(__typeof__(whole)[]){whole} + first * sizeof part[0], sizeof part)
#define FUT_JOIN(whole, low, high, lanes) memcpy(&whole, (__typeof__(low)[]){low, high}, sizeof whole)
#endif

// GCC 12 crashes on half of a reinterpreted vector if it can see the scalars that the vector was made of.
#if !defined(__clang__) && __GNUC__ == 12 && defined(__x86_64__)
#define FUT_ASSEMBLE(whole, ...) __asm__("" : "=v"(whole) : "0"((__typeof__(whole)){__VA_ARGS__}))
#elif !defined(__clang__) && __GNUC__ == 12 && defined(__aarch64__)
#define FUT_ASSEMBLE(whole, ...) __asm__("" : "=w"(whole) : "0"((__typeof__(whole)){__VA_ARGS__}))
#else
#define FUT_ASSEMBLE(whole, ...) whole = (__typeof__(whole)){__VA_ARGS__}
#endif

// A build for one machine can name its target, 1 for AVX2 or 2 for AVX-512. Any other machine then runs scalar loops.
#if !defined(FUT_ONLY_TARGET) || !defined(__x86_64__)
#undef FUT_ONLY_TARGET
#define FUT_ONLY_TARGET 0
#endif

#if !defined(__x86_64__)
#define FUT_HAS_TARGET(target) 0
#elif FUT_ONLY_TARGET
#define FUT_HAS_TARGET(target) (FUT_ONLY_TARGET == target)
#else
#define FUT_HAS_TARGET(target) 1
#endif

#if defined(__x86_64__)
#define FUT_X86
#define FUT_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
// In Clang 18 to 21, registers of 512 bits are a feature of their own, which `zig cc` turns off.
#if defined(__clang__) && !defined(__apple_build_version__) && __clang_major__ >= 18 && __clang_major__ <= 21
#define FUT_512_BITS ",evex512"
#else
#define FUT_512_BITS ""
#endif
#define FUT_AVX512 __attribute__((target("avx2,fma,bmi,bmi2,popcnt,avx512f,avx512dq,avx512bw,avx512vl" FUT_512_BITS)))
#define FUT_AVX_SQRT(suffix, root, x) __asm__("vsqrt" #suffix " %1, %0" : "=v"(root) : "v"(x))
#ifdef __clang__
#define FUT_AVX_CONVERT(instruction, to, x) to = __builtin_convertvector(x, __typeof__(to))
#else
#define FUT_AVX_CONVERT(instruction, to, x) __asm__(#instruction " %1, %0" : "=v"(to) : "v"(x))
#endif
#define FUT_UNARY(instruction, class, to, x) __asm__(instruction " %1, %0" : "=" class(to) : class(x))
#define FUT_BINARY(instruction, class, to, a, b) __asm__(instruction " %2, %1, %0" : "=" class(to) : class(a), class(b))
#define FUT_TERNARY(instruction, class, to, a, b, c) \
  __asm__(instruction " %3, %2, %0" : "=" class(to) : "0"(a), class(b), class(c))
// The instruction ignores only a quiet NaN, and it makes any other quiet.
#define FUT_EXTREMUM(instruction, class, to, a, b) \
  do { \
    __typeof__(to) left, right; \
    FUT_BINARY(instruction, class, left, a, a); \
    FUT_BINARY(instruction, class, right, b, b); \
    FUT_BINARY(instruction, class, to, left, right); \
  } while (0)
// Before GCC 12, the builtin destroys vectors that are still in use (GCC bug 82735). Clang clears registers by itself.
#if !defined(__clang__) && __GNUC__ >= 12
#define FUT_CLEAR_UPPER_HALVES() __builtin_ia32_vzeroupper()
#else
#define FUT_CLEAR_UPPER_HALVES() (void)0
#endif
#define FUT_AVX_ANY(any, mask) __asm__("vptest %1, %1" : "=@ccnz"(any) : "x"(mask))
#define FUT_SIGNS(prefix, instruction, to, mask) __asm__(prefix #instruction " %1, %k0" : "=r"(to) : "x"(mask))
#ifdef __AVX__
#define FUT_VEX "v"
#define FUT_SQRT_ps(root, x) FUT_AVX_SQRT(ps, root, x)
#define FUT_SQRT_pd(root, x) FUT_AVX_SQRT(pd, root, x)
#else
#define FUT_VEX ""
#define FUT_SQRT_ps(root, x) __asm__("sqrtps %1, %0" : "=x"(root) : "x"(x))
#define FUT_SQRT_pd(root, x) __asm__("sqrtpd %1, %0" : "=x"(root) : "x"(x))
#endif
#elif defined(__aarch64__)
#define FUT_SQRT_ps(root, x) __asm__("fsqrt %0.4s, %1.4s" : "=w"(root) : "w"(x))
#define FUT_SQRT_pd(root, x) __asm__("fsqrt %0.2d, %1.2d" : "=w"(root) : "w"(x))
#else
#define FUT_SQRT_ps(root, x) root = (__typeof__(x)){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}
#define FUT_SQRT_pd(root, x) root = (__typeof__(x)){sqrt(x[0]), sqrt(x[1])}
#endif
#define FUT_SIGNS_BY_LANE(to, mask) \
  to = 0; \
  for (size_t lane = 0; lane < sizeof mask / sizeof mask[0]; lane++) to |= (uint64_t)(mask[lane] & 1) << lane
#ifndef FUT_SIGNS
#define FUT_SIGNS(prefix, instruction, to, mask) FUT_SIGNS_BY_LANE(to, mask)
#endif
#define FUT_ANY(any, words) any = ((words)[0] | (words)[1]) != 0

// The number of the best target that the processor and the system support, and the environment allows.
static FUT_COLD int fut_find_instruction_set(void) {
#ifdef FUT_X86
  enum { FMA = 1 << 12, POPCNT = 1 << 23, OSXSAVE = 1 << 27, AVX = 1 << 28, BMI = 1 << 3, AVX2 = 1 << 5, BMI2 = 1 << 8 };
  const uint32_t basic = FMA | POPCNT | OSXSAVE | AVX, avx2 = BMI | AVX2 | BMI2, avx512_f_dq_bw_vl = 0xc0030000;
  const uint32_t ymm_state = 0x06, zmm_state = 0xe0;
  const char *limit = getenv("BINDGEN_FUT_INSTRUCTION_SET");
  if (limit && strcmp(limit, "baseline") == 0) return 0;
  uint32_t a, b, c, d, saved_state;
  __asm__ volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1), "c"(0));
  if ((c & basic) != basic) return 0;
  __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
  __asm__ volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(7), "c"(0));
  if ((saved_state & ymm_state) != ymm_state || (b & avx2) != avx2) return 0;
  if (limit && strcmp(limit, "avx2") == 0) return 1;
  return (saved_state & zmm_state) == zmm_state && (b & avx512_f_dq_bw_vl) == avx512_f_dq_bw_vl ? 2 : 1;
#else
  return 0;
#endif
}

static inline int fut_instruction_set(struct futhark_context *ctx) {
  if (ctx->instruction_set == 0) ctx->instruction_set = 1 + fut_find_instruction_set();
  return ctx->instruction_set - 1;
}

static FUT_OUT_OF_LINE void *fut_pad(void *to, const void *row, int64_t at, int64_t length, int64_t count,
                                     int64_t size) {
  memset(to, 0, (size_t)(count * size));
  if (at <= -count || at >= length) return to;
  int64_t first = at < 0 ? -at : 0, end = length - count < at ? length - at : count;
  memcpy((char *)to + first * size, (const char *)row + (at + first) * size, (size_t)((end - first) * size));
  return to;
}

static inline void *fut_window(void *scratch, void *row, int64_t at, int64_t length, int64_t count, int64_t size) {
  if (FUT_LIKELY(at >= 0 && at <= length - count)) return (char *)row + at * size;
  return fut_pad(scratch, row, at, length, count, size);
}

static FUT_COLD int64_t fut_first_set(const void *mask, int64_t size) {
  int64_t at = 0;
  while (((const char *)mask)[at * size] == 0) at++;
  return at;
}
