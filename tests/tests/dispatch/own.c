// Some names here are also those of locals in generated code, and `step` is that of a function in glibc.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "../../helper.h"

int status(int8_t a, uint16_t b, float c, bool d, double e, int64_t f, uint8_t g, int16_t h, int32_t i, double *sum,
           int8_t *first, bool *negation, const char **error) {
  *sum = a + b + c + d + e + f + g + h + i, *first = a, *negation = !d;
  return M_PI < 3;
}

int v0(int64_t n, int64_t m, const int32_t *a, int64_t *sums, int64_t *width, const char **error) {
  for (int64_t i = 0; i < n; i++) {
    sums[i] = 0;
    for (int64_t j = 0; j < m; j++) sums[i] += *a++;
  }
  *width = m;
  return 0;
}

int ramp(int64_t k, const float *ends, float *result, const char **error) {
  for (int64_t i = 0; i < k; i++) result[i] = ends[0] + i * step(ends, k);
  return 0;
}

int checked_root(double x, double *result, const char **error) {
  if (x < 0) *error = "it is negative";
  *result = sqrt(x);
  return x >= 0 ? 0 : 7;
}

int count(int64_t n, const bool *flags, int64_t *result, const char **error) {
  for (*result = 0; n-- > 0;) *result += flags[n];
  return 0;
}

int larger(int64_t x, int64_t y, int64_t *result, const char **error) {
  *result = x > y ? x : y;
  return 0;
}
