// A loop that has an event already adds to it.
static FUT_COLD void fut_add_event(struct futhark_context *ctx, struct fut_event event) {
  for (int at = 0; event.is_loop && at < ctx->event_count; at++) {
    if (!ctx->events[at].is_loop || strcmp(ctx->events[at].name, event.name) != 0) continue;
    ctx->events[at].duration += event.duration;
    ctx->events[at].count++;
    return;
  }
  if (!ctx->events) ctx->events = malloc(FUT_MAX_EVENTS * sizeof event);
  if (ctx->events && ctx->event_count < FUT_MAX_EVENTS) ctx->events[ctx->event_count++] = event;
}

// Gives 0 if the loop is not timed.
static inline int64_t fut_begin_loop(struct futhark_context *ctx) {
  if (FUT_LIKELY(!ctx->times_loops)) return 0;
  ctx->times_loops = false;
  FUT_ON_GPU(fut_drain(ctx);, )
  return fut_nanoseconds();
}

static FUT_COLD void fut_charge_loop(struct futhark_context *ctx, int64_t start, const char *place) {
  FUT_ON_GPU(fut_drain(ctx);, )
  fut_add_event(ctx, (struct fut_event){place, true, start, fut_nanoseconds() - start, 1});
  ctx->times_loops = true;
}

static inline void fut_end_loop(struct futhark_context *ctx, int64_t start, const char *place) {
  if (start != 0) fut_charge_loop(ctx, start, place);
}

FUT_COLD void futhark_context_pause_profiling(struct futhark_context *ctx) {
  pthread_mutex_lock(&ctx->mutex);
  ctx->is_profiling_paused = true;
  pthread_mutex_unlock(&ctx->mutex);
}

FUT_COLD void futhark_context_unpause_profiling(struct futhark_context *ctx) {
  pthread_mutex_lock(&ctx->mutex);
  ctx->is_profiling_paused = false;
  pthread_mutex_unlock(&ctx->mutex);
}

// Each event is reported once. Times are in microseconds.
FUT_COLD char *futhark_context_report(struct futhark_context *ctx) {
  const size_t text_and_numbers = 256;
  pthread_mutex_lock(&ctx->mutex);
  size_t room = text_and_numbers;
  for (int i = 0; i < ctx->event_count; i++) room += text_and_numbers + 2 * strlen(ctx->events[i].name);
  char *report = malloc(room);
  if (report) {
    if (ctx->pool) ctx->weigh_pool(ctx);
    size_t peak = ctx->peak_bytes + ctx->pool_peak_bytes;
    const char *space = FUT_ON_GPU("space 'device'", "default space");
    size_t at = snprintf(report, room, "{\"memory\":{\"%s\":%zu},\"events\":[", space, peak);
    for (int i = 0; i < ctx->event_count; i++) {
      const struct fut_event *event = &ctx->events[i];
      long long start = event->start / 1000, duration = event->duration / 1000;
      at += snprintf(report + at, room - at,
                     "%s{\"name\":%s,\"start\":%lld,\"end\":%lld,\"duration\":%lld,"
                     "\"description\":\"%s\",\"provenance\":%s,\"details\":{\"runs\":%lld}}",
                     i > 0 ? "," : "", event->name, start, start + duration, duration,
                     event->is_loop ? "loop" : "entry point", event->is_loop ? event->name : "\"\"",
                     (long long)event->count);
    }
    snprintf(report + at, room - at, "]}");
    ctx->event_count = 0;
  }
  pthread_mutex_unlock(&ctx->mutex);
  return report;
}
