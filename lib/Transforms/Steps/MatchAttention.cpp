//===- MatchAttention.cpp - Finds the stages of attention -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "autosched/Graph/Attention.h"

using namespace mlir;
using namespace autosched;

llvm::Expected<AttentionParts>
autosched::getAttentionParts(linalg::LinalgOp op) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  if (std::optional<Attention> attention = matchAttention(op))
    return AttentionParts{attention->scores.op, attention->weights};
  return refuse("the op must be a product with the softmax of another product");
}
