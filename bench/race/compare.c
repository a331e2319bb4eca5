// Prints where two results of `gpu_driver.c` first differ, or nothing if they agree.
// Usage: compare OURS UPSTREAMS TYPE RANK TOLERANCE
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "require.h"

static const char *map_file(const char *path, size_t *length) {
  int file = open(path, O_RDONLY);
  require(file >= 0, path);
  *length = lseek(file, 0, SEEK_END);
  void *mapping = mmap(NULL, *length, PROT_READ, MAP_PRIVATE, file, 0);
  require(mapping != MAP_FAILED, path);
  return mapping;
}

static double float_at(const void *elements, size_t size, size_t at) {
  return size == sizeof(float) ? ((const float *)elements)[at] : ((const double *)elements)[at];
}

// No program here should give a NaN or an infinity, so those agree with nothing.
static void compare_floats(const void *ours, const void *theirs, size_t size, size_t count, double tolerance) {
  // An element near 0 may be a difference of large ones, and have their error.
  double least = 0;
  for (size_t at = 0; at < count; at++) least += fabs(float_at(theirs, size, at));
  least = isfinite(least) ? least / count / 100 : 0;
  for (size_t at = 0; at < count; at++) {
    double our = float_at(ours, size, at), their = float_at(theirs, size, at);
    if (isfinite(their) && fabs(our - their) <= tolerance * (fabs(their) + least)) continue;
    printf("element %zu of %zu is %.17g, and upstream's is %.17g\n", at, count, our, their);
    return;
  }
}

static void compare_bits(const char *ours, const char *theirs, size_t size, size_t count) {
  if (memcmp(ours, theirs, count * size) == 0) return;
  size_t at = 0;
  while (memcmp(ours + at * size, theirs + at * size, size) == 0) at++;
  uint64_t our = 0, their = 0;
  memcpy(&our, ours + at * size, size);
  memcpy(&their, theirs + at * size, size);
  printf("element %zu of %zu is 0x%" PRIx64 ", and upstream's is 0x%" PRIx64 "\n", at, count, our, their);
}

int main(int count, char **arguments) {
  if (count != 6) return 2;
  size_t our_length, their_length;
  const char *ours = map_file(arguments[1], &our_length), *theirs = map_file(arguments[2], &their_length);
  const char *type = arguments[3];
  size_t size = strcmp(type, "bool") ? atoi(type + 1) / 8 : 1, shape_bytes = atoi(arguments[4]) * sizeof(int64_t);
  size_t elements = (our_length - shape_bytes) / size;
  if (our_length != their_length || memcmp(ours, theirs, shape_bytes)) {
    puts("its shape is not that of upstream's");
  } else if (!strcmp(type, "f32") || !strcmp(type, "f64")) {
    compare_floats(ours + shape_bytes, theirs + shape_bytes, size, elements, atof(arguments[5]));
  } else {
    compare_bits(ours + shape_bytes, theirs + shape_bytes, size, elements);
  }
}
