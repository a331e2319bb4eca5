// Waits for a call of the library, and ends the driver if it failed.
#include <stdio.h>
#include <stdlib.h>

#include "library.h"

static void check(struct futhark_context *context, int status) {
  if (status == 0 && futhark_context_sync(context) == 0) return;
  const char *error = futhark_context_get_error(context);
  fprintf(stderr, "%s\n", error ? error : "the call failed");
  exit(1);
}
