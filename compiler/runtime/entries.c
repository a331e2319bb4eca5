// Compiled code, which takes over its arguments' references. In cells, an array is its block, address and dimensions.
typedef int (*fut_routine)(struct futhark_context *ctx, union fut_cell *arguments, union fut_cell *results);

struct fut_entry {
  // A JSON string.
  const char *name;
  // NULL if any sizes will do.
  fut_routine validate;
  fut_routine run;
  // For each leaf of the results, `1` if it must share memory with nothing.
  const char *fresh;
};

// Writes arguments to cells, with a new reference to each block.
static FUT_PLAIN void fut_write_cells(union fut_cell *cells, const struct fut_part *arguments) {
  for (; arguments->type; arguments++) {
    const struct fut_type *type = arguments->type;
    if (type->is_scalar) {
      memcpy(cells++, arguments->at, type->forms->size);
      continue;
    }
    const struct fut_leaf *leaf = ((const struct fut_value *)arguments->at)->leaves;
    for (int i = 0; i < type->leaf_count; i++, leaf++) {
      if (type->forms[i].rank == 0) {
        *cells++ = leaf->scalar;
        continue;
      }
      fut_retain(cells++->block = leaf->block);
      cells++->address = leaf->data;
      for (int axis = 0; axis < type->forms[i].rank; axis++) cells++->i64 = leaf->shape[axis];
    }
  }
}

// Moves results from cells to the handles linked from `value`, and the scalars among them to the first cells.
static void fut_read_cells(union fut_cell *cells, const struct fut_part *results, struct fut_value *value) {
  for (union fut_cell *scalars = cells; results->type; results++) {
    const struct fut_type *type = results->type;
    if (type->is_scalar) {
      *scalars++ = *cells++;
      continue;
    }
    for (int i = 0; i < type->leaf_count; i++) {
      struct fut_leaf *leaf = &value->leaves[i];
      if (type->forms[i].rank == 0) {
        leaf->scalar = *cells++;
        continue;
      }
      leaf->block = cells++->block;
      leaf->data = cells++->address;
      for (int axis = 0; axis < type->forms[i].rank; axis++) leaf->shape[axis] = cells++->i64;
    }
    value = value->next;
  }
}

// Copies the results that are in memory which is not the context's, or that should be fresh and are not.
static int fut_detach(struct futhark_context *ctx, const struct fut_part *results, struct fut_value *value,
                      const char *fresh) {
  for (; results->type; fresh += results++->type->leaf_count) {
    if (results->type->is_scalar) continue;
    for (int i = 0; i < results->type->leaf_count; i++) {
      struct fut_leaf *leaf = &value->leaves[i];
      const struct fut_form *form = &results->type->forms[i];
      if (form->rank == 0 || (fut_can_hand_out(leaf->block, leaf->data) && (fresh[i] == '0' || *leaf->block == 1))) {
        continue;
      }
      if (fut_fill(ctx, leaf, form, leaf->data)) return ctx->status;
    }
    value = value->next;
  }
  return 0;
}

static FUT_OUT_OF_LINE int fut_run_parts(struct futhark_context *ctx, const struct fut_entry *entry,
                                         union fut_cell *cells, const struct fut_part *results,
                                         const struct fut_part *arguments) {
  struct fut_value *values, *forfeit = ctx->forfeits;
  ctx->forfeits = NULL;
  if (entry->validate) {
    fut_write_cells(cells, arguments);
    if (fut_settle(ctx, entry->validate(ctx, cells, cells))) return ctx->status;
  }
  if (fut_prepare(ctx, results, &values)) return ctx->status;
  fut_write_cells(cells, arguments);
  // Only now, since one handle may be several arguments.
  for (; arguments->type; arguments++) {
    if (arguments->is_consumed && !arguments->type->is_scalar) fut_empty(ctx, (void *)arguments->at);
  }
  for (; forfeit; forfeit = forfeit->next) fut_empty(ctx, forfeit);
  if (entry->run(ctx, cells, cells) && fut_settle(ctx, true)) return fut_discard(ctx, values);
  fut_read_cells(cells, results, values);
  if (fut_settle(ctx, fut_detach(ctx, results, values, entry->fresh))) return fut_discard(ctx, values);
  for (; results->type; results++) {
    if (results->type->is_scalar) memcpy((void *)results->at, cells++, results->type->forms->size);
    else values = fut_deliver(results->at, values);
  }
  return 0;
}

static inline int fut_run(struct futhark_context *ctx, const struct fut_entry *entry, union fut_cell *cells,
                          const struct fut_part *results, const struct fut_part *arguments) {
  ctx->stack_floor = 0;
  if (!ctx->has_started) return fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "the context failed to start");
  if (results) return fut_run_parts(ctx, entry, cells, results, arguments);
  return fut_settle(ctx, entry->run(ctx, cells, cells));
}

static FUT_COLD int fut_run_observed(struct futhark_context *ctx, const struct fut_entry *entry,
                                     union fut_cell *cells, const struct fut_part *results,
                                     const struct fut_part *arguments) {
  bool is_logged = ctx->cfg->logging || ctx->cfg->debugging;
  bool is_timed = ctx->times_loops = (ctx->cfg->profiling || ctx->cfg->debugging) && !ctx->is_profiling_paused;
  if (is_logged) fprintf(ctx->log, "calling %s\n", entry->name);
  int64_t start = fut_nanoseconds();
  int status = fut_run(ctx, entry, cells, results, arguments);
  FUT_ON_GPU(if (is_timed) fut_drain(ctx);, )
  ctx->times_loops = false;
  if (is_timed) fut_add_event(ctx, (struct fut_event){entry->name, false, start, fut_nanoseconds() - start, 1});
  if (is_logged) fprintf(ctx->log, "%s returned %d, with %zu bytes in use\n", entry->name, status, ctx->bytes);
  return status;
}

static FUT_COLD int fut_run_carefully(struct futhark_context *ctx, const struct fut_entry *entry,
                                      union fut_cell *cells, const struct fut_part *results,
                                      const struct fut_part *arguments) {
  uint32_t mode = fut_swap_float_mode(FUT_STANDARD_MODE);
  int status = fut_run_observed(ctx, entry, cells, results, arguments);
  fut_swap_float_mode(mode);
  return status;
}

// `cells` has room for the arguments, and for the results. With no lists of parts, the caller fills and reads them.
static inline int fut_enter(struct futhark_context *ctx, const struct fut_entry *entry, union fut_cell *cells,
                            const struct fut_part *results, const struct fut_part *arguments) {
  pthread_mutex_lock(&ctx->mutex);
  bool is_plain = !(ctx->cfg->logging | ctx->cfg->debugging | ctx->cfg->profiling) && fut_has_standard_mode();
  return fut_leave(ctx, is_plain ? fut_run(ctx, entry, cells, results, arguments)
                                 : fut_run_carefully(ctx, entry, cells, results, arguments));
}
