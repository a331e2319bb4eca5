// Ends a driver if the system refuses it something.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static void require(bool condition, const char *what) {
  if (condition) return;
  perror(what);
  exit(1);
}
