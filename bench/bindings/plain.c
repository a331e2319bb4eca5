// The peer of every binding: the C API by hand, with no copy. It prints the seconds that one piece of work takes.
// Usage: plain add | plain increment LENGTH

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static double add(struct futhark_context *context) {
  const int calls = 1000000;
  int32_t sum = 0;
  double start = now();
  for (int i = 0; i < calls; i++) {
    if (futhark_entry_add(context, &sum, sum, 1) != 0) abort();
  }
  double end = now();
  if (sum != calls) abort();
  return (end - start) / calls;
}

static double increment(struct futhark_context *context, float *xs, int64_t length) {
  double start = now();
  struct futhark_f32_1d *in = futhark_new_raw_f32_1d(context, (unsigned char *)xs, length), *out;
  if (futhark_entry_increment(context, &out, in) != 0) abort();
  if (((float *)futhark_values_raw_f32_1d(context, out))[length - 1] != 2) abort();
  futhark_free_f32_1d(context, out);
  futhark_free_f32_1d(context, in);
  return now() - start;
}

int main(int argc, char **argv) {
  struct futhark_context_config *config = futhark_context_config_new();
  struct futhark_context *context = futhark_context_new(config);
  int64_t length = argc > 2 ? atoll(argv[2]) : 0;
  float *xs = malloc(length * sizeof *xs);
  for (int64_t i = 0; i < length; i++) xs[i] = 1;
  double best = 1e9;
  for (int round = 0; round < 20; round++) {
    double seconds = strcmp(argv[1], "add") == 0 ? add(context) : increment(context, xs, length);
    if (seconds < best) best = seconds;
  }
  printf("%.12f\n", best);
  return 0;
}
