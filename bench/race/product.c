// Times one product of matrices, by a library's `main` or, with DIRECT, by CBLAS. It prints the seconds of the best
// round, and a sum of the result. A fourth argument first starts a thread, after which glibc's locks cost more.
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "timing.h"
#ifdef DIRECT
#include <cblas.h>
#else
#include "library.h"
#endif

enum { LEAST_ROUNDS = 5 };

// Small whole numbers, so that every order of adding gives the same sums.
static float *matrix(long count) {
  float *elements = aligned_alloc(64, (count * sizeof *elements + 63) / 64 * 64);
  for (long at = 0; at < count; at++) elements[at] = at * at % 5 - 2;
  return elements;
}

static void *idle(void *nothing) { return nothing; }

int main(int count, char **arguments) {
  pthread_t thread;
  if (count < 4 || (count > 4 && pthread_create(&thread, NULL, idle, NULL))) return 2;
  int n = atoi(arguments[1]), m = atoi(arguments[2]), p = atoi(arguments[3]);
  float *a = matrix(n * m), *b = matrix(m * p), *c = matrix(n * p);
#ifndef DIRECT
  struct futhark_context *context = futhark_context_new(futhark_context_config_new());
  struct futhark_f32_2d *left = futhark_new_f32_2d(context, a, n, m), *right = futhark_new_f32_2d(context, b, m, p);
  struct futhark_f32_2d *product = futhark_new_f32_2d(context, c, n, p);
#endif
  int calls = 1 + 2000000 / ((long)n * m * p + 1000);
  double best = 1e9, end = now() + 0.2;
  for (int round = 0; round < LEAST_ROUNDS || now() < end; round++) {
    double start = now();
    for (int call = 0; call < calls; call++) {
#ifdef DIRECT
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, p, m, 1, a, m, b, p, 0, c, p);
#else
      futhark_free_f32_2d(context, product);
      if (futhark_entry_main(context, &product, left, right) || futhark_context_sync(context)) return 1;
#endif
    }
    double each = (now() - start) / calls;
    if (each < best) best = each;
  }
#ifndef DIRECT
  if (futhark_values_f32_2d(context, product, c) || futhark_context_sync(context)) return 1;
#endif
  double sum = 0;
  for (long at = 0; at < (long)n * p; at++) sum += c[at] * (at % 7);
  printf("%g %.0f\n", best, sum);
}
