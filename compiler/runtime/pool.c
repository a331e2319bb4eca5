#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define FUT_MOST_THREADS 1024
// A loop has several chunks for each thread, so that those who finish early can take over from the others.
#define FUT_CHUNKS_PER_THREAD 8
#define FUT_QUEUES 16
// Waking a thread takes longer than many loops, so one that has no work watches for more this long before it sleeps.
#define FUT_WATCH_NANOSECONDS 200000
// The owner of a loop watches this long for its helpers to finish. One of them may be waiting for its processor.
#define FUT_OWNER_NANOSECONDS 50000
#define FUT_WORKER_STACK ((size_t)16 << 20)
#define FUT_LEAST_WORKER_STACK ((size_t)256 << 10)

typedef int (*fut_chunk)(struct futhark_context *ctx, union fut_cell *shared, union fut_cell *own, int64_t start,
                         int64_t end);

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
  // The rest belongs to the pool's mutex, though the owner watches `helpers` without it.
  int status, helpers;
  bool is_owner_asleep;
  char *error;
  struct fut_job *next;
};

struct fut_worker {
  pthread_t thread;
  struct futhark_context context;
};

struct fut_pool {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  // It counts new jobs, and the order to stop. It is read without the mutex.
  unsigned changes;
  // A child of `fork` has none of the threads.
  pid_t process;
  // The jobs that may have chunks left, newest first.
  struct fut_job *jobs;
  int sleepers, watchers, worker_count;
  bool is_stopping;
  struct fut_worker workers[];
};

FUT_COLD void futhark_context_config_set_num_threads(struct futhark_context_config *cfg, int threads) {
  cfg->threads = threads;
}

static FUT_PLAIN int64_t fut_cut(struct futhark_context *ctx, int64_t most, double work, int64_t added, double least) {
  if (ctx->threads == 0) {
    long long threads = ctx->cfg->threads > 0 ? ctx->cfg->threads : fut_default_threads();
    ctx->threads = threads < FUT_MOST_THREADS ? (int)threads : FUT_MOST_THREADS;
  }
  int64_t chunks = ctx->threads == 1 || added > least / 8 ? ctx->threads : ctx->threads * FUT_CHUNKS_PER_THREAD;
  double affordable = work / (least + 8.0 * added + 1e-9);
  if (chunks > affordable) chunks = (int64_t)affordable;
  if (chunks > most) chunks = most;
  if (chunks > ctx->threads) chunks -= chunks % ctx->threads;
  return chunks > 1 ? chunks : 1;
}

// Into how many chunks a loop is cut. Each has the work `added` of its own, and at least `least` of the loop's.
static inline int64_t fut_chunks(struct futhark_context *ctx, int64_t most, double work, int64_t added, size_t least) {
  return work < 2.0 * least || most < 2 ? 1 : fut_cut(ctx, most, work, added, least);
}

// Makes sure that `wanted` threads look for work, if there are so many. The mutex is held.
static FUT_PLAIN void fut_announce(struct fut_pool *pool, int64_t wanted) {
  __atomic_fetch_add(&pool->changes, 1, __ATOMIC_RELAXED);
  wanted -= pool->watchers;
  if (wanted >= pool->sleepers) pthread_cond_broadcast(&pool->changed);
  else while (wanted-- > 0) pthread_cond_signal(&pool->changed);
}

// The mutex is held briefly, so sleeping on it at once would cost more than trying again.
static FUT_PLAIN void fut_lock_pool(struct fut_pool *pool) {
  for (int tries = 0; tries < 100; tries++) {
    if (pthread_mutex_trylock(&pool->mutex) == 0) return;
    FUT_PAUSE;
  }
  pthread_mutex_lock(&pool->mutex);
}

static FUT_PLAIN bool fut_has_news(struct fut_pool *pool, unsigned seen, struct fut_job *owned) {
  if (owned && __atomic_load_n(&owned->helpers, __ATOMIC_RELAXED) == 0) return true;
  return __atomic_load_n(&pool->changes, __ATOMIC_RELAXED) != seen;
}

// Waits for a change, or for the helpers of a job to leave, and tells whether it had to sleep. The mutex is held before
// and after.
static FUT_PLAIN bool fut_await_news(struct fut_pool *pool, struct fut_job *owned, int64_t bedtime) {
  unsigned seen = __atomic_load_n(&pool->changes, __ATOMIC_RELAXED);
  pool->watchers += !owned;
  pthread_mutex_unlock(&pool->mutex);
  for (int turn = 0; !fut_has_news(pool, seen, owned); turn++) {
    FUT_PAUSE;
    if (turn % 64 != 0) continue;
    if (fut_nanoseconds() > bedtime) break;
    // Others may need this processor. An owner keeps it, since it might not get it back for milliseconds.
    if (!owned && turn > 0) sched_yield();
  }
  fut_lock_pool(pool);
  pool->watchers -= !owned;
  if (fut_has_news(pool, seen, owned)) return false;
  pool->sleepers++;
  if (owned) owned->is_owner_asleep = true;
  do pthread_cond_wait(&pool->changed, &pool->mutex);
  while (!fut_has_news(pool, seen, owned));
  pool->sleepers--;
  return true;
}

