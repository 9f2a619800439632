//===- clashing-comgr.c - A comgr that needs its own LLVM -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// It defines a function that our LLVM has too, and fails if it gets ours.
//
//===----------------------------------------------------------------------===//

int LLVMIsMultithreaded(void) { return 7; }

#define DEFINE(name)                                                           \
  int amd_comgr_##name(void) { return LLVMIsMultithreaded() != 7; }

DEFINE(create_data)
DEFINE(set_data)
DEFINE(set_data_name)
DEFINE(create_data_set)
DEFINE(data_set_add)
DEFINE(create_action_info)
DEFINE(action_info_set_language)
DEFINE(action_info_set_isa_name)
DEFINE(do_action)
