//===- InputHints.cpp - Suits random inputs to how a function uses them ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Reference/InputHints.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace autosched;

/// Plain integers lie within this of zero: signs matter, and sums stay small.
static constexpr int64_t kIntegerMagnitude = 7;

/// Returns the values that `use` feeds, within and across regions and calls.
static SmallVector<Value> getSuccessors(OpOperand &use,
                                        SymbolTableCollection &symbols) {
  Operation *user = use.getOwner();
  unsigned index = use.getOperandNumber();
  if (auto call = dyn_cast<func::CallOp>(user)) {
    auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
        call, call.getCalleeAttr());
    SmallVector<Value> values(call.getResults());
    if (!callee.isExternal())
      values.push_back(callee.getArgument(index));
    return values;
  }
  if (auto linalgOp = dyn_cast<linalg::LinalgOp>(user))
    if (index < linalgOp.getBlock()->getNumArguments())
      return {linalgOp.getMatchingBlockArgument(&use)};
  if (user->hasTrait<OpTrait::IsTerminator>()) {
    ResultRange results = user->getParentOp()->getResults();
    if (index < results.size())
      return {results[index]};
  }
  return SmallVector<Value>(user->getResults());
}

/// Calls `visit` on each use of `source`, and of what is computed from it
/// through the uses for which `visit` returns true.
static void followUses(Value source, SymbolTableCollection &symbols,
                       function_ref<bool(OpOperand &)> visit) {
  llvm::SetVector<Value> values;
  values.insert(source);
  for (size_t next = 0; next < values.size(); ++next)
    for (OpOperand &use : values[next].getUses())
      if (!isa<tensor::DimOp, memref::DimOp>(use.getOwner()) && visit(use))
        values.insert_range(getSuccessors(use, symbols));
}

/// If `use` is an index into a tensor or memref, returns the largest valid one.
static std::optional<int64_t> getLastIndex(OpOperand &use) {
  unsigned index = use.getOperandNumber();
  Operation *user = use.getOwner();
  unsigned table = isa<memref::StoreOp>(user) ? 1 : 0;
  if (isa<tensor::ExtractOp, memref::LoadOp, memref::StoreOp>(user) &&
      index > table) {
    int64_t extent = cast<ShapedType>(user->getOperand(table).getType())
                         .getDimSize(index - table - 1);
    return ShapedType::isDynamic(extent) ? 0 : extent - 1;
  }
  if (auto scatter = dyn_cast<ScatterOp>(user); scatter && index >= 2) {
    int64_t extent =
        scatter.getType().getDimSize(scatter.getIndexedDim(index - 2));
    return ShapedType::isDynamic(extent) ? 0 : extent - 1;
  }
  if (isa<OffsetSizeAndStrideOpInterface>(user) &&
      use.get().getType().isIndex())
    return 0;
  return std::nullopt;
}

static void hintInteger(Value argument, runtime::RandomHints &hints,
                        SymbolTableCollection &symbols) {
  hints.minInteger = -kIntegerMagnitude;
  std::optional<int64_t> lastIndex;
  auto raiseMinimum = [&](int64_t minimum) {
    hints.minInteger = std::max(hints.minInteger, minimum);
  };
  followUses(argument, symbols, [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (std::optional<int64_t> last = getLastIndex(use)) {
      lastIndex = std::min(*last, lastIndex.value_or(*last));
      raiseMinimum(0);
      return false;
    }
    if (use.getOperandNumber() == 1) {
      if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
              arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(
              user))
        raiseMinimum(1);
      if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp, math::IPowIOp>(
              user))
        raiseMinimum(0);
    }
    return !isa<arith::CmpIOp>(user) &&
           getElementTypeOrSelf(use.get()).isIntOrIndex();
  });
  hints.maxInteger =
      std::max(hints.minInteger, lastIndex.value_or(kIntegerMagnitude));
}

/// If `use` is an input of a reduction of products, returns how many there are.
static std::optional<uint64_t> getFanIn(OpOperand &use) {
  auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
  if (!op || op.getNumReductionLoops() == 0 || op.getNumDpsInputs() < 2 ||
      !op.isDpsInput(&use) || op.hasDynamicShape())
    return std::nullopt;
  uint64_t fanIn = 1;
  for (auto [range, iterator] :
       llvm::zip_equal(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    if (iterator == utils::IteratorType::reduction)
      fanIn *= range;
  return fanIn;
}

static void hintFloat(Value value, runtime::PlanArgument &argument,
                      SymbolTableCollection &symbols) {
  // One number is mostly a scale or an epsilon, and so is drawn positive.
  argument.isParameter |= argument.spec.shape.size() <= 1 &&
                          llvm::product_of(argument.spec.shape) == 1;
  followUses(value, symbols, [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (std::optional<uint64_t> fanIn = getFanIn(use)) {
      // Where nothing is marked, weights are by custom the second operand.
      argument.isParameter |= use.getOperandNumber() == 1;
      argument.hints.fanIn = std::max(argument.hints.fanIn, *fanIn);
      return false;
    }
    // A vector of parameters is drawn positive.
    if (isa<math::SqrtOp, math::RsqrtOp, math::LogOp>(user))
      argument.isParameter |= argument.spec.shape.size() <= 1;
    // Arithmetic on two variables gives a value that is no longer the argument.
    return user->getNumOperands() < 2 ||
           !user->hasTrait<OpTrait::Elementwise>() ||
           llvm::any_of(
               user->getOperands(),
               [](Value operand) {
                 return operand.getDefiningOp<arith::ConstantOp>() ||
                        operand.getDefiningOp<arith::TruncFOp>();
               });
  });
}

void autosched::inferInputHints(
    func::FuncOp function, MutableArrayRef<runtime::PlanArgument> arguments) {
  SymbolTableCollection symbols;
  for (auto [value, argument] :
       llvm::zip_equal(function.getArguments(), arguments)) {
    if (getElementTypeOrSelf(value).isIntOrIndex())
      hintInteger(value, argument.hints, symbols);
    else
      hintFloat(value, argument, symbols);
  }
}
