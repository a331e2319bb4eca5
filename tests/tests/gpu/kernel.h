// What the stand-in driver knows of kernels that were compiled for the CPU.
#include <stdint.h>

#define MOST_THREADS 256
// A binary is this, and then the path of a shared library.
#define FOR_THE_CPU "for the CPU: "
// A kernel's name with this is that of its struct.
#define KERNEL_SUFFIX "_on_cpu"

// Each argument is a cell of 8 bytes.
struct kernel {
  int cell_count;
  void (*run)(unsigned groups, unsigned threads, const uint64_t *cells);
};
