#include <dlfcn.h>
#include <unistd.h>

// A configuration's settings for the device. It owns the strings, and a number that is not set is 0.
struct fut_device_options {
  char *device, *platform, *cache_file, *program;
  char **build_options;
  int build_option_count, unified_memory;
  int64_t group_size, groups, threshold;
  bool has_threshold, shuns_device_atomics;
  // Whether there was no memory for a setting.
  bool is_incomplete;
};

static FUT_COLD void fut_keep_option(struct fut_device_options *options, char **place, const char *text) {
  char *copy = text ? malloc(strlen(text) + 1) : NULL;
  if (copy) strcpy(copy, text);
  else if (text) options->is_incomplete = true;
  free(*place);
  *place = copy;
}

static FUT_COLD void fut_add_build_option(struct fut_device_options *options, const char *text) {
  char **list = realloc(options->build_options, ((size_t)options->build_option_count + 1) * sizeof *list);
  if (!list) {
    options->is_incomplete = true;
    return;
  }
  options->build_options = list;
  list[options->build_option_count] = NULL;
  fut_keep_option(options, &list[options->build_option_count++], text ? text : "");
}

static FUT_COLD void fut_free_options(struct fut_device_options *options) {
  while (options->build_option_count > 0) free(options->build_options[--options->build_option_count]);
  free(options->build_options);
  free(options->device);
  free(options->platform);
  free(options->cache_file);
  free(options->program);
}

// Says whether the name is that of a setting.
static FUT_COLD bool fut_tune_device(struct fut_device_options *options, const char *name, int64_t value) {
  if (!strcmp(name, "default_thread_block_size") || !strcmp(name, "default_group_size")) options->group_size = value;
  else if (!strcmp(name, "default_grid_size") || !strcmp(name, "default_num_groups")) options->groups = value;
  else if (!strcmp(name, "default_threshold")) options->threshold = value, options->has_threshold = true;
  else if (!strcmp(name, "device_atomics")) options->shuns_device_atomics = value == 0;
  else return false;
  return true;
}

// Whether a device or a platform is the chosen one. `seen` counts those before it whose names matched.
static FUT_COLD bool fut_is_chosen(const char *choice, const char *name, long *seen) {
  if (!choice) return true;
  long wanted = 0;
  if (*choice == '#') {
    char *rest;
    wanted = strtol(choice + 1, &rest, 10);
    choice = rest + strspn(rest, " ");
  }
  return strstr(name, choice) && (*seen)++ == wanted;
}

// What the rest of the runtime needs of the device.
static int fut_open_device(struct futhark_context *ctx);
static void fut_close_device(struct futhark_context *ctx);
static void fut_free_spare_buffers(struct futhark_context *ctx);
static int fut_wait(struct futhark_context *ctx);
static int fut_collect_failure(struct futhark_context *ctx);
static int fut_end_glimpses(struct futhark_context *ctx, int status);
static void fut_drain(struct futhark_context *ctx);
