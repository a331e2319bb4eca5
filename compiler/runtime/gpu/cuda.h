#define FUTHARK_BACKEND_cuda

void futhark_context_config_add_nvrtc_option(struct futhark_context_config *cfg, const char *option);
// With 1, arrays are in managed memory. With 2, they are if the device has that.
void futhark_context_config_set_unified_memory(struct futhark_context_config *cfg, int choice);
