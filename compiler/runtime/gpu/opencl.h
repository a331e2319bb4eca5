#define FUTHARK_BACKEND_opencl

// These are `cl_mem` and `cl_command_queue`, with no need of OpenCL's headers.
struct _cl_mem;
struct _cl_command_queue;

void futhark_context_config_set_platform(struct futhark_context_config *cfg, const char *name);
void futhark_context_config_add_build_option(struct futhark_context_config *cfg, const char *option);
struct _cl_command_queue *futhark_context_get_command_queue(struct futhark_context *ctx);
