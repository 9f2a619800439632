//===- Proposals.h - The variants that a task might have ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_VARIANTS_PROPOSALS_H
#define AUTOSCHED_LIB_SEARCH_VARIANTS_PROPOSALS_H

#include "SizeSamples.h"
#include "autosched/Graph/Variants.h"

namespace autosched {

struct Proposal {
  SizeValues sizes;
  SizeFacts facts;
  bool operator==(const Proposal &) const = default;
};

struct ProposalLimits {
  /// Of sizes to tune for, beside the task's own and the typical ones.
  size_t count;
  int64_t vectorBytes;
  /// Whether a variant may do more work than its task.
  bool mayGrow;
  /// Whether products gain if descriptors are known to reach their tensors.
  bool hasDescriptors;
};

/// Returns variants of `task` that are spread over its calls in `samples`. No
/// cost model has a say, so their names are the same in every run.
std::vector<Proposal> proposeVariants(mlir::func::FuncOp task,
                                      llvm::ArrayRef<SizeSample> samples,
                                      const ProposalLimits &limits);

/// Whether no margin is negative for `sizes`.
bool holds(llvm::ArrayRef<mlir::AffineExpr> margins,
           llvm::ArrayRef<int64_t> sizes);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_VARIANTS_PROPOSALS_H
