// Prints the name of the first CUDA device, and the seconds in which its driver copies so many bytes within it.
#define _GNU_SOURCE
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#include "timing.h"

static CUdeviceptr from, to;
static size_t bytes;

static void check(CUresult code, const char *doing) {
  const char *cause = NULL;
  if (code == CUDA_SUCCESS) return;
  cuGetErrorString(code, &cause);
  fprintf(stderr, "CUDA failed to %s: %s (error %d)\n", doing, cause ? cause : "unknown cause", code);
  exit(1);
}

// A copy within the device returns before it is done.
static void copy(void) {
  check(cuMemcpyDtoD(to, from, bytes), "copy");
  check(cuCtxSynchronize(), "finish a copy");
}

int main(int count, char **arguments) {
  if (count != 2) return 2;
  bytes = strtoull(arguments[1], NULL, 10);
  CUdevice device;
  CUcontext context;
  char name[256] = "";
  check(cuInit(0), "start");
  check(cuDeviceGet(&device, 0), "find a device");
  check(cuDeviceGetName(name, sizeof name - 1, device), "name the device");
  check(cuDevicePrimaryCtxRetain(&context, device), "start on the device");
  check(cuCtxSetCurrent(context), "start on the device");
  check(cuMemAlloc(&from, bytes), "allocate");
  check(cuMemAlloc(&to, bytes), "allocate");
  check(cuMemsetD8(from, 0x5a, bytes), "fill a buffer");
  printf("%s\n%g\n", name, best_seconds(copy, NULL));
}
