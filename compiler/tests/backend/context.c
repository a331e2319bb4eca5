// Tuning, the log, the report and threads, on the API with one output.

#include <pthread.h>

#include "client.h"

static struct futhark_i64_1d *input;

static int64_t scaled(void) {
  struct futhark_i64_1d *output;
  int64_t last;
  OK(futhark_entry_scaled(ctx, &output, input));
  OK(futhark_index_i64_1d(ctx, &last, output, 1));
  OK(futhark_free_i64_1d(ctx, output));
  return last;
}

static void *hammer(void *unused) {
  for (int i = 0; i < 2000; i++) assert(scaled() == 20);
  return unused;
}

static int events(void) {
  char *report = futhark_context_report(ctx);
  int count = 0;
  for (char *at = report; (at = strstr(at, "{\"name\":\"scaled\"")); at++) count++;
  free(report);
  return count;
}

int main(void) {
  struct futhark_context_config *cfg = futhark_context_config_new();
  futhark_context_config_set_cache_file(cfg, NULL);
  futhark_context_config_set_profiling(cfg, 1);
  futhark_context_config_set_logging(cfg, 1);
  ctx = futhark_context_new(cfg);
  FILE *log = tmpfile();
  futhark_context_set_logging_file(ctx, log);
  input = futhark_new_i64_1d(ctx, (int64_t[]){1, 4}, 2);

  assert(futhark_get_tuning_param_count() == 2 && !futhark_get_tuning_param_name(2) && scaled() == 8);
  int factor = strcmp(futhark_get_tuning_param_class(0), "user") != 0;
  assert(futhark_context_config_set_tuning_param(cfg, "missing", 5) != 0);
  OK(futhark_context_config_set_tuning_param(cfg, futhark_get_tuning_param_name(factor), 5));
  assert(scaled() == 20 && events() == 2 && events() == 0);

  char text[1000] = {0};
  rewind(log);
  assert(fread(text, 1, sizeof text - 1, log) > 0 && strstr(text, "calling \"scaled\"\n") && strstr(text, "[5, 20]\n"));
  fseek(log, 0, SEEK_END);

  pthread_t thread;
  futhark_context_pause_profiling(ctx);
  OK(pthread_create(&thread, NULL, hammer, NULL));
  hammer(NULL);
  OK(pthread_join(thread, NULL));
  futhark_context_unpause_profiling(ctx);
  assert(scaled() == 20 && events() == 1);

  struct futhark_opaque_tup2_i32_bool *pair;
  bool is_positive;
  OK(futhark_entry_pair(ctx, &pair, 3));
  OK(futhark_project_opaque_tup2_i32_bool_1(ctx, &is_positive, pair));
  assert(is_positive);
  OK(futhark_free_opaque_tup2_i32_bool(ctx, pair) | futhark_free_i64_1d(ctx, input));
  OK(futhark_context_clear_caches(ctx) | futhark_context_sync(ctx));
  futhark_context_free(ctx);
  futhark_context_config_free(cfg);
  fclose(log);
}
