//===- Mask.h - Elements that a comparison of indices hides ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_MASK_H
#define AUTOSCHED_GRAPH_MASK_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// A multiple of an element of one of an op's inputs, which the op clamps to
/// the range from 0 to `limit` - 1.
struct LoadedTerm {
  bool operator==(const LoadedTerm &) const = default;

  unsigned input;
  int64_t limit, factor;
};

/// A constant plus multiples of the indices of an op's loops.
struct LinearForm {
  bool operator==(const LinearForm &) const = default;

  llvm::SmallVector<int64_t> factors;
  int64_t constant = 0;
  /// Only where -inf hides.
  std::optional<LoadedTerm> loaded;
};

/// What a mask puts in the place of an element.
enum class Hidden : uint8_t { NegativeInfinity, Zero };

/// A comparison that an elementwise op depends on. Where `margin` is negative,
/// the op gives the hidden value or NaN. Everywhere else the comparison is
/// `outcome`.
struct MaskTest {
  /// Null if it is in another op, which this one reads.
  mlir::Value comparison;
  bool outcome;
  LinearForm margin;
};

/// No margin is further from 0 than this.
inline constexpr int64_t kMaxMargin = 1 << 30;

/// Returns one for each margin.
llvm::SmallVector<MaskTest> findMaskTests(mlir::linalg::GenericOp op,
                                          Hidden hidden);

/// Makes the logits of each attention in `root` repeat the tests of the masks
/// that they read, so that its task still has them if those are in another.
void repeatMaskTests(mlir::Operation *root);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_MASK_H
