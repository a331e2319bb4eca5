// The runtime, compiled once for all the programs that the JIT loads. `src/backend/jit/host.rs` mirrors its structs.
#define _GNU_SOURCE
#define FUT_WITH_BINDINGS

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// The process may have a Futhark library too, which has these names.
struct futhark_context;
struct futhark_context_config;
static void futhark_context_config_free(struct futhark_context_config *);
static void futhark_context_config_set_debugging(struct futhark_context_config *, int);
static void futhark_context_config_set_profiling(struct futhark_context_config *, int);
static void futhark_context_config_set_logging(struct futhark_context_config *, int);
static void futhark_context_config_set_num_threads(struct futhark_context_config *, int);
static void futhark_context_config_set_cache_file(struct futhark_context_config *, const char *);
static int futhark_context_config_set_tuning_param(struct futhark_context_config *, const char *, size_t);
static struct futhark_context *futhark_context_new(struct futhark_context_config *);
static void futhark_context_free(struct futhark_context *);
static int futhark_context_sync(struct futhark_context *);
static char *futhark_context_get_error(struct futhark_context *);
static int futhark_context_clear_caches(struct futhark_context *);
static char *futhark_context_report(struct futhark_context *);
static void futhark_context_pause_profiling(struct futhark_context *);
static void futhark_context_unpause_profiling(struct futhark_context *);
static void futhark_context_set_logging_file(struct futhark_context *, FILE *);

#include "header.h"

#include "platform.c"

#include "float_mode.c"

#include "context.c"
#include "scalars.c"

#include "memory.c"
#include "profile.c"
#include "references.c"
#include "stack.c"
#include "values.c"
#include "vectors.c"

#include "bindings.c"
#include "entries.c"
#include "opaques.c"
#include "processors.c"

#include "pool.c"

#include "blas.c"
#include "blas_shared.c"

#include "replacement.h"

// A message is strings end to end, up to an empty one. Each begins with a letter that says what it stands for.
static void fut_write_message(FILE *file, const char *piece, const union fut_cell *cell) {
  flockfile(file);
  for (; *piece; piece += strlen(piece) + 1) {
    switch (*piece) {
    case 't': fputs(piece + 1, file); break;
    case 'b': fputs(cell++->u64 ? "true" : "false", file); break;
    case 'i': fprintf(file, "%lld", (long long)cell++->i64); break;
    case 'u': fprintf(file, "%llu", (unsigned long long)cell++->u64); break;
    default: fprintf(file, "%.*g", atoi(piece + 1), cell++->f64);
    }
  }
  funlockfile(file);
}

static void fut_print(struct futhark_context *ctx, const char *message, const union fut_cell *cells) {
  fut_write_message(ctx->root->log, message, cells);
}

static int fut_fail_with(struct futhark_context *ctx, const char *message, const union fut_cell *cells) {
  char *text = NULL;
  size_t length;
  FILE *file = open_memstream(&text, &length);
  if (file) {
    fut_write_message(file, message, cells);
    fclose(file);
  }
  fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "%s", text ? text : "the program failed, with no memory left to say why");
  free(text);
  return ctx->status;
}

#ifdef FUT_X86
typedef uint8_t fut_bytes __attribute__((vector_size(16)));

// What Cranelift calls on a processor that has no SSSE3.
static fut_bytes fut_shuffle_bytes(fut_bytes bytes, fut_bytes picks) {
  for (int at = 0; at < 16; at++) picks[at] = picks[at] & 0x80 ? 0 : bytes[picks[at] & 15];
  return picks;
}
#endif

typedef void (*fut_function)(void);
#define FUT_BUILTIN(name) {#name, (fut_function)name}
#define FUT_MATH(name) FUT_BUILTIN(name), FUT_BUILTIN(name##f)

