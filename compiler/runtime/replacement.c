#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__)
#error "the C compiler has options that would change results"
#endif

// A linker may bring a math library of its own, as Zig's does, so the JIT says where each function is.
#undef FUT_FROM_LIBRARY
#define FUT_FROM_LIBRARY(function) fut_library_##function

static inline void *fut_registered(struct futhark_context *ctx, int number) {
  return ((const struct fut_jit_program *)ctx->cfg->program)->registered[number];
}

// A script that stands in for the C compiler can add any option, and not every option defines a macro.
static FUT_TARGET bool fut_is_exact(void) {
  volatile double given[] = {1 + 0x1p-27, 1 + 0x1p-26, 0x1p60, 5, 3, -0.0, NAN};
  double root = given[0], square = given[1], large = given[2], five = given[3], three = given[4];
  double product = root * root, sum = large + five, zero = given[5] + 0.0, nan = given[6];
  volatile double found[] = {product - square, sum - large, five / 3.0, five / three, zero};
  return found[0] == 0 && found[1] == 0 && found[2] == found[3] && 1 / found[4] > 0 && nan != nan && sizeof 0.1 == 8;
}
