//===- MemRefViews.cpp - Reads and writes a view of a tensor --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MemRefViews.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

RankedTensorType autosched::getContentType(Type memref) {
  return cast<RankedTensorType>(memref::getTensorTypeFromMemRefType(memref));
}

static Value transpose(OpBuilder &builder, Location loc, Value tensor,
                       AffineMap permutation) {
  auto order = llvm::map_to_vector(
      llvm::seq(permutation.getNumResults()),
      [&](unsigned dim) -> int64_t { return permutation.getDimPosition(dim); });
  Value init = tensor::EmptyOp::create(
      builder, loc,
      applyPermutation(tensor::getMixedSizes(builder, loc, tensor), order),
      getElementTypeOrSelf(tensor));
  return linalg::TransposeOp::create(builder, loc, tensor, init, order)
      ->getResult(0);
}

static Value readStep(OpBuilder &builder, Value whole, Operation *step) {
  Location loc = step->getLoc();
  RankedTensorType type = getContentType(step->getResultTypes()[0]);
  return llvm::TypeSwitch<Operation *, Value>(step)
      .Case([&](memref::SubViewOp op) {
        return tensor::ExtractSliceOp::create(
            builder, loc, type, whole, op.getMixedOffsets(), op.getMixedSizes(),
            op.getMixedStrides());
      })
      .Case([&](memref::CollapseShapeOp op) {
        return tensor::CollapseShapeOp::create(builder, loc, type, whole,
                                               op.getReassociationIndices());
      })
      .Case([&](memref::ExpandShapeOp op) {
        return tensor::ExpandShapeOp::create(builder, loc, type, whole,
                                             op.getReassociationIndices(),
                                             op.getMixedOutputShape());
      })
      .Case([&](memref::TransposeOp op) {
        return transpose(builder, loc, whole, op.getPermutation());
      })
      .Default([&](Operation *) {
        return builder.createOrFold<tensor::CastOp>(loc, type, whole);
      });
}

static Value writeStep(OpBuilder &builder, Value whole, Operation *step,
                       Value part) {
  Location loc = step->getLoc();
  Type type = whole.getType();
  return llvm::TypeSwitch<Operation *, Value>(step)
      .Case([&](memref::SubViewOp op) {
        return tensor::InsertSliceOp::create(
            builder, loc, part, whole, op.getMixedOffsets(), op.getMixedSizes(),
            op.getMixedStrides());
      })
      .Case([&](memref::CollapseShapeOp op) {
        return tensor::ExpandShapeOp::create(
            builder, loc, type, part, op.getReassociationIndices(),
            tensor::getMixedSizes(builder, loc, whole));
      })
      .Case([&](memref::ExpandShapeOp op) {
        return tensor::CollapseShapeOp::create(builder, loc, type, part,
                                               op.getReassociationIndices());
      })
      .Case([&](memref::TransposeOp op) {
        return transpose(builder, loc, part,
                         inversePermutation(op.getPermutation()));
      })
      .Default([&](Operation *) {
        return builder.createOrFold<tensor::CastOp>(loc, type, part);
      });
}

Value autosched::readView(OpBuilder &builder, Value whole,
                          ArrayRef<Operation *> steps) {
  for (Operation *step : steps)
    whole = readStep(builder, whole, step);
  return whole;
}

Value autosched::writeView(OpBuilder &builder, Value whole,
                           ArrayRef<Operation *> steps, Value part) {
  SmallVector<Value> parents;
  for (Operation *step : steps) {
    parents.push_back(whole);
    whole = readStep(builder, whole, step);
  }
  for (auto [step, parent] : llvm::reverse(llvm::zip_equal(steps, parents)))
    part = writeStep(builder, parent, step, part);
  return part;
}
