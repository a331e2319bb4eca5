// Calls a library's `main` on the binary values in a file, and prints the peak of resident memory in KiB.
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "require.h"

enum { CALLS = 3 };

// Steps over one value, and returns its elements.
static const void *next_value(const unsigned char **input, int64_t *shape, size_t bytes) {
  // The header is `b`, a version, the rank, and four characters of type.
  int rank = (*input)[2];
  memcpy(shape, *input + 7, rank * sizeof *shape);
  const unsigned char *elements = *input + 7 + rank * sizeof *shape;
  for (int axis = 0; axis < rank; axis++) bytes *= shape[axis];
  *input = elements + bytes;
  return elements;
}

static void reset_peak(void) {
  FILE *file = fopen("/proc/self/clear_refs", "w");
  require(file && fputs("5", file) >= 0 && fclose(file) == 0, "/proc/self/clear_refs");
}

static long peak_kib(void) {
  FILE *file = fopen("/proc/self/status", "r");
  require(file, "/proc/self/status");
  char line[256];
  long kib = 0;
  while (fgets(line, sizeof line, file)) sscanf(line, "VmHWM: %ld", &kib);
  fclose(file);
  require(kib > 0, "VmHWM");
  return kib;
}

// The file is unmapped first, so that only the library's copy of the arguments counts.
#define MEASURE(call)      \
  check(context, 0);       \
  munmap(mapping, length); \
  reset_peak();            \
  check(context, call);    \
  kib = peak_kib()

static long one_call(struct futhark_context *context, int file) {
  size_t length = lseek(file, 0, SEEK_END);
  void *mapping = mmap(NULL, length, PROT_READ, MAP_PRIVATE, file, 0);
  require(mapping != MAP_FAILED, "mmap");
  const unsigned char *input = mapping;
  const void *elements;
  int64_t shape[256];
  long kib;
#include "call.h"
  return kib;
}

int main(int count, char **arguments) {
  int file = count == 2 ? open(arguments[1], O_RDONLY) : -1;
  require(file >= 0, "the file of arguments");
  struct futhark_context *context = futhark_context_new(futhark_context_config_new());
  long peak = 0;
  for (int call = 0; call < CALLS; call++) {
    long kib = one_call(context, file);
    if (kib > peak) peak = kib;
  }
  printf("%ld\n", peak);
}