static FUT_PLAIN int64_t fut_chunk_start(const struct fut_job *job, int64_t chunk) {
  if (chunk == job->chunks) return job->count;
  int64_t grains = job->count / job->grain, longer = grains % job->chunks;
  return (grains / job->chunks * chunk + (chunk < longer ? chunk : longer)) * job->grain;
}

static FUT_COLD void fut_keep_failure(struct futhark_context *ctx, struct fut_job *job, int64_t chunk) {
  pthread_mutex_lock(&ctx->pool->mutex);
  if (chunk < __atomic_load_n(&job->failed, __ATOMIC_RELAXED)) {
    __atomic_store_n(&job->failed, chunk, __ATOMIC_RELAXED);
    free(job->error);
    job->error = ctx->error;
    job->status = ctx->status;
  } else {
    free(ctx->error);
  }
  ctx->error = NULL;
  pthread_mutex_unlock(&ctx->pool->mutex);
}

// Runs chunks until every one has been claimed, and tells whether it got any.
static FUT_PLAIN bool fut_work_on(struct futhark_context *ctx, struct fut_job *job) {
  int depth = ctx->sharing_depth;
  bool has_worked = false;
  ctx->sharing_depth = job->depth;
  for (int turn = 0; turn < job->queue_count; turn++) {
    int queue = (ctx->thread + turn) % job->queue_count;
    int64_t chunk;
    while ((chunk = __atomic_fetch_add(&job->queues[queue].next, 1, __ATOMIC_RELAXED)) < job->queues[queue].end) {
      if (chunk > __atomic_load_n(&job->failed, __ATOMIC_RELAXED)) continue;
      int64_t start = fut_chunk_start(job, chunk), end = fut_chunk_start(job, chunk + 1);
      if (job->run(ctx, job->shared, job->own + chunk * job->own_cells, start, end)) fut_keep_failure(ctx, job, chunk);
      has_worked = true;
    }
  }
  ctx->sharing_depth = depth;
  return has_worked;
}

static FUT_PLAIN void fut_withdraw(struct fut_pool *pool, struct fut_job *job) {
  struct fut_job **link = &pool->jobs;
  while (*link && *link != job) link = &(*link)->next;
  if (*link) *link = job->next;
}

// Helps with jobs until the pool stops or, for an owner, with deeper jobs until its own is done. The mutex is held
// before and after.
static FUT_PLAIN void fut_help(struct futhark_context *ctx, struct fut_job *owned) {
  struct fut_pool *pool = ctx->pool;
  // It is put off by work, and not by jobs that others get to first, so that threads which aren't needed sleep.
  int64_t bedtime = 0;
  while (owned ? owned->helpers > 0 : !pool->is_stopping) {
    struct fut_job *job = NULL;
    for (struct fut_job *older = pool->jobs; older; older = older->next) {
      if (!owned || older->depth > owned->depth) job = older;
    }
    if (!job) {
      if (bedtime == 0) bedtime = fut_nanoseconds() + (owned ? FUT_OWNER_NANOSECONDS : FUT_WATCH_NANOSECONDS);
      if (fut_await_news(pool, owned, bedtime)) bedtime = 0;
      continue;
    }
    __atomic_fetch_add(&job->helpers, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&pool->mutex);
    if (fut_work_on(ctx, job)) bedtime = 0;
    fut_lock_pool(pool);
    fut_withdraw(pool, job);
    bool is_last = __atomic_sub_fetch(&job->helpers, 1, __ATOMIC_RELAXED) == 0;
    if (is_last && job->is_owner_asleep) pthread_cond_broadcast(&pool->changed);
  }
}

static FUT_COLD void *fut_serve(void *context) {
  struct futhark_context *ctx = context;
  pthread_mutex_lock(&ctx->pool->mutex);
  fut_help(ctx, NULL);
  pthread_mutex_unlock(&ctx->pool->mutex);
  return NULL;
}

// Each thread keeps spare blocks up to its own peak, so their peaks add up. No job is running.
static FUT_COLD void fut_weigh_pool(struct futhark_context *ctx) {
  size_t sum = 0;
  for (int at = 0; at < ctx->pool->worker_count; at++) sum += ctx->pool->workers[at].context.peak_bytes;
  if (sum > ctx->pool_peak_bytes) ctx->pool_peak_bytes = sum;
}

