//===- Transposed.h - A product with its factors exchanged ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_TRANSPOSED_H
#define AUTOSCHED_TRANSFORMS_TRANSPOSED_H

#include "autosched/Transforms/Schedule.h"

namespace autosched {

/// `viewAsContraction`, with m and n exchanged.
llvm::Expected<mlir::linalg::GenericOp>
viewAsTransposedContraction(mlir::RewriterBase &rewriter,
                            mlir::linalg::LinalgOp op);

} // namespace autosched

#endif // AUTOSCHED_TRANSFORMS_TRANSPOSED_H
