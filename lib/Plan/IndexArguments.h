//===- IndexArguments.h - Finds the arguments that kernels use as indices -===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_INDEXARGUMENTS_H
#define AUTOSCHED_LIB_PLAN_INDEXARGUMENTS_H

#include "Trace.h"
#include "llvm/ADT/BitVector.h"

namespace autosched::plan {

/// Returns, for each buffer, whether its integers decide which elements a
/// kernel loads. Random values in such a buffer could lead out of bounds.
llvm::BitVector findIndexBuffers(const Trace &trace);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_INDEXARGUMENTS_H
