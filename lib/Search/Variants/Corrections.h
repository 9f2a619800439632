//===- Corrections.h - How far the model is off, by size ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_VARIANTS_CORRECTIONS_H
#define AUTOSCHED_LIB_SEARCH_VARIANTS_CORRECTIONS_H

#include "SizeSamples.h"

namespace autosched {

/// Ratios of measured to predicted times, at some sizes of one task.
class Corrections {
public:
  void add(llvm::ArrayRef<int64_t> sizes, double ratio);

  /// Returns the geometric mean of the ratios at `sizes`, if there are any, and
  /// else one of all in which the nearest count most. It is 1 if there is none.
  double at(llvm::ArrayRef<int64_t> sizes) const;

private:
  std::vector<std::pair<SizeValues, double>> ratios;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_VARIANTS_CORRECTIONS_H
