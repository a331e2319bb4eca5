#include <sched.h>
#include <signal.h>
#include <unistd.h>

#define FUT_MOST_THREADS 1024
// A loop has several chunks for each thread, so that those who finish early can take over from the others.
#define FUT_CHUNKS_PER_THREAD 8
#define FUT_QUEUES 16
// Waking a thread takes longer than many loops, so one that has no work watches for more this long before it sleeps.
#define FUT_WATCH_NANOSECONDS 200000
#define FUT_WORKER_STACK ((size_t)16 << 20)

typedef int (*fut_chunk)(struct futhark_context *ctx, union fut_cell *shared, union fut_cell *own, int64_t start, int64_t end);

// A loop that threads share. It lives on the stack of its owner.
struct fut_job {
  fut_chunk run;
  union fut_cell *shared, *own;
  int64_t own_cells, count, chunks, grain;
  int depth, queue_count;
  // A thread begins with its own queue, and so gets the same rows in one loop after another.
  struct {
    int64_t next, end;
  } __attribute__((aligned(64))) queues[FUT_QUEUES];
  // The first chunk that has failed, or `chunks`. Later ones need not run.
  int64_t failed;
  // The rest belongs to the pool's mutex.
  int status, helpers;
  char *error;
  struct fut_job *next;
};

struct fut_worker {
  pthread_t thread;
  struct futhark_context context;
};

struct fut_pool {
  fut_mutex mutex;
  pthread_cond_t changed;
  // It counts new jobs, helpers who leave one, and the order to stop. It is read without the mutex.
  unsigned changes;
  // A child of `fork` has none of the threads.
  pid_t process;
  // The jobs that may have chunks left, newest first.
  struct fut_job *jobs;
  int sleepers, worker_count;
  bool is_stopping;
  struct fut_worker workers[];
};

void futhark_context_config_set_num_threads(struct futhark_context_config *cfg, int threads) {
  cfg->threads = threads;
}

static FUT_COLD int fut_count_processors(void) {
  long count = sysconf(_SC_NPROCESSORS_ONLN);
#if defined(__linux__) && defined(CPU_COUNT)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
  // A container's share of time.
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  long quota, period;
  if (file && fscanf(file, "%ld %ld", &quota, &period) == 2 && period > 0 && quota / period < count) {
    count = (quota + period - 1) / period;
  }
  if (file) fclose(file);
#endif
  return count < 1 ? 1 : (int)count;
}

static FUT_OUT_OF_LINE int64_t fut_cut(struct futhark_context *ctx, int64_t most, double work, int64_t added, int64_t least) {
  if (ctx->threads == 0) {
    int threads = ctx->cfg->threads > 0 ? ctx->cfg->threads : fut_count_processors();
    ctx->threads = threads < FUT_MOST_THREADS ? threads : FUT_MOST_THREADS;
  }
  int64_t chunks = ctx->threads == 1 || added > least / 8 ? ctx->threads : ctx->threads * FUT_CHUNKS_PER_THREAD;
  double affordable = work / (least + 8.0 * added + 1e-9);
  if (chunks > affordable) chunks = (int64_t)affordable;
  if (chunks > most) chunks = most;
  if (chunks > ctx->threads) chunks -= chunks % ctx->threads;
  return chunks > 1 ? chunks : 1;
}

static inline int64_t fut_chunks(struct futhark_context *ctx, int64_t most, double work, int64_t added, int64_t least) {
  return work < 2.0 * least || most < 2 ? 1 : fut_cut(ctx, most, work, added, least);
}

static void fut_announce(struct fut_pool *pool) {
  __atomic_fetch_add(&pool->changes, 1, __ATOMIC_RELAXED);
  if (pool->sleepers > 0) pthread_cond_broadcast(&pool->changed);
}

// The mutex is held briefly, so sleeping on it at once would cost more than trying again.
static void fut_lock_pool(struct fut_pool *pool) {
  for (int tries = 0; tries < 100; tries++) {
    if (pthread_mutex_trylock(&pool->mutex) == 0) return;
    FUT_PAUSE;
  }
  FUT_LOCK(&pool->mutex);
}

