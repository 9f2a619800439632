//===- Sources.cpp - The ops that a formula reads through -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Formula.h"
#include "Unpacking.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// This keeps the work for one tensor small.
static constexpr int64_t kMaxTensors = 128;
/// A gather at indices that are data is followed if its table is so much
/// smaller than its result. Any other loads too much element by element.
static constexpr int64_t kLeastTableReuse = 8;

static bool isStatic(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.hasStaticShape() && isPlainTensor(value);
}

/// Whether `tensor` follows from its indices alone.
static bool isGenerated(Value tensor) {
  for (int64_t depth = 0; depth < kMaxTensors; ++depth) {
    linalg::GenericOp op = asElementwise(stripReshapes(tensor).getDefiningOp());
    if (!op || op.getNumDpsInputs() != 1)
      return op && op.getNumDpsInputs() == 0;
    tensor = op.getInputs().front();
  }
  return false;
}

static bool canFollow(GenericOp op) {
  if (op.getNumResults() != 1 || !op.isAllParallelLoops() ||
      !op.getIndexingMapsArray().back().isIdentity() || isUnpacking(op) ||
      !llvm::all_of(op->getOperands(), isStatic))
    return false;
  int64_t elements = countElements(op.getResult(0)).getTuned();
  return llvm::all_of(op.getBody()->getOperations(), [&](Operation &nested) {
    ValueRange scalars = nested.getOperands();
    if (auto extract = dyn_cast<tensor::ExtractOp>(nested)) {
      scalars = extract.getIndices();
      Value table = extract.getTensor();
      if (!isStatic(table) ||
          (kLeastTableReuse * countElements(table).getTuned() > elements &&
           !llvm::all_of(op.getInputs(), isGenerated)))
        return false;
    } else if (!isa<cf::AssertOp, linalg::YieldOp>(nested) &&
               (!isPure(&nested) || nested.getNumRegions() > 0 ||
                nested.getNumResults() != 1)) {
      return false;
    }
    return llvm::all_of(scalars, [&](Value scalar) {
      return scalar.getParentBlock() == op.getBody() ||
             scalar.getDefiningOp<arith::ConstantOp>();
    });
  });
}

bool autosched::isFollowed(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto generic = dyn_cast_if_present<GenericOp>(op))
    return canFollow(generic);
  if (!isView(op) || op->getNumOperands() != 1 || !isStatic(op->getOperand(0)))
    return false;
  return isReshape(op) ||
         getSizes(tensor).size() == getSizes(op->getOperand(0)).size();
}

std::optional<SmallVector<Value>> autosched::findSources(Value tensor) {
  SetVector<Value> seen;
  seen.insert(tensor);
  SmallVector<Value> sources;
  for (size_t next = 0; next < seen.size(); ++next) {
    Value value = seen[next];
    if (next == kMaxTensors)
      return std::nullopt;
    if (getSplatValue(value) || value.getDefiningOp<tensor::EmptyOp>())
      continue;
    if (!isFollowed(value)) {
      sources.push_back(value);
      continue;
    }
    for (Value used : getUsedValues(value.getDefiningOp()))
      if (isa<TensorType>(used.getType()))
        seen.insert(used);
  }
  return sources;
}

void autosched::eraseFollowedOps(RewriterBase &rewriter,
                                 ArrayRef<Value> tensors) {
  SetVector<Value> unused(tensors.begin(), tensors.end());
  while (!unused.empty()) {
    Value value = unused.pop_back_val();
    if (!value.use_empty() || !isStatic(value) || !isFollowed(value))
      continue;
    unused.insert_range(getUsedValues(value.getDefiningOp()));
    rewriter.eraseOp(value.getDefiningOp());
  }
}
