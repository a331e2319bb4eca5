// Prints the name of OpenCL's first GPU, or else of its first device, and the seconds in which the driver copies so
// many bytes within it.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "timing.h"

enum { MOST_PLATFORMS = 64 };

static cl_command_queue queue;
static cl_mem from, to;
static size_t bytes;

static void check(cl_int code, const char *doing) {
  if (code == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL failed to %s, with error %d\n", doing, code);
  exit(1);
}

static cl_int find_device(cl_device_type kind, cl_device_id *device) {
  cl_platform_id platforms[MOST_PLATFORMS];
  cl_uint count = 0;
  check(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count), "find a platform");
  for (cl_uint at = 0; at < count && at < MOST_PLATFORMS; at++) {
    if (clGetDeviceIDs(platforms[at], kind, 1, device, NULL) == CL_SUCCESS) return CL_SUCCESS;
  }
  return CL_DEVICE_NOT_FOUND;
}

// It is filled, since a driver may put off finding its memory until then.
static cl_mem buffer(cl_context context) {
  cl_int code;
  cl_mem made = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &code);
  check(code, "allocate");
  check(clEnqueueFillBuffer(queue, made, &(char){0x5a}, 1, 0, bytes, 0, NULL, NULL), "fill a buffer");
  return made;
}

static void copy(void) {
  check(clEnqueueCopyBuffer(queue, from, to, 0, 0, bytes, 0, NULL, NULL), "copy");
  check(clFinish(queue), "finish a copy");
}

int main(int count, char **arguments) {
  if (count != 2) return 2;
  bytes = strtoull(arguments[1], NULL, 10);
  cl_device_id device;
  cl_int code;
  char name[256] = "";
  if (find_device(CL_DEVICE_TYPE_GPU, &device)) check(find_device(CL_DEVICE_TYPE_ALL, &device), "find a device");
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL), "name the device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code, "start on the device");
  queue = clCreateCommandQueue(context, device, 0, &code);
  check(code, "make a queue");
  from = buffer(context), to = buffer(context);
  printf("%s\n%g\n", name, best_seconds(copy, NULL));
}