// The mutex is held before and after.
static void fut_await_change(struct fut_pool *pool) {
  unsigned seen = __atomic_load_n(&pool->changes, __ATOMIC_RELAXED);
  FUT_UNLOCK(&pool->mutex);
  int64_t deadline = fut_nanoseconds() + FUT_WATCH_NANOSECONDS;
  for (int turn = 1; __atomic_load_n(&pool->changes, __ATOMIC_RELAXED) == seen; turn++) {
    FUT_PAUSE;
    if (turn % 128 != 0) continue;
    if (fut_nanoseconds() > deadline) break;
    // What we wait for may need this very processor.
    sched_yield();
  }
  fut_lock_pool(pool);
  pool->sleepers++;
  while (__atomic_load_n(&pool->changes, __ATOMIC_RELAXED) == seen) pthread_cond_wait(&pool->changed, &pool->mutex);
  pool->sleepers--;
}

static int64_t fut_chunk_start(const struct fut_job *job, int64_t chunk) {
  int64_t grains = job->count / job->grain, longer = grains % job->chunks;
  return chunk == job->chunks ? job->count : (grains / job->chunks * chunk + (chunk < longer ? chunk : longer)) * job->grain;
}

static FUT_COLD void fut_keep_failure(struct futhark_context *ctx, struct fut_job *job, int64_t chunk) {
  FUT_LOCK(&ctx->pool->mutex);
  if (chunk < __atomic_load_n(&job->failed, __ATOMIC_RELAXED)) {
    __atomic_store_n(&job->failed, chunk, __ATOMIC_RELAXED);
    free(job->error);
    job->error = ctx->error;
    job->status = ctx->status;
    ctx->error = NULL;
  }
  FUT_UNLOCK(&ctx->pool->mutex);
}

// Runs chunks until every one has been claimed.
static void fut_work_on(struct futhark_context *ctx, struct fut_job *job) {
  int depth = ctx->sharing_depth;
  ctx->sharing_depth = job->depth;
  for (int turn = 0; turn < job->queue_count; turn++) {
    int queue = (ctx->thread + turn) % job->queue_count;
    int64_t chunk;
    while ((chunk = __atomic_fetch_add(&job->queues[queue].next, 1, __ATOMIC_RELAXED)) < job->queues[queue].end) {
      if (chunk > __atomic_load_n(&job->failed, __ATOMIC_RELAXED)) continue;
      int64_t start = fut_chunk_start(job, chunk), end = fut_chunk_start(job, chunk + 1);
      if (job->run(ctx, job->shared, job->own + chunk * job->own_cells, start, end)) fut_keep_failure(ctx, job, chunk);
    }
  }
  ctx->sharing_depth = depth;
}

static void fut_withdraw(struct fut_pool *pool, struct fut_job *job) {
  struct fut_job **link = &pool->jobs;
  while (*link && *link != job) link = &(*link)->next;
  if (*link) *link = job->next;
}

// Helps with a job that is deeper than `depth`, or waits for a change. The mutex is held before and after.
static void fut_help(struct futhark_context *ctx, int depth) {
  struct fut_pool *pool = ctx->pool;
  struct fut_job *job = NULL;
  for (struct fut_job *older = pool->jobs; older; older = older->next) {
    if (older->depth > depth) job = older;
  }
  if (!job) {
    fut_await_change(pool);
    return;
  }
  job->helpers++;
  FUT_UNLOCK(&pool->mutex);
  fut_work_on(ctx, job);
  fut_lock_pool(pool);
  fut_withdraw(pool, job);
  if (--job->helpers == 0) fut_announce(pool);
}

static void *fut_serve(void *context) {
  struct futhark_context *ctx = context;
  FUT_LOCK(&ctx->pool->mutex);
  while (!ctx->pool->is_stopping) fut_help(ctx, 0);
  FUT_UNLOCK(&ctx->pool->mutex);
  return NULL;
}

