#include <stdint.h>
#include <stdlib.h>

int thomas(int64_t n, const double *below, const double *middle, const double *above, const double *right, double *x,
           const char **error) {
  if (n == 0) return 0;
  double *ratios = malloc(n * sizeof *ratios);
  if (!ratios) {
    *error = "out of memory";
    return 1;
  }
  for (int64_t i = 0; i < n; i++) {
    double pivot = middle[i] - (i > 0 ? below[i] * ratios[i - 1] : 0);
    if (pivot == 0) {
      free(ratios);
      *error = "a pivot is zero";
      return 1;
    }
    ratios[i] = above[i] / pivot;
    x[i] = (right[i] - (i > 0 ? below[i] * x[i - 1] : 0)) / pivot;
  }
  for (int64_t i = n - 1; i-- > 0;) x[i] -= ratios[i] * x[i + 1];
  free(ratios);
  return 0;
}
