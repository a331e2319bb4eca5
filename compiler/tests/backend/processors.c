// It includes the library, which then sees a machine of 64 processors, and these files in place of the system's.
#define _GNU_SOURCE
#include <assert.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Each path is followed by its text.
static const char *const *files;

static FILE *open_mock(const char *path, const char *mode) {
  (void)mode;
  for (const char *const *file = files; *file; file += 2) {
    if (strcmp(path, file[0]) == 0) return fmemopen((void *)file[1], strlen(file[1]), "r");
  }
  return NULL;
}

#define fopen open_mock
#define sysconf(name) 64
#define sched_getaffinity(process, size, set) -1
#include "library.c"

#define THREADS_WITH(...) (files = (const char *const[]){__VA_ARGS__, NULL}, fut_default_threads())
#define GROUPS "/proc/self/cgroup"
#define VERSION_2 "/proc/self/mountinfo", "20 1 0:5 / /proc rw - proc proc rw\n30 1 0:9 / /cg rw shared:4 - cgroup2 none rw\n"
#define VERSION_1(root) \
  "/proc/self/mountinfo", \
    "31 1 0:8 " root " /cg/set rw - cgroup cgroup rw,cpuset\n32 1 0:9 " root " /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
#define QUOTA(folder, quota) folder "/cpu.cfs_quota_us", quota "\n", folder "/cpu.cfs_period_us", "100000\n"

int main(void) {
  unsetenv("OMP_NUM_THREADS");
  unsetenv("BINDGEN_FUT_NUM_THREADS");
  assert(THREADS_WITH(NULL) == 64);
  assert(THREADS_WITH(GROUPS, "0::/\n", VERSION_2, "/cg/cpu.max", "max 100000\n") == 64);
  assert(THREADS_WITH(GROUPS, "0::/\n", VERSION_2, "/cg/cpu.max", "250000 100000\n") == 3);
  assert(THREADS_WITH(GROUPS, "0::/a/b/c\n", VERSION_2, "/cg/a/b/c/cpu.max", "max 100000\n", "/cg/a/b/cpu.max",
                      "800000 100000\n", "/cg/a/cpu.max", "400000 100000\n") == 4);
  assert(THREADS_WITH(GROUPS, "3:cpuset:/x\n2:cpu,cpuacct:/job/task\n0::/\n", VERSION_1("/"), QUOTA("/cg/cpu", "-1"),
                      QUOTA("/cg/cpu/job", "200000"), QUOTA("/cg/set/x", "100000")) == 2);
  assert(THREADS_WITH(GROUPS, "2:cpu,cpuacct:/docker/id/inner\n", VERSION_1("/docker/id"), QUOTA("/cg/cpu", "900000"),
                      QUOTA("/cg/cpu/inner", "50000")) == 1);

  const char *shares[] = {"5", "6,2", "999", "0", "many"};
  for (int at = 0; at < 5; at++) {
    setenv("OMP_NUM_THREADS", shares[at], 1);
    assert(THREADS_WITH(NULL) == (at < 2 ? 5 + at : 64));
  }
  setenv("OMP_NUM_THREADS", "1", 1);
  setenv("BINDGEN_FUT_NUM_THREADS", "100", 1);
  assert(THREADS_WITH(NULL) == 100);
}
