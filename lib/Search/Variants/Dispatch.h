//===- Dispatch.h - Which variant a call runs -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_VARIANTS_DISPATCH_H
#define AUTOSCHED_LIB_SEARCH_VARIANTS_DISPATCH_H

#include "SizeSamples.h"

namespace autosched {

/// What each variant of one task would cost at each of some sizes.
struct CostTable {
  struct Variant {
    /// Margins that must not be negative for it to run. One variant has none.
    Extents facts;
    /// For each point; infinite where its facts do not hold.
    std::vector<double> costs;
  };

  std::vector<SizeValues> points;
  std::vector<Variant> variants;
};

/// A call runs the variant of the first case whose margins are not negative.
struct DispatchCase {
  size_t variant;
  Extents margins;
};

/// Returns few cases whose choices cost little in all. Beside the variants'
/// facts, they compare `measures` with numbers. The last has no margins.
std::vector<DispatchCase> fitCases(const CostTable &table,
                                   llvm::ArrayRef<mlir::AffineExpr> measures);

size_t dispatch(llvm::ArrayRef<DispatchCase> cases,
                llvm::ArrayRef<int64_t> sizes);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_VARIANTS_DISPATCH_H
