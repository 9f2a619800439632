//===- Passes.h - Graph passes --------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The first two stages, which turn a program into tasks (Task.h). In lib/Graph:
//
//   Prepare/          Start at Prepare.cpp. It runs the passes of Passes.cpp,
//                     which call the steps of Steps.h. Most of those have a
//                     file each, and build ops with MapBuilder and Rewrite.h.
//   Prepare/MemRefs/  The step that moves linalg on memrefs to tensors.
//   Prepare/Sizes/    The step that states dynamic extents in symbols.
//   Partition/        Start at Partition.cpp. Grouping.h gives each op its role
//                     in a task, Outline.h copies it there, and Describe.h
//                     names the task. TaskSizes.h gives a dynamic one its
//                     symbols.
//
// The files at the top serve both stages. Of those, Shapes, Elementwise,
// Classify and Invariance answer questions about single ops.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_PASSES_H
#define AUTOSCHED_GRAPH_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace autosched {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "autosched/Graph/Passes.h.inc"

} // namespace autosched

#endif // AUTOSCHED_GRAPH_PASSES_H
