// A CBLAS that checks its arguments as the standard does, and logs each call. Like OpenBLAS, it has threads to set.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static int threads = 8;

int openblas_get_num_threads(void) { return __atomic_load_n(&threads, __ATOMIC_SEQ_CST); }
void openblas_set_num_threads(int count) { __atomic_store_n(&threads, count, __ATOMIC_SEQ_CST); }

__attribute__((destructor)) static void finish(void) { fprintf(stderr, "left with %d threads\n", threads); }

static void check(int form, int rows, int columns, int lead) {
  assert(form == 111 || form == 112);
  assert(rows > 0 && columns > 0 && lead >= (form == 111 ? columns : rows));
  long span = (long)lead * ((form == 111 ? rows : columns) - 1) + (form == 111 ? columns : rows);
  assert(!getenv("MOST_SPAN") || span <= atol(getenv("MOST_SPAN")));
}

#define AT(matrix, form, lead, i, j) matrix[form == 111 ? (long)(i) * lead + (j) : (long)(j) * lead + (i)]

#define DEFINE(letter, T)                                                                                         \
  void cblas_##letter##gemm(int order, int fa, int fb, int n, int p, int m, T alpha, const T *a, int la,          \
                            const T *b, int lb, T beta, T *c, int lc) {                                           \
    fprintf(stderr, #letter "gemm %d %d on %d threads\n", fa, fb, openblas_get_num_threads());                    \
    assert(order == 101), check(fa, n, m, la), check(fb, m, p, lb), check(111, n, p, lc);                         \
    for (int i = 0; i < n; i++)                                                                                   \
      for (int j = 0; j < p; j++) {                                                                               \
        T sum = 0;                                                                                                \
        for (int k = 0; k < m; k++) sum += AT(a, fa, la, i, k) * AT(b, fb, lb, k, j);                             \
        c[(long)i * lc + j] = alpha * sum + beta * c[(long)i * lc + j];                                           \
      }                                                                                                           \
  }                                                                                                               \
  void cblas_##letter##gemv(int order, int form, int rows, int columns, T alpha, const T *a, int lead, const T *x, \
                            int x_step, T beta, T *y, int y_step) {                                               \
    fprintf(stderr, #letter "gemv %d on %d threads\n", form, openblas_get_num_threads());                         \
    int n = form == 111 ? rows : columns, m = form == 111 ? columns : rows;                                       \
    assert(order == 101), check(111, rows, columns, lead), check(111, m, 1, x_step), check(111, n, 1, y_step);    \
    for (int i = 0; i < n; i++) {                                                                                 \
      T sum = 0;                                                                                                  \
      for (int k = 0; k < m; k++) sum += AT(a, form, lead, i, k) * x[(long)k * x_step];                           \
      y[(long)i * y_step] = alpha * sum + beta * y[(long)i * y_step];                                             \
    }                                                                                                             \
  }                                                                                                               \
  T cblas_##letter##dot(int n, const T *x, int x_step, const T *y, int y_step) {                                  \
    fprintf(stderr, #letter "dot on %d threads\n", openblas_get_num_threads());                                   \
    check(111, n, 1, x_step), check(111, n, 1, y_step);                                                           \
    T sum = 0;                                                                                                    \
    for (int k = 0; k < n; k++) sum += x[(long)k * x_step] * y[(long)k * y_step];                                 \
    return sum;                                                                                                   \
  }

DEFINE(s, float)
DEFINE(d, double)
