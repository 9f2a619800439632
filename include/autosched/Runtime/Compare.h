//===- Compare.h - Compares a result with its reference -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_COMPARE_H
#define AUTOSCHED_RUNTIME_COMPARE_H

#include "autosched/Runtime/Tensor.h"

namespace autosched::runtime {

enum class Verdict : uint8_t {
  Match,
  Mismatch,
  /// The tensors agree, but the reference has no finite, non-zero element, so
  /// that a wrong program might agree too. Empty tensors simply match.
  Inconclusive,
};

struct Comparison {
  Verdict verdict = Verdict::Match;
  uint64_t numMismatches = 0;
  /// The largest error, in the units of `tolerance`.
  double maxError = 0;
  double tolerance = 0;
  /// One line for the user, with the first mismatch if there is one.
  std::string message;
};

/// The default bound on the error of an element; 0 for integers.
double getTolerance(ElementType type);

/// The bound for a result of `type` whose inputs were rounded to the float type
/// named `precision` on the way: f16, bf16 or tf32. Any other name, or none,
/// gives the default.
double getTolerance(ElementType type, std::string_view precision);

/// An element's error is |actual - reference| / (|reference| + scale), where
/// scale is the median of the reference's distinct, finite, non-zero
/// magnitudes. NaN and infinity must match in place, and integers exactly.
///
/// If the terms of the sums were rounded, `byRow` takes the median of the
/// element's own row where that is larger. Such errors grow with the row's
/// values, as in the first rows of causal attention, which average few.
Comparison compareTensors(const HostTensor &actual, const HostTensor &reference,
                          std::optional<double> tolerance = std::nullopt,
                          bool byRow = false);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_COMPARE_H
