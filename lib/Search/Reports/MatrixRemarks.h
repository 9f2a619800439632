//===- MatrixRemarks.h - Why a contraction has no matrix instructions -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_REPORTS_MATRIXREMARKS_H
#define AUTOSCHED_LIB_SEARCH_REPORTS_MATRIXREMARKS_H

#include "../TuningTask.h"

namespace autosched {

/// Emits one remark for each reason, at the first task that it applies to. All
/// tasks must have a choice.
void explainMissingMatrixInstructions(llvm::ArrayRef<TuningTask> tasks,
                                      const Device &device);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_REPORTS_MATRIXREMARKS_H
