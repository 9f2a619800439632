//===- Limits.cpp - Refuses programs beyond the stated limits -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Below these, counts of elements, bytes and operations fit in 64 bits with
// room to spare. docs/input.md states them.
//
//===----------------------------------------------------------------------===//

#include "Supported.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

using namespace mlir;
using namespace autosched;

static constexpr int64_t kMaxRank = 64;
static constexpr unsigned kElementBits = 40;
static constexpr unsigned kIterationBits = 56;

/// An extent that is 0 or dynamic hides none of the others.
static bool exceeds(ArrayRef<int64_t> extents, unsigned bits) {
  uint64_t product = 1;
  for (int64_t extent : extents)
    product = llvm::SaturatingMultiply<uint64_t>(product,
                                                 std::max<int64_t>(extent, 1));
  return product > uint64_t(1) << bits;
}

static LogicalResult checkType(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type || !type.hasRank())
    return success();
  if (type.getRank() > kMaxRank)
    return emitError(value.getLoc()) << "a value has rank " << type.getRank()
                                     << ", but the limit is " << kMaxRank;
  if (exceeds(type.getShape(), kElementBits))
    return emitError(value.getLoc())
           << "the extents of " << value.getType()
           << " multiply to more than the limit of 2^" << kElementBits;
  return success();
}

static LogicalResult checkOp(Operation *op) {
  SmallVector<Value> values(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(values, block.getArguments());
  if (llvm::any_of(values,
                   [](Value value) { return failed(checkType(value)); }))
    return failure();
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (structured && exceeds(structured.getStaticLoopRanges(), kIterationBits))
    return emitError(op->getLoc())
           << "'" << op->getName()
           << "' has more iterations than the limit of 2^" << kIterationBits;
  return success();
}

LogicalResult autosched::checkLimits(ModuleOp module) {
  int64_t count = 0;
  WalkResult result =
      module.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        if (++count > kMaxOps)
          return emitError(module.getLoc())
                 << "the module has more ops than the limit of " << kMaxOps;
        return checkOp(op);
      });
  return failure(result.wasInterrupted());
}
