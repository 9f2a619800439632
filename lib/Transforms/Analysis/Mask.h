//===- Mask.h - Logits that a comparison of indices hides -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_MASK_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_MASK_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// A constant plus multiples of the indices of an op's loops.
struct LinearForm {
  llvm::SmallVector<int64_t> factors;
  int64_t constant = 0;
};

/// A comparison in the body of an elementwise op. Where `margin` is negative,
/// the op gives -inf or NaN. Everywhere else the comparison is `outcome`.
struct MaskTest {
  mlir::Value comparison;
  bool outcome;
  LinearForm margin;
};

/// No margin is further from 0 than this.
inline constexpr int64_t kMaxMargin = 1 << 30;

llvm::SmallVector<MaskTest> findMaskTests(mlir::linalg::GenericOp op);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_MASK_H
