//===- TunedSizes.cpp - Chooses the sizes to tune a function for ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Parts.h"
#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Graph/Gather.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

/// Unless the user names them, extents are large enough for real tiles, and
/// tensors small enough to be measured quickly.
static constexpr int64_t kUsualSize = 256, kUsualWindow = 3,
                         kUsualElements = 1 << 23;

static int64_t evaluate(AffineExpr size, ArrayRef<int64_t> values) {
  return toShape(size.replaceSymbols(toExtents(values, size.getContext())))
      .front();
}

namespace {
/// Finds values of the symbols for which no margin is negative.
class Solver {
public:
  Solver(const Constraints &constraints, ArrayRef<AffineExpr> meanings)
      : constraints(constraints), meanings(meanings) {
    for (const auto &[symbol, size] : constraints.derived)
      derived.emplace_back(symbol, size.replaceSymbols(meanings));
  }

  /// Gives the derived symbols the values that follow from the others.
  void derive(MutableArrayRef<int64_t> values) const;
  /// Changes `values`, from number `first` on, until no margin is negative.
  /// Returns whether that worked.
  bool meetAll(ArrayRef<AffineExpr> margins, MutableArrayRef<int64_t> values,
               unsigned first) const;

private:
  bool holds(AffineExpr margin, MutableArrayRef<int64_t> values) const {
    derive(values);
    return evaluate(margin, values) >= 0;
  }
  /// Moves one of them just far enough for `margin` not to be negative: up if
  /// that helps, else down.
  void meet(AffineExpr margin, MutableArrayRef<int64_t> values,
            unsigned first) const;

  const Constraints &constraints;
  ArrayRef<AffineExpr> meanings;
  std::vector<std::pair<unsigned, DerivedSize>> derived;
};
} // namespace

void Solver::derive(MutableArrayRef<int64_t> values) const {
  // An equality may have made one follow from a later one.
  bool hasChanged = true;
  for (size_t round = 0; round < derived.size() && hasChanged; ++round) {
    hasChanged = false;
    for (const auto &[symbol, size] : derived) {
      int64_t value = size.evaluate(values).value_or(kMaxDynamicElements + 1);
      hasChanged |= std::exchange(values[symbol], value) != value;
    }
  }
}

void Solver::meet(AffineExpr margin, MutableArrayRef<int64_t> values,
                  unsigned first) const {
  auto movable = llvm::filter_to_vector(
      llvm::seq<unsigned>(first, values.size()), [&](unsigned symbol) {
        return !constraints.derived.contains(symbol) &&
               constraints.dependsOn(margin, symbol, meanings);
      });
  for (int64_t limit : {kMaxDynamicElements, int64_t(1)})
    for (unsigned symbol : movable) {
      int64_t &value = values[symbol];
      int64_t failing = std::exchange(value, limit), best = limit;
      if (!holds(margin, values)) {
        value = failing;
        continue;
      }
      while (std::abs(best - failing) > 1) {
        value = std::midpoint(best, failing);
        (holds(margin, values) ? best : failing) = value;
      }
      value = best;
      return;
    }
  // It may take several together.
  for (unsigned symbol : movable)
    values[symbol] = std::max<int64_t>(values[symbol] / 2, 1);
}

bool Solver::meetAll(ArrayRef<AffineExpr> margins,
                     MutableArrayRef<int64_t> values, unsigned first) const {
  // Meeting one margin may break an earlier one.
  for (size_t round = 0; round < values.size() + 32; ++round) {
    bool allHold = true;
    for (AffineExpr margin : margins)
      if (!holds(margin, values)) {
        allHold = false;
        meet(margin, values, first);
      }
    if (allHold)
      return true;
  }
  return false;
}

unsigned autosched::countArgumentSymbols(func::FuncOp function) {
  unsigned count = 0;
  for (Type type : function.getArgumentTypes())
    count += isDynamic(type) ? cast<ShapedType>(type).getNumDynamicDims() : 0;
  return count;
}

