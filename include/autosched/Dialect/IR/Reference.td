//===- Reference.td - All that the dialect's reference page lists ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

include "autosched/Dialect/IR/Ops.td"
include "autosched/Dialect/IR/SizeOps.td"
