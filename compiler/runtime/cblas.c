// They are declared here, so that building needs no header.
extern fut_sgemm cblas_sgemm;
extern fut_dgemm cblas_dgemm;
extern fut_sgemv cblas_sgemv;
extern fut_dgemv cblas_dgemv;
extern fut_sdot cblas_sdot;
extern fut_ddot cblas_ddot;
#ifdef __ELF__
extern int openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int) __attribute__((weak));
#define FUT_BLAS_THREADS openblas_get_num_threads, openblas_set_num_threads
#else
#define FUT_BLAS_THREADS NULL, NULL
#endif
static const struct fut_blas fut_linked_blas = {cblas_sgemm, cblas_dgemm, cblas_sgemv,     cblas_dgemv,
                                                cblas_sdot,  cblas_ddot,  FUT_BLAS_THREADS};
