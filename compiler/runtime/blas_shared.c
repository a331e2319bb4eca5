// OpenBLAS keeps buffers for only so many callers at a time.
#define FUT_MOST_TILES 64

// How many products are running, and how many threads OpenBLAS had before them, if that was more than one.
static int fut_blas_users, fut_blas_threads;

// Its count of threads is the whole process's. In whatever order these steps interleave, it is restored in the end.
static void fut_hold_blas_threads(const struct fut_blas *blas) {
  __atomic_add_fetch(&fut_blas_users, 1, __ATOMIC_SEQ_CST);
  int threads = blas->get_threads();
  if (threads <= 1) return;
  blas->set_threads(1);
  __atomic_store_n(&fut_blas_threads, threads, __ATOMIC_SEQ_CST);
}

static void fut_free_blas_threads(const struct fut_blas *blas) {
  if (__atomic_sub_fetch(&fut_blas_users, 1, __ATOMIC_SEQ_CST) > 0) return;
  int threads = __atomic_exchange_n(&fut_blas_threads, 0, __ATOMIC_SEQ_CST);
  if (threads > 1) blas->set_threads(threads);
}

// The shared cells have the product, and how many tiles there are down and across.
static int fut_multiply_tile(struct futhark_context *ctx, union fut_cell *shared, union fut_cell *own, int64_t tile,
                             int64_t end) {
  (void)ctx, (void)own, (void)end;
  struct fut_factors it = fut_part_of(*(struct fut_factors *)shared[0].address, FUT_ROWS, tile / shared[2].i64, shared[1].i64);
  fut_multiply(fut_part_of(it, FUT_COLUMNS, tile % shared[2].i64, shared[2].i64));
  return 0;
}

// Each tile reads its rows of one factor and its columns of the other, so they are as near to square as can be.
static int fut_multiply_tiles(struct futhark_context *ctx, struct fut_factors *it, int64_t tiles) {
  int64_t best = 1;
  for (int64_t down = 2; down <= tiles; down++) {
    double read = (double)it->c.rows / down + (double)it->c.columns * down / tiles;
    if (tiles % down == 0 && read <= (double)it->c.rows / best + (double)it->c.columns * best / tiles) best = down;
  }
  union fut_cell shared[] = {{.address = it}, {.i64 = best}, {.i64 = tiles / best}};
  return fut_run_chunks(ctx, fut_multiply_tile, shared, shared, 0, tiles, tiles, 1);
}

static int fut_sum_part(struct futhark_context *ctx, union fut_cell *shared, union fut_cell *own, int64_t part,
                        int64_t end) {
  (void)ctx, (void)end;
  struct fut_factors it = fut_part_of(*(struct fut_factors *)shared[0].address, FUT_DEPTH, part, shared[1].i64);
  it.c.start = (char *)own;
  fut_multiply(it);
  return 0;
}

// For a product that is one number.
static int fut_sum_parts(struct futhark_context *ctx, struct fut_factors *it, int64_t parts) {
  union fut_cell shared[] = {{.address = it}, {.i64 = parts}}, sums[FUT_MOST_TILES];
  int status = fut_run_chunks(ctx, fut_sum_part, shared, sums, 1, parts, parts, 1);
  if (status) return status;
  for (int64_t part = 1; part < parts; part++) {
    if (it->size == 4) sums->f32 += sums[part].f32;
    else sums->f64 += sums[part].f64;
  }
  memcpy(it->c.start, sums, (size_t)it->size);
  return 0;
}

// The pool shares a product out, and the BLAS does each part on one thread. One whose threads we can't hold back gets the
// whole product, while the pool sleeps.
static FUT_PLAIN int fut_blas_product(struct futhark_context *ctx, const struct fut_blas *blas, const union fut_cell *cells) {
  struct fut_factors it = fut_read_factors(blas, cells);
  if (!blas->get_threads || !blas->set_threads) {
    fut_multiply(it);
    return 0;
  }
  int64_t results = it.c.rows * it.c.columns, most = results == 1 ? it.a.columns : results;
  // A product of matrices does many more multiplications for each load.
  int64_t least = it.c.rows > 1 && it.c.columns > 1 ? 50000 : 10000;
  double work = (double)results * it.a.columns;
  int64_t parts = fut_chunks(ctx, most < FUT_MOST_TILES ? most : FUT_MOST_TILES, work, least, (size_t)least);
  fut_hold_blas_threads(blas);
  int status = results == 1 ? fut_sum_parts(ctx, &it, parts) : fut_multiply_tiles(ctx, &it, parts);
  fut_free_blas_threads(blas);
  return status;
}
