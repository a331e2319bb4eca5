// CBLAS counts in `int`, so no block of a product spans more elements than this.
#ifndef FUT_BLAS_SPAN
#define FUT_BLAS_SPAN ((int64_t)1 << 30)
#endif

// The values of CBLAS's enumerations.
#define FUT_ROW_MAJOR 101
#define FUT_AS_IT_IS 111
#define FUT_TRANSPOSED 112

typedef void fut_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
typedef void fut_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *,
                       int);
typedef void fut_sgemv(int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
typedef void fut_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
typedef float fut_sdot(int, const float *, int, const float *, int);
typedef double fut_ddot(int, const double *, int, const double *, int);

// `src/backend/jit/registered.rs` lists the same functions. Only OpenBLAS has the last two.
struct fut_blas {
  fut_sgemm *sgemm;
  fut_dgemm *dgemm;
  fut_sgemv *sgemv;
  fut_dgemv *dgemv;
  fut_sdot *sdot;
  fut_ddot *ddot;
  int (*get_threads)(void);
  void (*set_threads)(int);
};

// Its rows or its columns have no gaps, and don't overlap. `down` and `across` are in elements.
struct fut_matrix {
  char *start;
  int64_t rows, columns, down, across;
};

// `c` is to be `a` times `b`. A vector is a matrix with one row or column.
struct fut_factors {
  const struct fut_blas *blas;
  int64_t size;
  struct fut_matrix a, b, c;
};

// Reads the cells that `src/backend/lower/foreign.rs` fills.
static struct fut_factors fut_read_factors(const struct fut_blas *blas, const union fut_cell *cells) {
  int64_t rows = cells[1].i64, depth = cells[2].i64, columns = cells[3].i64;
  return (struct fut_factors){blas, cells[0].i64,
                              {cells[4].address, rows, depth, cells[5].i64, cells[6].i64},
                              {cells[7].address, depth, columns, cells[8].i64, cells[9].i64},
                              {cells[10].address, rows, columns, columns, 1}};
}

// Where one of so many nearly equal parts of a length begins.
static int64_t fut_part_start(int64_t length, int64_t part, int64_t parts) {
  return length / parts * part + (part < length % parts ? part : length % parts);
}

static void fut_keep_part(char **start, int64_t *length, size_t step_bytes, int64_t part, int64_t parts) {
  int64_t first = fut_part_start(*length, part, parts);
  *start = fut_advance(*start, first, step_bytes);
  *length = fut_part_start(*length, part + 1, parts) - first;
}

enum fut_axis { FUT_ROWS, FUT_DEPTH, FUT_COLUMNS };

static struct fut_factors fut_part_of(struct fut_factors it, enum fut_axis axis, int64_t part, int64_t parts) {
  struct fut_matrix *by_rows[2] = {axis == FUT_DEPTH ? &it.b : NULL, NULL}, *by_columns[2] = {NULL, NULL};
  if (axis == FUT_ROWS) by_rows[0] = &it.a, by_rows[1] = &it.c;
  if (axis == FUT_DEPTH) by_columns[0] = &it.a;
  if (axis == FUT_COLUMNS) by_columns[0] = &it.b, by_columns[1] = &it.c;
  for (int at = 0; at < 2; at++) {
    struct fut_matrix *down = by_rows[at], *across = by_columns[at];
    if (down) fut_keep_part(&down->start, &down->rows, (size_t)down->down * it.size, part, parts);
    if (across) fut_keep_part(&across->start, &across->columns, (size_t)across->across * it.size, part, parts);
  }
  return it;
}

static bool fut_is_long(int64_t count, int64_t one_step, int64_t other_step) {
  return (count - 1) * (one_step > other_step ? one_step : other_step) >= FUT_BLAS_SPAN;
}

// Gives a matrix's leading dimension. A step that is never taken becomes one that CBLAS accepts.
static int fut_lay_out(struct fut_matrix *it, int *form) {
  if (it->columns == 1) it->across = 1;
  if (it->rows == 1) it->down = it->across == 1 ? it->columns : 1;
  *form = it->across == 1 && it->down >= it->columns ? FUT_AS_IT_IS : FUT_TRANSPOSED;
  return (int)(*form == FUT_AS_IT_IS ? it->down : it->across);
}

// Adds a matrix times a vector to a vector.
static void fut_add_gemv(const struct fut_factors *it, struct fut_matrix matrix, void *x, int64_t x_step, int64_t y_step) {
  int form, lead = fut_lay_out(&matrix, &form);
  int rows = (int)(form == FUT_AS_IT_IS ? matrix.rows : matrix.columns);
  int columns = (int)(form == FUT_AS_IT_IS ? matrix.columns : matrix.rows);
  void *a = matrix.start, *y = it->c.start;
  if (it->size == 4) it->blas->sgemv(FUT_ROW_MAJOR, form, rows, columns, 1, a, lead, x, (int)x_step, 1, y, (int)y_step);
  else it->blas->dgemv(FUT_ROW_MAJOR, form, rows, columns, 1, a, lead, x, (int)x_step, 1, y, (int)y_step);
}

static void fut_add_block(struct fut_factors it) {
  int a_form, b_form, a_lead = fut_lay_out(&it.a, &a_form), b_lead = fut_lay_out(&it.b, &b_form);
  int rows = (int)it.a.rows, depth = (int)it.a.columns, columns = (int)it.b.columns, c_lead = (int)it.c.down;
  void *a = it.a.start, *b = it.b.start, *c = it.c.start;
  if (rows == 1 && columns == 1) {
    if (it.size == 4) *(float *)c += it.blas->sdot(depth, a, (int)it.a.across, b, (int)it.b.down);
    else *(double *)c += it.blas->ddot(depth, a, (int)it.a.across, b, (int)it.b.down);
  } else if (columns == 1) {
    fut_add_gemv(&it, it.a, b, it.b.down, it.c.down);
  } else if (rows == 1) {
    fut_add_gemv(&it, (struct fut_matrix){it.b.start, columns, depth, it.b.across, it.b.down}, a, it.a.across, 1);
  } else if (it.size == 4) {
    it.blas->sgemm(FUT_ROW_MAJOR, a_form, b_form, rows, columns, depth, 1, a, a_lead, b, b_lead, 1, c, c_lead);
  } else {
    it.blas->dgemm(FUT_ROW_MAJOR, a_form, b_form, rows, columns, depth, 1, a, a_lead, b, b_lead, 1, c, c_lead);
  }
}

// No dimension is 0.
static void fut_add_product(struct fut_factors it) {
  enum fut_axis axis;
  if (fut_is_long(it.a.rows, it.a.down, it.c.down)) axis = FUT_ROWS;
  else if (fut_is_long(it.b.columns, it.b.across, 1)) axis = FUT_COLUMNS;
  else if (fut_is_long(it.a.columns, it.a.across, it.b.down)) axis = FUT_DEPTH;
  else {
    fut_add_block(it);
    return;
  }
  for (int half = 0; half < 2; half++) fut_add_product(fut_part_of(it, axis, half, 2));
}

// Some libraries would multiply what is there by zero, and keep a NaN, so the result is cleared here.
static FUT_PLAIN void fut_multiply(struct fut_factors it) {
  if (it.c.rows == 0 || it.c.columns == 0) return;
  int64_t pieces = it.c.down == it.c.columns ? 1 : it.c.rows, bytes = it.c.rows / pieces * it.c.columns * it.size;
  for (int64_t row = 0; row < pieces; row++) memset(it.c.start + row * it.c.down * it.size, 0, (size_t)bytes);
  if (it.a.columns > 0) fut_add_product(it);
}
