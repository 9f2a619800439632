//===- compiling-hip.c - A HIP that calls comgr, as AMD's does ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Link it with the emulator, which has HIP's other functions. It loads the
// library that $COMGR names, and with its first stream builds a kernel. The
// numbers are those of amd_comgr.h, version 2.
//
//===----------------------------------------------------------------------===//

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t Handle;
enum { Source = 1, OpenCl12 = 1 };
enum { CompileSource = 2, LinkBitcode = 4, GenerateCode = 6, LinkCode = 8 };

#define CALL(name, types, ...)                                                 \
  if (((int(*) types)dlsym(comgr, "amd_comgr_" name))(__VA_ARGS__))            \
  return 1

static int buildKernel(void *comgr) {
  const char source[] = "kernel void k(global int *p) { *p = 1; }";
  Handle data, set, info;
  CALL("create_data", (int, Handle *), Source, &data);
  CALL("set_data", (Handle, size_t, const char *), data, sizeof source - 1,
       source);
  CALL("set_data_name", (Handle, const char *), data, "k.cl");
  CALL("create_data_set", (Handle *), &set);
  CALL("data_set_add", (Handle, Handle), set, data);
  CALL("create_action_info", (Handle *), &info);
  CALL("action_info_set_language", (Handle, int), info, OpenCl12);
  CALL("action_info_set_isa_name", (Handle, const char *), info,
       "amdgcn-amd-amdhsa--gfx906");
  const int actions[] = {CompileSource, LinkBitcode, GenerateCode, LinkCode};
  for (int i = 0; i < 4; ++i) {
    Handle input = set;
    CALL("create_data_set", (Handle *), &set);
    CALL("do_action", (int, Handle, Handle, Handle), actions[i], info, input,
         set);
  }
  fputs("comgr has built a kernel\n", stderr);
  return 0;
}

int hipStreamCreate(void **stream);

int hipStreamCreateWithFlags(void **stream, unsigned flags) {
  static void *comgr;
  if (!comgr &&
      (!(comgr = dlopen(getenv("COMGR"), RTLD_LAZY)) || buildKernel(comgr)))
    return 999;
  return hipStreamCreate(stream);
}
