// Times a library's `main` on random arguments that stay on the device, and prints the seconds of its best call.
// Usage: driver DEVICE CACHE [RESULTS NUMBER...]      (with only two arguments, it compiles the kernels into CACHE)
// The numbers are the sizes of the arrays and the values of the scalars. Result N of the last call goes to the file
// RESULTS.N as its shape and then its elements, unless RESULTS is empty.
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>

#include "check.h"
#include "require.h"
#include "timing.h"

static struct futhark_context *context;
static char **numbers;
static const char *results;

static int64_t next_number(void) {
  if (*numbers) return strtoll(*numbers++, NULL, 10);
  fputs("`main` needs more sizes\n", stderr);
  exit(2);
}

// SplitMix64, so that every driver makes the same arguments.
static uint64_t random_bits(void) {
  static uint64_t state;
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static size_t count_of(const int64_t *shape, int rank) {
  return rank == 0 ? 1 : shape[0] * count_of(shape + 1, rank - 1);
}

static void *allocate(size_t count, size_t size) {
  void *elements = malloc(count * size + 1);
  require(elements, "room for an array");
  return elements;
}

static void write_result(int index, const int64_t *shape, int rank, const void *elements, size_t size) {
  char path[4096];
  snprintf(path, sizeof path, "%s.%d", results, index);
  FILE *file = fopen(path, "wb");
  size_t count = count_of(shape, rank);
  require(file && (rank == 0 || fwrite(shape, sizeof *shape, rank, file) == (size_t)rank), path);
  require(fwrite(elements, size, count, file) == count && fclose(file) == 0, path);
}

#define MAKE_ARRAY(array, type, rank, random_element, new, ...) \
  { \
    int64_t shape[rank]; \
    for (int axis = 0; axis < rank; axis++) shape[axis] = next_number(); \
    size_t count = count_of(shape, rank); \
    type *elements = allocate(count, sizeof *elements); \
    for (size_t at = 0; at < count; at++) elements[at] = random_element; \
    check(context, !(array = new(context, elements, __VA_ARGS__))); \
    free(elements); \
  }

#define WRITE_ARRAY(index, array, type, rank, shape_of, values) \
  { \
    const int64_t *shape = shape_of(context, array); \
    type *elements = allocate(count_of(shape, rank), sizeof *elements); \
    check(context, values(context, array, elements)); \
    write_result(index, shape, rank, elements, sizeof *elements); \
    free(elements); \
  }

#include "call.h"

static struct futhark_context_config *configuration(const char *device, const char *cache) {
  struct futhark_context_config *config = futhark_context_config_new();
  futhark_context_config_set_device(config, device);
  futhark_context_config_set_cache_file(config, cache);
#ifdef FUTHARK_BACKEND_cuda
  // Upstream's default is managed memory, whose pages need not be on the device.
  futhark_context_config_set_unified_memory(config, 0);
#endif
  return config;
}

int main(int count, char **arguments) {
  if (count < 3) return 2;
  context = futhark_context_new(configuration(arguments[1], arguments[2]));
  require(context, "a context");
  const char *error = futhark_context_get_error(context);
  if (error) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  if (count > 3) {
    results = arguments[3], numbers = arguments + 4;
    make_arguments();
    printf("%g\n", best_seconds(call, free_results));
    if (*results) write_results();
    free_results();
    free_arguments();
  }
  futhark_context_free(context);
}
