// Shared loops give what plain ones do, with any number of threads, and fail as they do.

#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

#define COUNT 1003
#define FEW 24
#define TARGET_ROWS ((4 << 20) + 77)

// ThreadSanitizer supports neither very deep recursion nor threads in a forked child.
#ifdef __SANITIZE_THREAD__
#define CHECKS_RACES true
#else
#define CHECKS_RACES false
#endif

typedef int (*array_entry)(struct futhark_context *, struct futhark_i64_1d **, const struct futhark_i64_1d *);

static int64_t xs[COUNT], expected[COUNT];

// With a `least_work` of 0, even the smallest loop is shared.
static void start_sharing(int threads, size_t least_work, bool is_profiling) {
  struct futhark_context_config *cfg = futhark_context_config_new();
  futhark_context_config_set_num_threads(cfg, threads);
  futhark_context_config_set_profiling(cfg, is_profiling);
  for (int i = 0; i < futhark_get_tuning_param_count(); i++) {
    assert(strcmp(futhark_get_tuning_param_class(i), "threshold") == 0);
    OK(futhark_context_config_set_tuning_param(cfg, futhark_get_tuning_param_name(i), least_work));
  }
  ctx = futhark_context_new(cfg);
  futhark_context_config_free(cfg);
  assert(ctx && !futhark_context_get_error(ctx));
}

static int running_threads(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[1000];
  int count = 0;
  while (fgets(line, sizeof line, status) && sscanf(line, "Threads: %d", &count) != 1) continue;
  fclose(status);
  return count;
}

// If the call succeeds, its result is the start of `expected`.
static int call(array_entry entry, const int64_t *elements, int64_t count, int64_t expected_count) {
  struct futhark_i64_1d *input = futhark_new_raw_i64_1d(ctx, (unsigned char *)elements, count), *output = NULL;
  if (!input) return FUTHARK_OUT_OF_MEMORY;
  int status = entry(ctx, &output, input);
  if (status == 0) {
    assert(futhark_shape_i64_1d(ctx, output)[0] == expected_count);
    assert(memcmp(futhark_values_raw_i64_1d(ctx, output), expected, expected_count * sizeof *expected) == 0);
  }
  OK(futhark_free_i64_1d(ctx, input) | futhark_free_i64_1d(ctx, output));
  return status;
}

static int scan(int count) {
  for (int i = 0; i < count; i++) expected[i] = xs[i] + (i > 0 ? expected[i - 1] : 0);
  return call(futhark_entry_scanned, xs, count, count);
}

static int filter(int count) {
  int passed = 0;
  for (int i = 0; i < count; i++) {
    if (xs[i] % 3 == 0) expected[passed++] = xs[i];
  }
  return call(futhark_entry_filtered, xs, count, passed);
}

static int histogram(int count) {
  memset(expected, 0, sizeof expected);
  for (int i = 0; i < count; i++) expected[xs[i] % 11] += xs[i];
  return call(futhark_entry_counted, xs, count, 10);
}

static int nest(int count) {
  memset(expected, 0, sizeof expected);
  for (int i = 0; i < count; i++) {
    for (int64_t j = 0, total = 0; j < xs[i]; j++) {
      if ((total += j ^ xs[i]) % 2 == 0) expected[i] += total;
    }
  }
  return call(futhark_entry_nested, xs, count, count);
}

static void results_are_right(int count) {
  OK(scan(count) | filter(count) | histogram(count) | nest(count < FEW ? count : FEW));
  for (int i = 0; i < count; i++) expected[i] = 3 * xs[i] + 1;
  OK(call(futhark_entry_mapped, xs, count, count));
  for (int i = 0; i < count; i++) expected[i] = xs[i] % 2 == 0 ? (xs[i] % 100) * (xs[i] % 100) : -1;
  OK(call(futhark_entry_constants, xs, count, count));
  memcpy(expected, xs, sizeof xs);
  OK(call(futhark_entry_recursed, xs, count / 8, count / 8));

  struct futhark_i64_1d *input = futhark_new_i64_1d(ctx, xs, count);
  int64_t sum, last_odd, right_sum = 0, right_odd = 0;
  for (int i = 0; i < count; i++) {
    right_sum += xs[i];
    if (xs[i] % 2 == 1) right_odd = xs[i];
  }
  OK(futhark_entry_summed(ctx, &sum, input) | futhark_entry_last_odd(ctx, &last_odd, input));
  assert(sum == right_sum && last_odd == right_odd);
  OK(futhark_free_i64_1d(ctx, input));
}

