// Contexts start, and calls run, on a thread that flushes subnormals and rounds upwards.
#include "client.h"

static uint64_t mode(void) {
#ifdef __x86_64__
  return __builtin_ia32_stmxcsr() & 0xffc0;
#else
  return __builtin_aarch64_get_fpcr();
#endif
}

static void set_mode(bool is_standard) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(is_standard ? 0x1f80 : 0x1f80 | 0x8040 | 0x4000);
#else
  __builtin_aarch64_set_fpcr(is_standard ? 0 : 1 << 24 | 1 << 22);
#endif
}

static bool has_bits(float value, uint32_t bits) {
  return memcmp(&value, &bits, sizeof bits) == 0;
}

int main(void) {
  struct futhark_context_config *cfg = futhark_context_config_new();
  futhark_context_config_set_num_threads(cfg, 3);
  set_mode(false);
  uint64_t odd = mode();
  ctx = futhark_context_new(cfg);
  assert(mode() == odd);
  for (int round = 0; round < 10; round++) {
    float result;
    OK(futhark_entry_constant(ctx, &result));
    assert(has_bits(result, 0x1b38fc));
    OK(futhark_entry_least(ctx, &result, 1000000, 0x1p-130f));
    assert(has_bits(result, 0x40000));
    OK(futhark_entry_sum(ctx, &result, 1, 0x1p-30f));
    assert(result == 1 && (mode() == odd) == (round % 2 == 0));
    set_mode(round % 2 == 0);
  }
  futhark_context_free(ctx);
  futhark_context_config_free(cfg);
}