// All that compiled code can call, but for what was registered for its program.
static const struct fut_builtin {
  const char *name;
  fut_function address;
} fut_builtins[] = {
    FUT_BUILTIN(fut_allocate), FUT_BUILTIN(fut_shrink), FUT_BUILTIN(fut_deallocate), FUT_BUILTIN(fut_release_all),
    FUT_BUILTIN(fut_zeros),
    FUT_BUILTIN(fut_copy), FUT_BUILTIN(fut_pad), FUT_BUILTIN(fut_first_set), FUT_BUILTIN(fut_check_stack),
    FUT_BUILTIN(fut_chunks), FUT_BUILTIN(fut_run_chunks), FUT_BUILTIN(fut_begin_loop), FUT_BUILTIN(fut_end_loop),
    FUT_BUILTIN(fut_print), FUT_BUILTIN(fut_fail_with), FUT_BUILTIN(fut_fail_foreign), FUT_BUILTIN(fut_blas_product),
    FUT_BUILTIN(fut_power), FUT_BUILTIN(fut_from_half), FUT_BUILTIN(fut_to_half), FUT_BUILTIN(fut_next_half),
    FUT_MATH(fmod), FUT_MATH(pow), FUT_MATH(hypot), FUT_MATH(nextafter), FUT_MATH(ldexp),
    FUT_MATH(log), FUT_MATH(log2), FUT_MATH(log10), FUT_MATH(log1p),
    FUT_MATH(sin), FUT_MATH(cos), FUT_MATH(tan), FUT_MATH(asin), FUT_MATH(acos), FUT_MATH(atan), FUT_MATH(atan2),
    FUT_MATH(sinh), FUT_MATH(cosh), FUT_MATH(asinh), FUT_MATH(acosh), FUT_MATH(atanh),
    FUT_MATH(tgamma), FUT_MATH(lgamma), FUT_MATH(erf), FUT_MATH(erfc),
    // Cranelift calls these where the processor has no instruction for them.
    FUT_MATH(ceil), FUT_MATH(floor), FUT_MATH(trunc), FUT_MATH(nearbyint), FUT_MATH(fma),
#ifdef FUT_X86
    {"__cranelift_x86_pshufb", (fut_function)fut_shuffle_bytes},
#endif
};

__attribute__((visibility("hidden"))) const struct {
  fut_function of_contexts[20], of_values[17];
  // Where compiled code finds the members that it reads itself.
  int32_t cfg, globals, sharing_depth, times_loops, tuning, tuning_size, tuning_value, block_header;
  const struct fut_builtin *builtins;
  size_t builtin_count;
} bindgen_fut_jit_host = {
    {
        (fut_function)fut_new_config,
        (fut_function)futhark_context_config_free,
        (fut_function)futhark_context_config_set_debugging,
        (fut_function)futhark_context_config_set_profiling,
        (fut_function)futhark_context_config_set_logging,
        (fut_function)futhark_context_config_set_num_threads,
        (fut_function)futhark_context_config_set_cache_file,
        (fut_function)futhark_context_config_set_tuning_param,
        (fut_function)futhark_context_new,
        (fut_function)futhark_context_free,
        (fut_function)futhark_context_sync,
        (fut_function)futhark_context_get_error,
        (fut_function)futhark_context_clear_caches,
        (fut_function)futhark_context_report,
        (fut_function)futhark_context_pause_profiling,
        (fut_function)futhark_context_unpause_profiling,
        (fut_function)futhark_context_set_logging_file,
        (fut_function)fut_lend,
        (fut_function)fut_recover,
        (fut_function)fut_forfeit,
    },
    {
        (fut_function)fut_fail_with,
        (fut_function)fut_enter,
        (fut_function)fut_free,
        (fut_function)fut_shape,
        (fut_function)fut_new_array,
        (fut_function)fut_values,
        (fut_function)fut_values_raw,
        (fut_function)fut_index_scalar,
        (fut_function)fut_store,
        (fut_function)fut_restore,
        (fut_function)fut_variant,
        (fut_function)fut_join,
        (fut_function)fut_split,
        (fut_function)fut_index,
        (fut_function)fut_set,
        (fut_function)fut_stack,
        (fut_function)fut_counts,
    },
    offsetof(struct futhark_context, cfg),
    offsetof(struct futhark_context, globals),
    offsetof(struct futhark_context, sharing_depth),
    offsetof(struct futhark_context, times_loops),
    offsetof(struct futhark_context_config, tuning),
    sizeof(struct fut_tuning),
    offsetof(struct fut_tuning, value),
    FUT_BLOCK_HEADER,
    fut_builtins,
    sizeof fut_builtins / sizeof *fut_builtins,
};

static fut_function fut_find_import(const char *name) {
  // C has the callers of these inline.
  if (strcmp(name, "fut_cut") == 0) return (fut_function)fut_cut;
  if (strcmp(name, "fut_share_loop") == 0) return (fut_function)fut_share_loop;
  for (size_t at = 0; at < bindgen_fut_jit_host.builtin_count; at++) {
    if (strcmp(name, fut_builtins[at].name) == 0) return fut_builtins[at].address;
  }
  return NULL;
}

// Makes a shared object's routines ready to run, or says why they must not.
__attribute__((visibility("hidden"))) const char *bindgen_fut_jit_adopt(const struct fut_replacement *replacement) {
  if (replacement->context_size != sizeof(struct futhark_context)) return "the C compiler lays out structs differently";
  if (!replacement->is_exact()) return "the C compiler has options that would change results";
  for (const struct fut_import *import = replacement->imports; import->name; import++) {
    fut_function address = fut_find_import(import->name);
    if (!address) return "the compiler has a fault: its C calls a function that the JIT lacks";
    // Another program may be running this very object.
    if (memcmp(import->pointer, &address, sizeof address) != 0) memcpy(import->pointer, &address, sizeof address);
  }
  return NULL;
}