FailureOr<SmallVector<int64_t>>
autosched::chooseTunedSizes(func::FuncOp function, unsigned count,
                            Constraints constraints, ArrayRef<int64_t> named) {
  MLIRContext *context = function.getContext();
  size_t argumentSymbols = countArgumentSymbols(function);
  bool namesEach = named.size() > 1;
  if (namesEach && named.size() != argumentSymbols)
    return emitError(function.getLoc())
           << "sizes= has " << named.size() << " values, but the arguments of @"
           << function.getName() << " have " << argumentSymbols
           << " dynamic extents";
  SizeAnalysis analysis(function);
  SetVector<AffineExpr> volumes, extents;
  function.walk([&](Operation *op) {
    if (!isDynamicWork(op))
      return;
    constraints.add(op, analysis);
    SetVector<Value> values = getUsedValues(op);
    values.insert_range(op->getResults());
    for (Value value : values) {
      if (!isDynamic(value.getType()))
        continue;
      Extents shape = analysis.getExtents(value);
      if (llvm::is_contained(shape, 0))
        continue;
      // The matrices that a product reads in place take no memory.
      if (!matchGather(op) && !matchGather(value.getDefiningOp()))
        volumes.insert(multiply(shape, context));
      extents.insert_range(shape);
    }
  });
  for (AffineExpr symbol : getSymbolList(argumentSymbols, context)) {
    auto [low, high] = getSizeRange(function, symbol);
    if (low > 0)
      constraints.nonNegatives.insert(symbol - low);
    if (high < kMaxDynamicElements)
      constraints.nonNegatives.insert(high - symbol);
  }
  for (cf::AssertOp assertion : function.getOps<cf::AssertOp>())
    if (auto test = assertion.getArg().getDefiningOp<arith::CmpIOp>();
        test && test.getPredicate() == arith::CmpIPredicate::sge &&
        isZeroInteger(test.getRhs()))
      if (AffineExpr margin = analysis.getSize(test.getLhs()))
        constraints.nonNegatives.insert(margin);
  Extents meanings = constraints.unify(count, context);
  Solver solver(constraints, meanings);
  // To run, sizes must meet the first margins. To be tuned for, they must also
  // leave no tensor empty.
  Extents margins = constraints.getMargins();
  for (AffineExpr extent : extents)
    margins.push_back(extent);
  size_t needed = margins.size();
  for (AffineExpr extent : extents)
    margins.push_back(extent - 1);
  for (AffineExpr &margin : margins)
    margin = simplifySize(margin.replaceSymbols(meanings));

  // `size` is that of the symbols which are neither named nor tied to another,
  // as far as `wanted` allows. The first `fixed` symbols do not move.
  bool fits = true;
  auto solve = [&](int64_t size, ArrayRef<AffineExpr> wanted, unsigned fixed) {
    SmallVector<int64_t> free(meanings.size(), size);
    for (AffineExpr window : constraints.windows)
      if (auto symbol =
              dyn_cast<AffineSymbolExpr>(window.replaceSymbols(meanings));
          symbol && named.empty())
        free[symbol.getPosition()] = kUsualWindow;
    if (namesEach)
      llvm::copy(named, free.begin());
    solver.derive(free);
    SmallVector<int64_t> moved = free;
    fits = solver.meetAll(wanted, moved, fixed);
    return llvm::to_vector(llvm::map_range(meanings, [&](AffineExpr meaning) {
      return evaluate(meaning, fits ? moved : free);
    }));
  };
  auto allHave = [&](ArrayRef<int64_t> sizes, int64_t least, int64_t most) {
    return llvm::all_of(volumes, [&](AffineExpr volume) {
      int64_t elements = evaluate(volume, sizes);
      return least <= elements && elements <= most;
    });
  };
  int64_t size = named.empty() ? kUsualSize : named.front();
  while (named.empty() && size > 1 &&
         !allHave(solve(size, margins, 0), 0, kUsualElements))
    size /= 2;

  unsigned fixed = namesEach ? named.size() : 0;
  SmallVector<int64_t> sizes = solve(size, margins, fixed), usual = sizes;
  bool runs = !namesEach || fits;
  // One number for one extent may be an example's too, and then must stay.
  if (!named.empty() && named.size() == argumentSymbols &&
      (!fits || named.front() != sizes.front())) {
    SmallVector<int64_t> kept =
        solve(size, ArrayRef(margins).take_front(needed), named.size());
    if (fits) {
      runs = true;
      usual = kept;
      sizes = solve(size, margins, 0);
    }
  }
  usual.truncate(argumentSymbols);
  if (!runs || (namesEach && named != ArrayRef(usual)) ||
      !allHave(sizes, 1, kMaxDynamicElements))
    return emitError(function.getLoc())
           << "@" << function.getName()
           << " cannot be tuned for these sizes: its ops' extents must agree "
              "and keep to their bounds, "
              "windows and slices stay inside their tensors, and each tensor "
              "have from 1 to 2^30 elements; name others with sizes=";
  function->setAttr(kSizesAttrName, DenseI64ArrayAttr::get(context, usual));
  return sizes;
}
