//===- MaskReduction.h - Lets a reduction run past its end ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_MASKREDUCTION_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_MASKREDUCTION_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// Returns the outermost reduction loop longer than 1, else the last one.
llvm::Expected<unsigned> findReductionLoop(mlir::linalg::LinalgOp op);

/// Makes the reduction `loop` of `op` safe to run past its end. Returns the op,
/// perhaps rebuilt, and sets `fills` to the value that each operand must hold
/// out there, or null where any will do.
mlir::linalg::GenericOp
maskReduction(mlir::RewriterBase &rewriter, mlir::linalg::GenericOp op,
              unsigned loop, llvm::SmallVectorImpl<mlir::Value> &fills);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_MASKREDUCTION_H
