#define FUTHARK_BACKEND_multicore

// Counts the caller's thread. Below 1, it is one for each processor that the process may use.
void futhark_context_config_set_num_threads(struct futhark_context_config *cfg, int threads);
