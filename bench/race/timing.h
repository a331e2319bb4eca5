// The host's clock.
#include <time.h>

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// The seconds of the fastest `step` after one to warm up. `undo`, if there is one, runs between them off the clock.
static inline double best_seconds(void (*step)(void), void (*undo)(void)) {
  enum { LEAST_STEPS = 3 };
  step();
  // An idle GPU takes a while to raise its clocks.
  double best = 1e9, end = now() + 0.25;
  for (int count = 0; count < LEAST_STEPS || now() < end; count++) {
    if (undo) undo();
    double start = now();
    step();
    double seconds = now() - start;
    if (seconds < best) best = seconds;
  }
  return best;
}