static void rounding_is_the_same_on_every_run(void) {
  struct futhark_i64_1d *input = futhark_new_i64_1d(ctx, xs, COUNT);
  double first, again;
  OK(futhark_entry_rounded(ctx, &first, input));
  for (int run = 0; run < 30; run++) {
    OK(futhark_entry_rounded(ctx, &again, input));
    assert(first == again);
  }
  OK(futhark_free_i64_1d(ctx, input));
}

static void the_later_of_two_writes_wins(void) {
  struct futhark_i64_1d *input = futhark_new_i64_1d(ctx, xs, COUNT), *output;
  int64_t *right = calloc(TARGET_ROWS, sizeof *right);
  for (int i = 0; i < COUNT; i++) {
    int64_t row = xs[i] * 4201 - 1;
    if (row >= 0 && row < TARGET_ROWS) right[row] = i;
  }
  OK(futhark_entry_scattered(ctx, &output, TARGET_ROWS, input));
  assert(memcmp(futhark_values_raw_i64_1d(ctx, output), right, TARGET_ROWS * sizeof *right) == 0);
  OK(futhark_free_i64_1d(ctx, input) | futhark_free_i64_1d(ctx, output));
  free(right);
}

static void the_first_failure_is_reported(void) {
  int64_t at[COUNT];
  for (int first = 0; first < COUNT; first += 167) {
    char text[30];
    sprintf(text, "[%d]", 100 + first);
    for (int i = 0; i < COUNT; i++) at[i] = i < first ? i % 100 : 100 + i;
    FAILS(call(futhark_entry_looked_up, at, COUNT, 0), FUTHARK_PROGRAM_ERROR, text);
  }
  FAILS(call(futhark_entry_deep_look_up, xs, FEW, 0), FUTHARK_PROGRAM_ERROR, "[100]");
  if (CHECKS_RACES) return;
  FAILS(call(futhark_entry_recursed, (int64_t[]){1, 2, 3, INT64_MAX}, 4, 0), FUTHARK_PROGRAM_ERROR, "too deep");
}

// Which thread meets the refusal differs from run to run.
static void each_allocation_fails_in_turn(int (*work)(int), int count) {
  for (long turn = 0, needed = 1; turn < needed; turn += 1 + turn / 8) {
    OK(futhark_context_clear_caches(ctx));
    long before = allocations;
    refused = before + turn;
    int status = work(count);
    if (status != 0) FAILS(status, FUTHARK_OUT_OF_MEMORY, "out of memory");
    refused = -1;
    before = allocations;
    OK(work(count));
    needed = allocations - before + 3;
  }
}

static void both_sides_of_a_fork_go_on(void) {
  for (int use_first = 0; use_first < 2; use_first++) {
    OK(nest(FEW));
    pid_t child = fork();
    if (child == 0) {
      alarm(100);
      if (use_first) {
        OK(nest(FEW) | scan(COUNT));
        assert(running_threads() >= 3);
      }
      futhark_context_free(ctx);
      _exit(0);
    }
    OK(scan(COUNT));
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
  }
}

static void memory_stays_flat_and_is_given_back(void) {
  start_sharing(3, 0, false);
  OK(nest(FEW) | futhark_context_clear_caches(ctx));
  size_t at_rest = live_bytes;
  for (int round = 0; round < 20; round++) {
    OK(nest(FEW + round));
    assert(live_bytes < at_rest + 3 * 32 * 8200);
  }
  size_t peak = peak_bytes();
  OK(futhark_context_clear_caches(ctx));
  assert(live_bytes == at_rest && peak_bytes() == peak);
  futhark_context_free(ctx);
}

