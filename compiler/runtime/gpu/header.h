
// `name` is part of the device's name. `#2` is the third device, and `#1 A100` the second that matches.
void futhark_context_config_set_device(struct futhark_context_config *cfg, const char *name);
void futhark_context_config_set_default_thread_block_size(struct futhark_context_config *cfg, int threads);
void futhark_context_config_set_default_group_size(struct futhark_context_config *cfg, int threads);
void futhark_context_config_set_default_grid_size(struct futhark_context_config *cfg, int groups);
void futhark_context_config_set_default_num_groups(struct futhark_context_config *cfg, int groups);
void futhark_context_config_set_default_threshold(struct futhark_context_config *cfg, int threshold);
// The source of the kernels, which the configuration owns.
const char *futhark_context_config_get_program(struct futhark_context_config *cfg);
void futhark_context_config_set_program(struct futhark_context_config *cfg, const char *program);
