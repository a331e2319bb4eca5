// Arithmetic at the edges, where plain C would trap or be undefined.

#include <math.h>

#include "client.h"

static void integers(void) {
  int32_t d, m, q, r;
  OK(futhark_entry_divide(ctx, &d, &m, &q, &r, INT32_MIN, -1));
  assert(d == INT32_MIN && m == 0 && q == INT32_MIN && r == 0);
  OK(futhark_entry_divide(ctx, &d, &m, &q, &r, -7, 2));
  assert(d == -4 && m == 1 && q == -3 && r == -1);
  FAILS(futhark_entry_divide(ctx, &d, &m, &q, &r, 1, 0), FUTHARK_PROGRAM_ERROR, "main.fut:1:");
  int64_t wide[5];
  OK(futhark_entry_divide_long(ctx, wide, wide + 1, wide + 2, wide + 3, wide + 4, INT64_MIN, -1));
  assert(memcmp(wide, (int64_t[]){INT64_MIN, 0, INT64_MIN, INT64_MIN, INT64_MIN}, sizeof wide) == 0);
  int8_t left, right, logical;
  OK(futhark_entry_shift(ctx, &left, &right, &logical, -127, 1));
  assert(left == 2 && right == -64 && logical == 64);
  OK(futhark_entry_shift(ctx, &left, &right, &logical, -127, -1));
  assert(left == 0 && right == -1 && logical == 0);
  uint16_t square;
  bool is_negative, fits;
  OK(futhark_entry_square(ctx, &square, &is_negative, &fits, UINT16_MAX));
  assert(square == 1 && !is_negative && fits);
  uint64_t high;
  OK(futhark_entry_high(ctx, wide, &high, &d, &m, -2, INT64_MIN));
  assert(wide[0] == 1 && high == INT64_MAX && d == 0 && m == 1);
  OK(futhark_entry_high(ctx, wide, &high, &d, &m, 0, -1));
  assert(wide[0] == 0 && high == 0 && d == 64 && m == 64);
}

static bool truncates(double value, int32_t narrow, uint64_t wide) {
  int32_t a;
  uint64_t b;
  return futhark_entry_truncate(ctx, &a, &b, value) == 0 && a == narrow && b == wide;
}

static uint16_t narrow(double value) {
  uint16_t half;
  OK(futhark_entry_narrow(ctx, &half, value));
  return half;
}

// Every finite `f16` from 0 up, and the values around the point halfway to the next.
static void halves(void) {
  for (uint16_t half = 0; half < 0x7c00; half++) {
    double value, exact = half < 1024 ? ldexp(half, -24) : ldexp(1024 + half % 1024, half / 1024 - 25);
    double halfway = exact + ldexp(1, half < 1024 ? -25 : half / 1024 - 26);
    uint16_t next;
    OK(futhark_entry_widen(ctx, &value, &next, half));
    assert(value == exact && next == half + 1 && narrow(value) == half && narrow(-value) == (half | 0x8000));
    assert(narrow(halfway) == half + half % 2);
    assert(narrow(nextafter(halfway, 0)) == half && narrow(nextafter(halfway, INFINITY)) == next);
  }
  assert(narrow(1e300) == 0x7c00 && narrow(1e-300) == 0 && (narrow(NAN) & 0x7fff) > 0x7c00);
}

int main(void) {
  start();
  integers();
  assert(truncates(NAN, 0, 0) && truncates(-INFINITY, 0, 0) && truncates(1e300, INT32_MIN, 0));
  assert(truncates(-1.9, -1, UINT64_MAX) && truncates(0x1p63, INT32_MIN, UINT64_C(1) << 63));
  halves();
  futhark_context_free(ctx);
}
