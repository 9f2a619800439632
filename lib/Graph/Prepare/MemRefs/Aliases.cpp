//===- Aliases.cpp - Finds which memrefs may share memory -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Aliases.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

static bool isMemRef(Value value) {
  return isa<BaseMemRefType>(value.getType());
}

bool autosched::isMemRefView(Operation *op) {
  return isa_and_present<ViewLikeOpInterface, memref::TransposeOp>(op) &&
         isMemRef(op->getOperand(0)) && isMemRef(op->getResult(0));
}

bool autosched::isTracedView(Operation *op) {
  // A tile that a loop moves over a buffer is copied alone, not with the whole.
  if (auto subview = dyn_cast_if_present<memref::SubViewOp>(op))
    return op->getNumOperands() == 1 ||
           subview.getSource().getParentBlock() == op->getBlock();
  return isa_and_present<memref::AssumeAlignmentOp, memref::CastOp,
                         memref::CollapseShapeOp, memref::ExpandShapeOp,
                         memref::TransposeOp>(op) &&
         isa<MemRefType>(op->getOperand(0).getType()) &&
         isa<MemRefType>(op->getResult(0).getType());
}

bool autosched::isAllocation(Operation *op) {
  return isa_and_present<memref::AllocOp, memref::AllocaOp>(op);
}

bool autosched::isLinalgOnMemRefs(Operation *op) {
  return isa<linalg::LinalgOp, linalg::SoftmaxOp>(op) &&
         cast<DestinationStyleOpInterface>(op).hasPureBufferSemantics();
}

ElementsAttr autosched::getConstantContents(Value memref,
                                            SymbolTableCollection &symbols) {
  auto address = memref.getDefiningOp<memref::GetGlobalOp>();
  if (!address)
    return nullptr;
  return symbols
      .lookupNearestSymbolFrom<memref::GlobalOp>(address, address.getNameAttr())
      .getConstantInitValue();
}

SmallVector<Value> autosched::getUsedMemRefs(Operation *op) {
  SmallVector<Value> memrefs;
  op->walk([&](Operation *nested) {
    llvm::copy_if(nested->getOperands(), std::back_inserter(memrefs), isMemRef);
  });
  return memrefs;
}

MemRefView::MemRefView(Value memref) : root(memref) {
  while (isTracedView(root.getDefiningOp())) {
    steps.push_back(root.getDefiningOp());
    root = steps.back()->getOperand(0);
  }
  std::reverse(steps.begin(), steps.end());
}

/// Returns whether two ranges of one dimension are known to share an index.
static bool intersect(const Range &a, const Range &b) {
  std::optional<SmallVector<int64_t>> numbers = getConstantIntValues(
      {a.offset, a.size, a.stride, b.offset, b.size, b.stride});
  if (!numbers)
    return isEqualConstantIntOrValue(a.offset, b.offset);
  auto getBounds = [](ArrayRef<int64_t> range) -> std::pair<int64_t, int64_t> {
    return std::minmax({range[0], range[0] + (range[1] - 1) * range[2]});
  };
  ArrayRef<int64_t> first = ArrayRef(*numbers).take_front(3);
  ArrayRef<int64_t> second = ArrayRef(*numbers).take_back(3);
  int64_t step = std::max<int64_t>(std::gcd(first[2], second[2]), 1);
  return getBounds(first).first <= getBounds(second).second &&
         getBounds(second).first <= getBounds(first).second &&
         (first[0] - second[0]) % step == 0;
}

bool MemRefView::overlaps(const MemRefView &other) const {
  if (root != other.root)
    return false;
  auto [mine, theirs] = llvm::mismatch(steps, other.steps);
  if (mine == steps.end() || theirs == other.steps.end())
    return true;
  auto a = dyn_cast<memref::SubViewOp>(*mine);
  auto b = dyn_cast<memref::SubViewOp>(*theirs);
  if (!a || !b)
    return true;
  auto getRange = [](memref::SubViewOp op, unsigned dim) {
    return Range{op.getMixedOffsets()[dim], op.getMixedSizes()[dim],
                 op.getMixedStrides()[dim]};
  };
  return llvm::all_of(llvm::seq(a.getSourceType().getRank()), [&](int64_t dim) {
    return intersect(getRange(a, dim), getRange(b, dim));
  });
}

/// Returns whether some op may reach the memory of `memref` without a view of
/// it as an operand.
static bool escapes(Value memref) {
  SmallVector<Value> worklist{memref};
  while (!worklist.empty()) {
    for (OpOperand &use : worklist.pop_back_val().getUses()) {
      Operation *user = use.getOwner();
      bool isStore = isa<memref::StoreOp, affine::AffineStoreOp>(user);
      if (isMemRefView(user))
        worklist.push_back(user->getResult(0));
      else if (isStore ? use.getOperandNumber() == 0
                       : !isLinalgOnMemRefs(user) &&
                             !isa<affine::AffineLoadOp, func::ReturnOp,
                                  memref::CopyOp, memref::DeallocOp,
                                  memref::DimOp, memref::LoadOp>(user))
        return true;
    }
  }
  return false;
}

Value Owners::lookup(Value memref) {
  while (isMemRefView(memref.getDefiningOp()))
    memref = memref.getDefiningOp()->getOperand(0);
  if (isa<BlockArgument>(memref))
    return argumentsAreDisjoint ? memref : nullptr;
  auto [entry, isNew] = known.try_emplace(memref);
  if (isNew && isAllocation(memref.getDefiningOp()) && !escapes(memref))
    entry->second = memref;
  return entry->second;
}
