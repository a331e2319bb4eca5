// The stand-in's streams. Work runs as late as CUDA allows, which is when the host waits for something that follows it.
// So a wait that is missing gives a wrong value every time.
#define MOST_STREAMS 256

// A point in time: the number of the last work on each stream that comes before it.
struct CUevent_st {
  uint32_t latest[MOST_STREAMS];
};

static struct CUstream_st {
  bool is_live, is_blocking;
  // All that its next piece of work follows.
  struct CUevent_st past;
  int pending;
} streams[MOST_STREAMS] = {{.is_live = true}};
#define LEGACY (&streams[0])

static struct work {
  CUstream stream;
  uint32_t number;
  void (*run)(void *);
  void *data;
  struct work *next;
} *queue, **queue_end = &queue;

static CUstream new_stream(unsigned flags) {
  CUstream it = streams;
  while (it->is_live || it->pending) assert(++it < streams + MOST_STREAMS);
  *it = (struct CUstream_st){.is_live = true, .is_blocking = !(flags & CU_STREAM_NON_BLOCKING)};
  return it;
}

static CUstream stream_of(CUstream handle) {
  if (handle == CU_STREAM_LEGACY) return LEGACY;
  assert(streams < handle && handle < streams + MOST_STREAMS && handle->is_live);
  return handle;
}

static void include(CUevent in, const struct CUevent_st *other) {
  for (int at = 0; at < MOST_STREAMS; at++) {
    if (other->latest[at] > in->latest[at]) in->latest[at] = other->latest[at];
  }
}

// It frees `data` after `run`. Work on the legacy stream follows that of blocking streams, and theirs follows it.
static void enqueue(CUstream stream, void (*run)(void *), void *data) {
  static uint32_t issued;
  if (stream->is_blocking) include(&stream->past, &LEGACY->past);
  for (int at = 0; stream == LEGACY && at < MOST_STREAMS; at++) {
    if (streams[at].is_blocking) include(&LEGACY->past, &streams[at].past);
  }
  struct work *work = *queue_end = malloc(sizeof *work);
  *work = (struct work){stream, stream->past.latest[stream - streams] = ++issued, run, data, NULL};
  queue_end = &work->next;
  stream->pending++;
}

static void run_until(const struct CUevent_st *end) {
  for (queue_end = &queue; *queue_end;) {
    struct work *work = *queue_end;
    if (end && work->number > end->latest[work->stream - streams]) {
      queue_end = &work->next;
      continue;
    }
    if (work->run) work->run(work->data);
    work->stream->pending--;
    *queue_end = work->next;
    free(work->data);
    free(work);
  }
}

static void finish(CUstream stream) {
  run_until(&stream->past);
}

static void finish_all(void) {
  run_until(NULL);
}
