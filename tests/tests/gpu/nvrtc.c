// Stands in for NVRTC. The C++ compiler makes a shared library of the kernels, with `device.hpp` from the folder
// `SOURCES`, and that is kept in the folder `KERNELS`.
#define _GNU_SOURCE
#include <assert.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"

struct _nvrtcProgram {
  const char *source;
  char binary[4096];
};

static void compile(nvrtcProgram program) {
  uint64_t hash = 0;
  for (const char *at = program->source; *at; at++) hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
  snprintf(program->binary, sizeof program->binary, FOR_THE_CPU "%s/%lx.so", KERNELS, hash);
  char *path = program->binary + strlen(FOR_THE_CPU), *draft, *command;
  if (access(path, F_OK) == 0) return;
  const char *compiler = "c++ -std=c++17 -w -shared -fPIC -fwrapv -fno-strict-aliasing -ffp-contract=off -x c++ -";
  assert(asprintf(&draft, "%s.%d", path, gettid()) > 0);
  assert(asprintf(&command, "%s -include '%s/device.hpp' -o '%s'", compiler, SOURCES, draft) > 0);
  FILE *input = popen(command, "w");
  fputs(program->source, input);
  for (const char *at = program->source; (at = strstr(at, "KERNEL fut_kernel")); at++) {
    const char *name = strchr(at, ' ') + 1;
    int length = (int)strcspn(name, "(");
    fprintf(input, "extern \"C\" const kernel %.*s" KERNEL_SUFFIX " = describe<%.*s>(%.*s);\n", length, name, length, name,
            length, name);
  }
  assert(pclose(input) == 0 && rename(draft, path) == 0);
  free(command);
  free(draft);
}

#define SUCCEEDS(name, parameters, ...) \
  nvrtcResult name parameters { \
    __VA_ARGS__; \
    return NVRTC_SUCCESS; \
  }

SUCCEEDS(nvrtcVersion, (int *major, int *minor), *major = 12, *minor = 0)
SUCCEEDS(nvrtcGetNumSupportedArchs, (int *count), *count = 1)
SUCCEEDS(nvrtcGetSupportedArchs, (int *architectures), *architectures = 90)
SUCCEEDS(nvrtcCreateProgram,
         (nvrtcProgram * program, const char *source, const char *name, int count, const char *const *headers,
          const char *const *header_names),
         (*program = malloc(sizeof **program))->source = source)
SUCCEEDS(nvrtcCompileProgram, (nvrtcProgram program, int count, const char *const *options), compile(program))
SUCCEEDS(nvrtcGetProgramLogSize, (nvrtcProgram program, size_t *size), *size = 1)
SUCCEEDS(nvrtcGetProgramLog, (nvrtcProgram program, char *log), *log = 0)
SUCCEEDS(nvrtcGetCUBINSize, (nvrtcProgram program, size_t *size), *size = strlen(program->binary) + 1)
SUCCEEDS(nvrtcGetCUBIN, (nvrtcProgram program, char *binary), strcpy(binary, program->binary))
SUCCEEDS(nvrtcGetPTXSize, (nvrtcProgram program, size_t *size), nvrtcGetCUBINSize(program, size))
SUCCEEDS(nvrtcGetPTX, (nvrtcProgram program, char *binary), nvrtcGetCUBIN(program, binary))
SUCCEEDS(nvrtcDestroyProgram, (nvrtcProgram * program), free(*program))
