// With no pool, the BLAS keeps its own threads.
static int fut_blas_product(struct futhark_context *ctx, const struct fut_blas *blas, const union fut_cell *cells) {
  (void)ctx;
  fut_multiply(fut_read_factors(blas, cells));
  return 0;
}