// Each thread that runs an iteration holds an array of this length.
static void the_peak_counts_every_thread(void) {
  enum { LENGTH = 20000 };
  int64_t lengths[FEW];
  for (int i = 0; i < FEW; i++) lengths[i] = LENGTH;
  start_sharing(1, 0, false);
  struct futhark_i64_1d *input = futhark_new_raw_i64_1d(ctx, (unsigned char *)lengths, FEW), *output;
  OK(futhark_entry_nested(ctx, &output, input) || futhark_free_i64_1d(ctx, output) || futhark_free_i64_1d(ctx, input));
  size_t alone = peak_bytes();
  futhark_context_free(ctx);
  start_sharing(2, 0, false);
  input = futhark_new_raw_i64_1d(ctx, (unsigned char *)lengths, FEW);
  for (int tries = 0; peak_bytes() < alone + LENGTH * sizeof *lengths; tries++) {
    assert(tries < 2000);
    OK(futhark_entry_nested(ctx, &output, input) || futhark_free_i64_1d(ctx, output));
  }
  OK(futhark_free_i64_1d(ctx, input));
  futhark_context_free(ctx);
}

static void thresholds_decide_whether_threads_start(void) {
  int before = running_threads();
  start_sharing(4, SIZE_MAX, false);
  results_are_right(COUNT);
  assert(running_threads() == before);
  futhark_context_free(ctx);
  start_sharing(4, 100, false);
  OK(scan(COUNT));
  assert(running_threads() >= before + 3);
  futhark_context_free(ctx);
}

static int runs_of_loop(const char *report, int line) {
  char name[50];
  int runs = 0;
  sprintf(name, "{\"name\":\"main.fut:%d:", line);
  for (const char *at = report; (at = strstr(at, name)); at++) runs += atoi(strstr(at, "\"runs\":") + 7);
  return runs;
}

static void the_profile_has_the_outermost_loops(void) {
  int64_t result;
  start_sharing(2, 0, true);
  FAILS(call(futhark_entry_looked_up, xs, COUNT, 0), FUTHARK_PROGRAM_ERROR, "out of bounds");
  OK(futhark_entry_phases(ctx, &result, 1000));
  futhark_context_pause_profiling(ctx);
  OK(futhark_entry_phases(ctx, &result, 1000));
  char *report = futhark_context_report(ctx);
  assert(runs_of_loop(report, 26) == 1 && runs_of_loop(report, 27) == 1);
  assert(runs_of_loop(report, 28) == 0 && runs_of_loop(report, 29) == 3);
  free(report);
  futhark_context_free(ctx);
}

int main(void) {
  for (int i = 0; i < COUNT; i++) xs[i] = (i * i * 31 + i * 7) % 1009;
  thresholds_decide_whether_threads_start();
  const int thread_counts[] = {1, 2, 3, 8}, counts[] = {0, 1, 2, 63, 128, 129, COUNT};
  for (int i = 0; i < 4; i++) {
    start_sharing(thread_counts[i], 0, false);
    the_first_failure_is_reported();
    for (int j = 0; j < 7; j++) results_are_right(counts[j]);
    rounding_is_the_same_on_every_run();
    the_later_of_two_writes_wins();
    futhark_context_free(ctx);
  }
  start_sharing(3, 0, false);
  each_allocation_fails_in_turn(scan, COUNT);
  each_allocation_fails_in_turn(filter, COUNT);
  each_allocation_fails_in_turn(histogram, COUNT);
  each_allocation_fails_in_turn(nest, FEW);
  if (!CHECKS_RACES) both_sides_of_a_fork_go_on();
  futhark_context_free(ctx);
  memory_stays_flat_and_is_given_back();
  the_peak_counts_every_thread();
  the_profile_has_the_outermost_loops();
}
