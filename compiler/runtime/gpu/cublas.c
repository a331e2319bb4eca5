struct cublasContext;

#define FUT_GEMM(number) \
  (struct cublasContext *, unsigned, unsigned, int64_t, int64_t, int64_t, const number *, const number *, int64_t, \
   const number *, int64_t, const number *, number *, int64_t)
#define FUT_CUBLAS_FUNCTIONS(X) \
  X(unsigned, cublasCreate_v2, (struct cublasContext **)) \
  X(unsigned, cublasDestroy_v2, (struct cublasContext *)) \
  X(unsigned, cublasSetStream_v2, (struct cublasContext *, struct CUstream_st *)) \
  X(unsigned, cublasSgemm_v2_64, FUT_GEMM(float)) \
  X(unsigned, cublasDgemm_v2_64, FUT_GEMM(double))

enum { FUT_CUBLAS_OP_N = 0, FUT_CUBLAS_OP_T = 1 };

struct fut_cublas {
  struct {
    FUT_CUBLAS_FUNCTIONS(FUT_MEMBER)
  } functions;
  struct cublasContext *handle;
};

static FUT_COLD void fut_close_cublas(struct fut_driver *driver) {
  if (driver->cublas->handle) (void)FUT_WITH_DEVICE(driver, driver->cublas->functions.cublasDestroy_v2(driver->cublas->handle));
  free(driver->cublas);
  driver->cublas = NULL;
}

// It is opened for the first product, so that a program with only small ones runs without it.
static FUT_COLD int fut_open_cublas(struct futhark_context *ctx) {
  static const char *const names[] = {FUT_CUBLAS_FUNCTIONS(FUT_NAME) NULL};
  struct fut_driver *driver = fut_driver(ctx);
  // CUDA 13 has no code for a device before compute capability 7.5.
  int major = driver->architecture < 75 && driver->version >= 13000 ? 12 : driver->version / 1000;
  void *library = fut_open_part_of_toolkit("cublas", "BINDGEN_FUT_CUBLAS", &major);
  if (!library) return fut_lack_part_of_toolkit(ctx, "cublas", "BINDGEN_FUT_CUBLAS");
  struct fut_cublas *it = driver->cublas = calloc(1, sizeof *it);
  if (!it) return fut_fail_on_host(ctx);
  driver->close_cublas = fut_close_cublas;
  const char *missing = fut_find_functions(library, names, &it->functions);
  unsigned code = missing ? 1 : FUT_WITH_DEVICE(driver, it->functions.cublasCreate_v2(&it->handle));
  if (code) it->handle = NULL;
  else code = FUT_WITH_DEVICE(driver, it->functions.cublasSetStream_v2(it->handle, driver->stream));
  if (!code) return 0;
  fut_close_cublas(driver);
  if (missing) return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "cuBLAS has no %s; use CUDA 12 or later", missing);
  return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "cuBLAS failed to start, with status %u", code);
}

// Takes a matrix's strides, and gives its leading dimension. cuBLAS sees its transpose, if its rows have no gaps.
static int64_t fut_leading(int64_t rows, int64_t columns, const union fut_cell *strides, unsigned *form) {
  int64_t across = columns <= 1 ? 1 : strides[1].i64, down = rows > 1 ? strides[0].i64 : across == 1 ? columns : 1;
  *form = across == 1 && down >= columns ? FUT_CUBLAS_OP_N : FUT_CUBLAS_OP_T;
  return fut_max(1, *form == FUT_CUBLAS_OP_N ? down : across);
}

// Reads the cells that `src/backend/lower/foreign.rs` fills. In column-major order, the product is `b` times `a`.
static int fut_cublas_product(struct futhark_context *ctx, const union fut_cell *cells) {
  struct fut_driver *driver = fut_driver(ctx);
  int64_t rows = cells[1].i64, depth = cells[2].i64, columns = cells[3].i64;
  if (rows == 0 || columns == 0) return 0;
  if (!driver->cublas && fut_open_cublas(ctx)) return ctx->status;
  void *matrices[3];
  for (int at = 0; at < 3; at++) {
    // With no depth, the factors have no elements, and any address will do.
    const void *address = cells[depth == 0 ? 10 : 4 + 3 * at].address;
    struct fut_buffer *buffer = fut_buffer_around(ctx, address, 1);
    if (!buffer || fut_hand_to_device(ctx, buffer, at == 2)) return ctx->status;
    matrices[at] = (void *)((uintptr_t)buffer->handle + fut_offset(address));
  }
  unsigned a_form = FUT_CUBLAS_OP_N, b_form = FUT_CUBLAS_OP_N;
  int64_t a_lead = depth == 0 ? 1 : fut_leading(rows, depth, cells + 5, &a_form);
  int64_t b_lead = depth == 0 ? columns : fut_leading(depth, columns, cells + 8, &b_form);
#define FUT_CALL(gemm, number) \
  FUT_WITH_DEVICE(driver, driver->cublas->functions.gemm(driver->cublas->handle, b_form, a_form, columns, rows, depth, \
                                                         &(number){1}, matrices[1], b_lead, matrices[0], a_lead, \
                                                         &(number){0}, matrices[2], columns))
  unsigned code = cells[0].i64 == 4 ? FUT_CALL(cublasSgemm_v2_64, float) : FUT_CALL(cublasDgemm_v2_64, double);
#undef FUT_CALL
  return code ? fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "cuBLAS failed to multiply, with status %u", code) : 0;
}
