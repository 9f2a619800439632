//===- Preconditions.cpp - What steps check before they touch the IR ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Preconditions.h"

#include "autosched/Dialect/IR/Sizes.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;
using llvm::Error;

Error autosched::checkSizes(StringRef what, ArrayRef<int64_t> sizes) {
  int64_t product = 1;
  for (int64_t size : sizes) {
    if (size < 1)
      return refuse("{0} must be positive, but is {1}", what, size);
    if (size > kMaxTileElements || (product *= size) > kMaxTileElements)
      return refuse("{0} must come to at most {1}", what, kMaxTileElements);
  }
  return Error::success();
}

llvm::Expected<SmallVector<int64_t>>
autosched::alignRight(StringRef what, ArrayRef<int64_t> values, int64_t rank) {
  if (std::ssize(values) > rank)
    return refuse("{0} has {1} entries, but the result has {2} dimensions",
                  what, values.size(), rank);
  if (Error error = checkSizes(what, values))
    return std::move(error);
  SmallVector<int64_t> aligned(rank - values.size(), 1);
  llvm::append_range(aligned, values);
  return aligned;
}

Error autosched::checkSchedulable(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() == 0)
    return refuse("the op must take and give tensors");
  auto function = op->getParentOfType<func::FuncOp>();
  bool isInTask = function && function->hasAttr(kTaskAttrName);
  for (Type type : op->getOperandTypes())
    if (auto shaped = dyn_cast<ShapedType>(type))
      if (!isa<RankedTensorType>(type) || getCapacity(shaped) == 0 ||
          (isDynamic(type) && !isInTask))
        return refuse(
            "the op's tensors must not be empty, nor dynamic outside a task");
  if (!llvm::all_of(op.getIndexingMapsArray(), isComputable))
    return refuse("the op's maps must divide by positive constants only");
  return Error::success();
}

Error autosched::checkOutsideKernel(LinalgOp op) {
  if (op->getParentOfType<KernelOp>())
    return refuse("the op is already tiled to workgroups");
  return checkSchedulable(op);
}

Error autosched::checkInsideKernel(LinalgOp op) {
  if (Error error = findKernel(op).takeError())
    return error;
  return checkTileable(op);
}

Error autosched::checkTileable(LinalgOp op) {
  if (Error error = checkSchedulable(op))
    return error;
  AffineMap resultMap = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  bool isTileable = llvm::all_of(op.getIndexingMapsArray(),
                                 [](AffineMap map) {
                                   return map.isProjectedPermutation();
                                 }) &&
                    llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
                      return op.getMatchingIndexingMap(&init) == resultMap;
                    });
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
    isTileable &=
        resultMap.isFunctionOfDim(loop) == linalg::isParallelIterator(iterator);
  if (!isTileable)
    return refuse("each index of the op must be a single loop, and its results "
                  "be indexed by its parallel loops; use view_as_contraction "
                  "or view_as_flat first");
  return Error::success();
}

llvm::Expected<KernelOp> autosched::findKernel(Operation *op) {
  if (auto kernel = op->getParentOfType<KernelOp>())
    return kernel;
  return refuse("the op must be tiled to workgroups first");
}

llvm::Expected<OpOperand *> autosched::findInput(LinalgOp op, int64_t number) {
  if (number < 0 || number >= op.getNumDpsInputs())
    return refuse("the op has {0} inputs, so none is number {1}",
                  op.getNumDpsInputs(), number);
  return op.getDpsInputOperand(number);
}
