//===- TrialIndices.h - Gives the indices of a trial work to do -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_MEASURE_TRIALINDICES_H
#define AUTOSCHED_LIB_MEASURE_TRIALINDICES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Indices of 0 would let a gather read one row from the cache, and a bag fold
/// nothing. This lets those that `entry` passes to `task` span their tables,
/// and shares the terms of ranges that are data evenly among the results.
void spreadIndices(mlir::func::FuncOp entry, mlir::func::FuncOp task);

} // namespace autosched

#endif // AUTOSCHED_LIB_MEASURE_TRIALINDICES_H
