//===- Trace.h - A device function as lists of buffers and launches -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_TRACE_H
#define AUTOSCHED_LIB_PLAN_TRACE_H

#include "DerivedSizes.h"
#include "DeviceCode.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Dialect/IR/Updates.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace autosched::plan {

/// An index into `Trace::buffers`.
using BufferId = unsigned;

enum class Home : uint8_t {
  Argument,
  Result,
  Constant,
  /// Written once, and read by every call.
  Persistent,
  Workspace,
  /// A `tensor.empty`: any memory of its size will do.
  Undefined,
};

struct Buffer {
  Home home;
  /// One-dimensional, as kernels take it.
  mlir::MemRefType type;
  int64_t sizeBytes = 0;
  /// Which argument or result, or else the offset in bytes within its home.
  int64_t position = 0;
  /// Whether it depends only on parameters and constants.
  bool isInvariant = false;
  /// The value of a constant.
  mlir::ElementsAttr value;
  /// If it is dynamic, its number of elements. In the workspace, `position` is
  /// then the number of a slot, and `shift` its offset in that, if not null.
  mlir::AffineExpr elements, shift;
};

struct Launch {
  mlir::Location loc;
  /// Null for a copy of the one input.
  mlir::gpu::GPUFuncOp kernel;
  llvm::SmallVector<BufferId> inputs, outputs;
  /// If the kernel has dynamic extents.
  Extents sizes;
  mlir::AffineExpr workgroups;
  /// If it is part of a variant: 1 where that runs, and else 0.
  mlir::AffineExpr isChosen;
  /// So many outputs start as the first inputs, until `shareBuffers`.
  unsigned tied = 0;

  /// In the order that the kernel takes them.
  llvm::SmallVector<BufferId> getOperands() const {
    llvm::SmallVector<BufferId> operands(inputs);
    operands.append(outputs);
    return operands;
  }
};

/// Each buffer is written by at most one launch, or by one of each variant,
/// until `shareBuffers`.
struct Trace {
  /// The function's arguments come first.
  std::vector<Buffer> buffers;
  std::vector<Launch> onceLaunches, callLaunches;
  llvm::SmallVector<BufferId> results;
  llvm::SmallVector<Update> updates;

  /// Sizes are in terms of the dynamic extents of the arguments, of which there
  /// are so many, and of what is derived from these.
  unsigned numSymbols = 0;
  DerivedSizes derived;
  /// Each with the `isChosen` of the variant that needs it, or null.
  llvm::SetVector<std::pair<mlir::AffineExpr, mlir::AffineExpr>> nonNegatives;
  /// Those that the function itself states, each with its message.
  llvm::SmallVector<std::pair<mlir::AffineExpr, mlir::StringAttr>> requirements;
  /// The dynamic extents of the results.
  Extents resultExtents;

  /// Set by `placeBuffers`. Slots for dynamic buffers follow `workspaceBytes`.
  Extents slotBytes;
  llvm::SmallVector<BufferId> usedConstants;
  int64_t constantBytes = 0, persistentBytes = 0, workspaceBytes = 0;
};

/// Lists the launches that the results of the device function `function` need,
/// with calls inlined. What they write is in the workspace, and not yet placed.
mlir::FailureOr<Trace> traceFunction(mlir::func::FuncOp function,
                                     mlir::SymbolTableCollection &symbols);

/// Gives each tied output and each update the buffer of its old value where
/// that is safe, and adds copies elsewhere. The order of the launches matters
/// from then on. `loc` is the function's.
void shareBuffers(Trace &trace, mlir::Location loc);

/// Does that, and gives each buffer its final home and position.
void placeBuffers(Trace &trace, mlir::Location loc);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_TRACE_H