// No job is running.
static FUT_COLD void fut_stop_pool(struct futhark_context *ctx) {
  struct fut_pool *pool = ctx->pool;
  fut_weigh_pool(ctx);
  if (pool->process == getpid()) {
    pthread_mutex_lock(&pool->mutex);
    pool->is_stopping = true;
    fut_announce(pool, INT64_MAX);
    pthread_mutex_unlock(&pool->mutex);
    for (int at = 0; at < pool->worker_count; at++) pthread_join(pool->workers[at].thread, NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->mutex);
  }
  for (int at = 0; at < pool->worker_count; at++) fut_free_kept(&pool->workers[at].context);
  free(pool);
  ctx->pool = NULL;
}

// A stack counts in whole against `ulimit -v`, so all of them together take at most an eighth of that.
static FUT_COLD size_t fut_worker_stack(int threads) {
  struct rlimit cap = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &cap);
  size_t bytes = FUT_WORKER_STACK;
  while (bytes > FUT_LEAST_WORKER_STACK && bytes * (size_t)threads > cap.rlim_cur / 8) bytes /= 2;
  return bytes;
}

// A thread that can't be started is done without. The others get no signals, which are the application's. They inherit
// the standard floating-point mode, which the call is in.
static FUT_COLD struct fut_pool *fut_start_pool(struct futhark_context *ctx) {
  struct fut_pool *pool = calloc(1, sizeof *pool + (size_t)(ctx->threads - 1) * sizeof *pool->workers);
  if (!pool) return NULL;
  pthread_mutex_init(&pool->mutex, NULL);
  pthread_cond_init(&pool->changed, NULL);
  pool->process = getpid();
  ctx->weigh_pool = fut_weigh_pool;
  ctx->stop_pool = fut_stop_pool;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, fut_worker_stack(ctx->threads));
  sigset_t all, before;
  sigfillset(&all);
  sigdelset(&all, SIGSEGV);
  sigdelset(&all, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (; pool->worker_count < ctx->threads - 1; pool->worker_count++) {
    struct fut_worker *worker = &pool->workers[pool->worker_count];
    worker->context = (struct futhark_context){
        .cfg = ctx->cfg, .root = ctx, .pool = pool, .thread = pool->worker_count + 1, .threads = ctx->threads};
    worker->context.globals = ctx->globals;
    worker->context.instruction_set = 1 + fut_instruction_set(ctx);
    if (pthread_create(&worker->thread, &attributes, fut_serve, &worker->context) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return pool;
}

static FUT_PLAIN int fut_share_loop(struct futhark_context *ctx, fut_chunk run, union fut_cell *shared,
                                    union fut_cell *own, int64_t own_cells, int64_t count, int64_t chunks,
                                    int64_t grain) {
  if (ctx->sharing_depth == 0 && ctx->pool && ctx->pool->process != getpid()) fut_stop_pool(ctx);
  if (!ctx->pool && !(ctx->pool = fut_start_pool(ctx))) {
    return fut_fail(ctx, FUTHARK_OUT_OF_MEMORY, "out of memory: can't start threads");
  }
  struct fut_pool *pool = ctx->pool;
  int queues = ctx->threads < FUT_QUEUES ? ctx->threads : FUT_QUEUES;
  int depth = ctx->sharing_depth + 1;
  struct fut_job job = {run, shared, own, own_cells, count, chunks, grain, depth, queues, .failed = chunks};
  for (int at = 0; at < queues; at++) {
    job.queues[at].next = (chunks * at + queues - 1) / queues;
    job.queues[at].end = (chunks * (at + 1) + queues - 1) / queues;
  }
  fut_lock_pool(pool);
  job.next = pool->jobs;
  pool->jobs = &job;
  fut_announce(pool, chunks - 1);
  pthread_mutex_unlock(&pool->mutex);
  fut_work_on(ctx, &job);
  fut_lock_pool(pool);
  fut_withdraw(pool, &job);
  fut_help(ctx, &job);
  pthread_mutex_unlock(&pool->mutex);
  if (job.failed == chunks) return 0;
  free(ctx->error);
  ctx->error = job.error;
  return ctx->status = job.status;
}

static inline int fut_run_chunks(struct futhark_context *ctx, fut_chunk run, union fut_cell *shared,
                                 union fut_cell *own, int64_t own_cells, int64_t count, int64_t chunks, int64_t grain) {
  if (chunks == 1) return run(ctx, shared, own, 0, count);
  return fut_share_loop(ctx, run, shared, own, own_cells, count, chunks, grain);
}