// A thread that can't be started is done without. The others get no signals, which are the application's.
static FUT_COLD struct fut_pool *fut_start_pool(struct futhark_context *ctx) {
  struct fut_pool *pool = calloc(1, sizeof *pool + (size_t)(ctx->threads - 1) * sizeof *pool->workers);
  if (!pool) return NULL;
  FUT_MUTEX_INIT(&pool->mutex);
  pthread_cond_init(&pool->changed, NULL);
  pool->process = getpid();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, FUT_WORKER_STACK);
  sigset_t all, before;
  sigfillset(&all);
  sigdelset(&all, SIGSEGV);
  sigdelset(&all, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (; pool->worker_count < ctx->threads - 1; pool->worker_count++) {
    struct fut_worker *worker = &pool->workers[pool->worker_count];
    worker->context = (struct futhark_context){
        .cfg = ctx->cfg, .root = ctx, .pool = pool, .thread = pool->worker_count + 1, .threads = ctx->threads};
    if (pthread_create(&worker->thread, &attributes, fut_serve, &worker->context) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return pool;
}

// No job is running.
static FUT_COLD void fut_stop_pool(struct futhark_context *ctx) {
  struct fut_pool *pool = ctx->pool;
  if (!pool) return;
  if (pool->process == getpid()) {
    FUT_LOCK(&pool->mutex);
    pool->is_stopping = true;
    fut_announce(pool);
    FUT_UNLOCK(&pool->mutex);
    for (int at = 0; at < pool->worker_count; at++) pthread_join(pool->workers[at].thread, NULL);
    pthread_cond_destroy(&pool->changed);
    FUT_MUTEX_DESTROY(&pool->mutex);
  }
  for (int at = 0; at < pool->worker_count; at++) {
    fut_free_spares(&pool->workers[at].context);
    free(pool->workers[at].context.error);
  }
  free(pool);
  ctx->pool = NULL;
}

static FUT_OUT_OF_LINE int fut_share_loop(struct futhark_context *ctx, fut_chunk run, union fut_cell *shared, union fut_cell *own,
                                     int64_t own_cells, int64_t count, int64_t chunks, int64_t grain) {
  if (ctx->sharing_depth == 0 && ctx->pool && ctx->pool->process != getpid()) fut_stop_pool(ctx);
  if (!ctx->pool && !(ctx->pool = fut_start_pool(ctx))) {
    return fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "out of memory: can't start threads");
  }
  struct fut_pool *pool = ctx->pool;
  int queues = ctx->threads < FUT_QUEUES ? ctx->threads : FUT_QUEUES;
  struct fut_job job = {run, shared, own, own_cells, count, chunks, grain, ctx->sharing_depth + 1, queues, .failed = chunks};
  for (int at = 0; at < queues; at++) {
    job.queues[at].next = (chunks * at + queues - 1) / queues;
    job.queues[at].end = (chunks * (at + 1) + queues - 1) / queues;
  }
  fut_lock_pool(pool);
  job.next = pool->jobs;
  pool->jobs = &job;
  fut_announce(pool);
  FUT_UNLOCK(&pool->mutex);
  fut_work_on(ctx, &job);
  fut_lock_pool(pool);
  fut_withdraw(pool, &job);
  while (job.helpers > 0) fut_help(ctx, job.depth);
  FUT_UNLOCK(&pool->mutex);
  if (job.failed == chunks) return 0;
  free(ctx->error);
  ctx->error = job.error;
  return ctx->status = job.status;
}

static inline int fut_run_chunks(struct futhark_context *ctx, fut_chunk run, union fut_cell *shared, union fut_cell *own,
                                 int64_t own_cells, int64_t count, int64_t chunks, int64_t grain) {
  return chunks == 1 ? run(ctx, shared, own, 0, count) : fut_share_loop(ctx, run, shared, own, own_cells, count, chunks, grain);
}
