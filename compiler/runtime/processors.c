#include <sched.h>
#include <unistd.h>

#define FUT_PATH_ROOM 4096

// Whether a list with commas between its words has this one.
static FUT_COLD bool fut_lists(const char *list, const char *word) {
  for (size_t length; *list; list += length + (list[length] == ',')) {
    length = strcspn(list, ",");
    if (length == strlen(word) && strncmp(list, word, length) == 0) return true;
  }
  return false;
}

// Reads the numbers at the start of a file, and leaves those that it lacks as they are.
static FUT_COLD void fut_read_numbers(const char *folder, const char *name, long long *first, long long *second) {
  char path[2 * FUT_PATH_ROOM + 32];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) return;
  if (fscanf(file, "%lld", first) == 1 && second && fscanf(file, "%lld", second) != 1) *second = 0;
  fclose(file);
}

// Lowers a count to the quota of a control group, and of each one around it up to the mount point, which is the first
// `top` characters of `folder`.
static FUT_COLD void fut_obey_quotas(char *folder, size_t top, long long *count) {
  for (char *end = folder + strlen(folder); end && end >= folder + top; end = strrchr(folder, '/')) {
    long long quota = 0, period = 0;
    *end = 0;
    fut_read_numbers(folder, "cpu.max", &quota, &period);
    fut_read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
    fut_read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    if (quota > 0 && period > 0 && quota / period < *count) *count = (quota + period - 1) / period;
  }
}

// Obeys the quotas of a group wherever its hierarchy is mounted. A container sees only a part of that.
static FUT_COLD void fut_obey_group(const char *group, bool is_version_2, long long *count) {
  struct {
    char line[2 * FUT_PATH_ROOM], root[FUT_PATH_ROOM], folder[2 * FUT_PATH_ROOM], type[16], options[256];
  } *mount = malloc(sizeof *mount);
  FILE *mounts = mount ? fopen("/proc/self/mountinfo", "re") : NULL;
  while (mounts && fgets(mount->line, sizeof mount->line, mounts)) {
    const char *tail = strstr(mount->line, " - ");
    if (!tail || sscanf(mount->line, "%*s %*s %*s %4095s %4095s", mount->root, mount->folder) != 2) continue;
    if (sscanf(tail, " - %15s %*s %255s", mount->type, mount->options) != 2) continue;
    if (strcmp(mount->type, is_version_2 ? "cgroup2" : "cgroup") != 0) continue;
    if (!is_version_2 && !fut_lists(mount->options, "cpu")) continue;
    size_t top = strlen(mount->folder), hidden = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
    if (strncmp(group, mount->root, hidden) == 0) strncat(mount->folder, group + hidden, FUT_PATH_ROOM - 1);
    fut_obey_quotas(mount->folder, top, count);
  }
  if (mounts) fclose(mounts);
  free(mount);
}

// How many processors the process may keep busy.
static FUT_COLD long long fut_count_processors(void) {
  long long count = sysconf(_SC_NPROCESSORS_ONLN);
#if defined(__linux__) && defined(CPU_COUNT)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  // Each line is a number, the controllers of a hierarchy, and the process's group in it.
  FILE *groups = fopen("/proc/self/cgroup", "re");
  char *line = groups ? malloc(FUT_PATH_ROOM) : NULL;
  while (line && fgets(line, FUT_PATH_ROOM, groups)) {
    char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group) continue;
    *group++ = 0;
    group[strcspn(group, "\n")] = 0;
    if (!*controllers || fut_lists(controllers, "cpu")) fut_obey_group(group, !*controllers, &count);
  }
  if (groups) fclose(groups);
  free(line);
  return count < 1 ? 1 : count;
}

// The number that a variable of the environment starts with, or 0.
static FUT_COLD long long fut_number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? strtoll(text, NULL, 10) : 0;
}

// Dask and joblib set OpenMP's variable to a worker's share of the machine.
static FUT_COLD long long fut_default_threads(void) {
  long long chosen = fut_number_in("BINDGEN_FUT_NUM_THREADS"), share = fut_number_in("OMP_NUM_THREADS");
  if (chosen > 0) return chosen;
  long long processors = fut_count_processors();
  return share > 0 && share < processors ? share : processors;
}
