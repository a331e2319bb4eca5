// Kernels have these functions too, so they keep to what C, OpenCL C and C++ share.

// The product of two sizes, or -1 if it overflows or either is -1.
static inline int64_t fut_times(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  if (a < 0 || b < 0) return -1;
  return (a | b) >> 31 == 0 || a <= INT64_MAX / b ? a * b : -1;
}

// Narrower integers use the functions for wider ones, and wrap the result. A divisor is zero only in unchecked code.

static inline int64_t fut_quotient(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

static inline int64_t fut_remainder(int64_t a, int64_t b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

static inline int64_t fut_divide(int64_t a, int64_t b) {
  return fut_quotient(a, b) - (fut_remainder(a, b) != 0 && (a < 0) != (b < 0));
}

static inline int64_t fut_modulo(int64_t a, int64_t b) {
  int64_t rest = fut_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline uint64_t fut_unsigned_quotient(uint64_t a, uint64_t b) {
  return b == 0 ? 0 : a / b;
}

static inline uint64_t fut_unsigned_remainder(uint64_t a, uint64_t b) {
  return b == 0 ? 0 : a % b;
}

static inline int32_t fut_quotient32(int32_t a, int32_t b) {
  return b == 0 ? 0 : b == -1 ? (int32_t)(0 - (uint32_t)a) : a / b;
}

static inline int32_t fut_remainder32(int32_t a, int32_t b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

static inline int32_t fut_divide32(int32_t a, int32_t b) {
  return fut_quotient32(a, b) - (fut_remainder32(a, b) != 0 && (a < 0) != (b < 0));
}

static inline int32_t fut_modulo32(int32_t a, int32_t b) {
  int32_t rest = fut_remainder32(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline uint32_t fut_unsigned_quotient32(uint32_t a, uint32_t b) {
  return b == 0 ? 0 : a / b;
}

static inline uint32_t fut_unsigned_remainder32(uint32_t a, uint32_t b) {
  return b == 0 ? 0 : a % b;
}

// Unlike `fmin` and `fmax`, these say which zero they give, so their operands can be swapped.
static inline float fut_fminf(float a, float b) {
  if (FUT_LIKELY(islessgreater(a, b))) return a < b ? a : b;
  return b != b || (a == a && signbit(a)) ? a : b;
}

static inline float fut_fmaxf(float a, float b) {
  if (FUT_LIKELY(islessgreater(a, b))) return a > b ? a : b;
  return b != b || (a == a && !signbit(a)) ? a : b;
}

static inline double fut_fmin(double a, double b) {
  if (FUT_LIKELY(islessgreater(a, b))) return a < b ? a : b;
  return b != b || (a == a && signbit(a)) ? a : b;
}

static inline double fut_fmax(double a, double b) {
  if (FUT_LIKELY(islessgreater(a, b))) return a > b ? a : b;
  return b != b || (a == a && !signbit(a)) ? a : b;
}

static inline int64_t fut_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t fut_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline uint64_t fut_unsigned_min(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

static inline uint64_t fut_unsigned_max(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

static inline int32_t fut_min32(int32_t a, int32_t b) {
  return a < b ? a : b;
}

static inline int32_t fut_max32(int32_t a, int32_t b) {
  return a > b ? a : b;
}

static inline uint32_t fut_unsigned_min32(uint32_t a, uint32_t b) {
  return a < b ? a : b;
}

static inline uint32_t fut_unsigned_max32(uint32_t a, uint32_t b) {
  return a > b ? a : b;
}

static inline uint64_t fut_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

static inline uint64_t fut_shift_left(uint64_t a, uint64_t amount) {
  return amount < 64 ? a << amount : 0;
}

static inline uint64_t fut_shift_right(uint64_t a, uint64_t amount) {
  return amount < 64 ? a >> amount : 0;
}

static inline int64_t fut_shift_right_signed(int64_t a, uint64_t amount) {
  if (amount > 63) amount = 63;
  return a < 0 ? ~(~a >> amount) : a >> amount;
}

static inline uint64_t fut_multiply_high(uint64_t a, uint64_t b) {
#if defined(__SIZEOF_INT128__) && !defined(__OPENCL_VERSION__) && !defined(__CUDACC_RTC__)
  return (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#else
  uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
  uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
  return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
#endif
}

static inline uint64_t fut_multiply_high_signed(int64_t a, int64_t b) {
  return fut_multiply_high((uint64_t)a, (uint64_t)b) - (a < 0 ? (uint64_t)b : 0) - (b < 0 ? (uint64_t)a : 0);
}

static inline int32_t fut_count_ones(uint64_t a) {
  return __builtin_popcountll(a);
}

static inline int32_t fut_leading_zeros(uint64_t a, int32_t width) {
  return a == 0 ? width : __builtin_clzll(a) - (64 - width);
}

static inline int32_t fut_trailing_zeros(uint64_t a, int32_t width) {
  return a == 0 ? width : __builtin_ctzll(a);
}

// The low 64 bits of the whole part, or 0 if that fits neither a signed nor an unsigned integer.
static inline uint64_t fut_truncate(fut_widest a) {
  if (a >= -0x1p63f && a < 0x1p63f) return (uint64_t)(int64_t)a;
  return a > 0 && a < 0x1p64f ? (uint64_t)a : 0;
}

// A finite float that is out of range gives the type's lowest value, as it does in upstream's code on x86-64.
static inline int64_t fut_truncate_signed(fut_widest a, fut_widest lowest) {
  if (a >= lowest && a < -lowest) return (int64_t)a;
  return a - a == 0 ? (int64_t)lowest : 0;
}

static inline fut_widest fut_float_sign(fut_widest a) {
  return a != a ? a : (a > 0) - (a < 0);
}

static inline float fut_from_half(uint16_t bits) {
  uint32_t size = bits & 0x7fff;
  union fut_cell cell;
  if (FUT_LIKELY(size - 0x400 < 0x7800)) cell.u32 = (size << 13) + (112 << 23);
  else if (size < 0x400) cell.f32 = (float)size * 0x1p-24f;
  else cell.u32 = size << 13 | 255 << 23;
  cell.u32 |= (uint32_t)(bits >> 15) << 31;
  return cell.f32;
}

// Rounds once, to the nearest and ties to even.
static inline uint16_t fut_to_half(fut_widest a) {
  union fut_cell cell;
  cell.f64 = a;
  const bool is_double = sizeof a == 8;
  const int dropped = is_double ? 42 : 13;
  // These are the bits of 2^-14, the least normal result, and what 1 adds to an exponent.
  const uint64_t least = is_double ? 0x3f10000000000000 : 0x38800000, doubling = (uint64_t)1024 << dropped;
  uint64_t sign = (is_double ? cell.u64 >> 48 : cell.u32 >> 16) & 0x8000;
  uint64_t size = is_double ? cell.u64 & 0x7fffffffffffffff : cell.u32 & 0x7fffffff;
  if (FUT_LIKELY(size - least < 30 * doubling)) {
    // A carry adds to the exponent, up to that of infinity.
    uint64_t rounded = size + ((uint64_t)1 << (dropped - 1)) - 1 + (size >> dropped & 1);
    return (uint16_t)(sign | (rounded - least + doubling) >> dropped);
  }
  if (size >= least) return (uint16_t)(sign | (a != a ? 0x7e00 | (size >> dropped & 1023) : 0x7c00));
  // The last place of this sum is that of a subnormal result.
  cell.f64 = (a < 0 ? -a : a) + (is_double ? 0x1p28f : 0.5f);
  return (uint16_t)(sign | (is_double ? cell.u64 : cell.u32));
}

static inline uint16_t fut_next_half(uint16_t from, uint16_t towards) {
  float a = fut_from_half(from), b = fut_from_half(towards);
  if (a != a) return from;
  if (b != b || a == b) return towards;
  if (a == 0) return (uint16_t)((towards & 0x8000) | 1);
  return (uint16_t)((a < b) == (a > 0) ? from + 1 : from - 1);
}
