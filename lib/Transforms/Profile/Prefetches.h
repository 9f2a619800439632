//===- Prefetches.h - How far a loop works ahead ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_PROFILE_PREFETCHES_H
#define AUTOSCHED_LIB_TRANSFORMS_PROFILE_PREFETCHES_H

#include "autosched/Cost/KernelProfile.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace autosched {

/// The steps that one iteration of `loop` takes; more than one if it is
/// unrolled. Each has its own loads, with barriers between them.
int64_t countStepsPerIteration(mlir::scf::ForOp loop);

/// Sets `prefetchSteps` and `prefetchesFragments`.
void findPrefetches(mlir::scf::ForOp loop, KernelShape &kernel);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_PROFILE_PREFETCHES_H
