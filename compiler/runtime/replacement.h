// What a shared object with one entry's routines and the JIT's runtime know of each other. The object has no state but
// the addresses that it imports, which are the same for every program, so several programs can share one copy of it.

// A function of the runtime or of the math library, and the pointer through which the object calls it.
struct fut_import {
  const char *name;
  void *pointer;
};

struct fut_replacement {
  // The first is NULL if any sizes will do.
  int (*validate)(struct futhark_context *, union fut_cell *, union fut_cell *);
  int (*run)(struct futhark_context *, union fut_cell *, union fut_cell *);
  bool (*is_exact)(void);
  size_t context_size;
  // The last has no name.
  const struct fut_import *imports;
};

// The start of the JIT's `Shared`.
struct fut_jit_program {
  struct fut_program described;
  // The user's functions in the manifest's order, and then the table of the BLAS.
  void *const *registered;
};
