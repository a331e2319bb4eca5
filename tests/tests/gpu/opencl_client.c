// It includes the library, so that the C compiler also checks that library's own idea of OpenCL against the header.
#include "library.c"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <assert.h>

#define AGREES(result, name, parameters) result(*const agrees_##name) parameters = name;
FUT_OPENCL_FUNCTIONS(AGREES)

#define IS_SAME(name) static_assert(FUT_##name == name, #name)
IS_SAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
IS_SAME(CL_OUT_OF_HOST_MEMORY);
IS_SAME(CL_MEM_READ_WRITE);
IS_SAME(CL_DEVICE_TYPE_GPU);
IS_SAME(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
IS_SAME(CL_PLATFORM_NAME);
IS_SAME(CL_DEVICE_TYPE);
IS_SAME(CL_DEVICE_MAX_COMPUTE_UNITS);
IS_SAME(CL_DEVICE_SINGLE_FP_CONFIG);
IS_SAME(CL_DEVICE_GLOBAL_MEM_SIZE);
IS_SAME(CL_DEVICE_NAME);
IS_SAME(CL_DRIVER_VERSION);
IS_SAME(CL_DEVICE_EXTENSIONS);
IS_SAME(CL_DEVICE_OPENCL_C_VERSION);
IS_SAME(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES);
IS_SAME(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES);
IS_SAME(CL_DEVICE_ATOMIC_ORDER_ACQ_REL);
IS_SAME(CL_DEVICE_ATOMIC_SCOPE_DEVICE);
IS_SAME(CL_PROGRAM_BINARY_SIZES);
IS_SAME(CL_PROGRAM_BINARIES);
IS_SAME(CL_PROGRAM_BUILD_LOG);
IS_SAME(CL_KERNEL_WORK_GROUP_SIZE);

static struct futhark_context *ctx;

static bool holds(cl_mem buffer, size_t count, const int32_t *expected) {
  int32_t found[3];
  cl_command_queue queue = futhark_context_get_command_queue(ctx);
  assert(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof *found, found, 0, NULL, NULL) == CL_SUCCESS);
  return memcmp(found, expected, count * sizeof *found) == 0;
}

// Describes a device with no extensions.
static int describe_bare_device(cl_device_id device, uint32_t what, size_t room, void *answer, size_t *size) {
  if (what != CL_DEVICE_EXTENSIONS) return clGetDeviceInfo(device, what, room, answer, size);
  if (size) *size = 0;
  return 0;
}

static void a_device_needs_only_what_the_program_uses(void) {
  struct fut_driver *driver = fut_driver(ctx);
  assert(ctx->device->facts.is_coherent == (fut_scoped_dialect(driver) != NULL));
  driver->cl.clGetDeviceInfo = describe_bare_device;
  assert(!*fut_lack(driver, driver->device, fut_device_program()->needs));
  assert(strstr(fut_lack(driver, driver->device, (struct fut_device_needs){.doubles = true}), "f64"));
  assert(strstr(fut_lack(driver, driver->device, (struct fut_device_needs){.long_atomics = true}), "64-bit atomics"));
  assert(!fut_choose_atomics(ctx));
}

int main(void) {
  struct futhark_context_config *cfg = futhark_context_config_new();
  ctx = futhark_context_new(cfg);
  assert(!futhark_context_get_error(ctx));
  struct futhark_i32_1d *own = futhark_new_i32_1d(ctx, (int32_t[]){1, 2, 3}, 3), *result;
  cl_mem buffer = futhark_values_raw_i32_1d(ctx, own);
  assert(holds(buffer, 3, (int32_t[]){1, 2, 3}));

  // A raw array is never written, and a result that starts inside a buffer gets one of its own.
  struct futhark_i32_1d *raw = futhark_new_raw_i32_1d(ctx, buffer, 3);
  assert(futhark_entry_same(ctx, &result, raw) == 0 && futhark_values_raw_i32_1d(ctx, result) != buffer);
  futhark_free_i32_1d(ctx, result);
  assert(futhark_entry_next(ctx, &result, raw, 2) == 0);
  assert(holds(futhark_values_raw_i32_1d(ctx, result), 2, (int32_t[]){2, 4}) && holds(buffer, 3, (int32_t[]){1, 2, 3}));
  futhark_free_i32_1d(ctx, result);
  futhark_free_i32_1d(ctx, raw);

  // The caller may write a buffer between calls, however the library came by it.
  raw = futhark_new_raw_i32_1d(ctx, buffer, 3);
  for (int32_t value = 7, found; value < 9; value++) {
    assert(clEnqueueWriteBuffer(futhark_context_get_command_queue(ctx), buffer, CL_TRUE, 0, 4, &value, 0, 0, 0) == 0);
    assert(futhark_index_i32_1d(ctx, &found, raw, 0) == 0 && found == value);
    assert(futhark_index_i32_1d(ctx, &found, own, 0) == 0 && found == value);
  }
  futhark_free_i32_1d(ctx, raw);
  futhark_free_i32_1d(ctx, own);
  a_device_needs_only_what_the_program_uses();
  futhark_context_free(ctx);

  // A context with no device refuses everything.
  futhark_context_config_set_device(cfg, "abacus");
  ctx = futhark_context_new(cfg);
  free(futhark_context_get_error(ctx));
  assert(!futhark_new_i32_1d(ctx, (int32_t[]){1}, 1) && !futhark_new_raw_i32_1d(ctx, buffer, 3));
  assert(futhark_context_sync(ctx) == 0 && futhark_context_clear_caches(ctx) == 0);
  futhark_context_free(ctx);
  futhark_context_config_free(cfg);
}
