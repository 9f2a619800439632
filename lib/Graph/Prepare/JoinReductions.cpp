//===- JoinReductions.cpp - Reductions of one input share a loop ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "Grouping.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Support/Remarks.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// A tensor, and the map through which a reduction reads all of it once.
using Source = std::pair<Value, AffineMap>;

/// Whether `op` folds a term into each of its results, so that a schedule may
/// cut it up. It still may beside another such op.
static bool isPlainReduction(LinalgOp op) {
  if (op.getNumReductionLoops() == 0 || op.getNumDpsInputs() == 0 ||
      !canHaveEpilogue(op) || !isMemoryEffectFree(op) ||
      !op.hasOnlyProjectedPermutations() || isSumOfProducts(op))
    return false;
  return llvm::all_of(
      llvm::zip_equal(op.getRegionOutputArgs(),
                      op.getBlock()->getTerminator()->getOperands()),
      [](auto pair) {
        auto [accumulator, next] = pair;
        Operation *update = next.getDefiningOp();
        return accumulator.hasOneUse() && *accumulator.user_begin() == update &&
               update->hasTrait<OpTrait::IsCommutative>();
      });
}

static void findShareable(Value tensor, AffineMap map, const Grouping &grouping,
                          SetVector<Source> &sources) {
  GenericOp producer = asElementwise(tensor.getDefiningOp());
  if (!isa<TensorType>(tensor.getType()) || getSplatValue(tensor) ||
      !sources.insert({tensor, map}) || !producer || !grouping.isLazy(tensor))
    return;
  for (OpOperand *input : producer.getDpsInputOperands())
    if (producer.getMatchingIndexingMap(input).isIdentity())
      findShareable(input->get(), map, grouping, sources);
}

static SetVector<Source> findShareable(LinalgOp op, const Grouping &grouping) {
  SetVector<Source> sources;
  for (OpOperand *input : op.getDpsInputOperands())
    if (AffineMap map = op.getMatchingIndexingMap(input); map.isPermutation())
      findShareable(input->get(), map, grouping, sources);
  return sources;
}

static bool canShareLoops(LinalgOp first, LinalgOp second) {
  return first->getBlock() == second->getBlock() &&
         first.getIteratorTypesArray() == second.getIteratorTypesArray() &&
         first.getIndexingMapsArray().back() ==
             second.getIndexingMapsArray().back() &&
         first->getNumResults() + second->getNumResults() <= kMaxFusedResults &&
         first.getNumDpsInputs() + second.getNumDpsInputs() <=
             kMaxFusedInputs &&
         getBodySize(first) + getBodySize(second) <= kMaxFusedOps;
}

/// Creates an op with the operands, the bodies and the results of all `ops`.
static GenericOp createUnion(OpBuilder &builder, ArrayRef<LinalgOp> ops) {
  SetVector<Source> inputs;
  SmallVector<Value> inits;
  for (LinalgOp op : ops) {
    for (OpOperand *input : op.getDpsInputOperands())
      inputs.insert({input->get(), op.getMatchingIndexingMap(input)});
    llvm::append_range(inits, op.getDpsInits());
  }
  LinalgOp model = ops.front();
  auto maps = llvm::to_vector(llvm::make_second_range(inputs));
  maps.append(inits.size(), model.getIndexingMapsArray().back());
  auto cloneBodies = [&](OpBuilder &body, Location loc, ValueRange arguments) {
    SmallVector<Value> yielded;
    for (LinalgOp op : ops) {
      IRMapping mapping;
      for (OpOperand *input : op.getDpsInputOperands()) {
        Source source{input->get(), op.getMatchingIndexingMap(input)};
        mapping.map(op.getMatchingBlockArgument(input),
                    arguments[llvm::find(inputs, source) - inputs.begin()]);
      }
      mapping.map(op.getRegionOutputArgs(),
                  arguments.drop_front(inputs.size() + yielded.size()));
      for (Operation &nested : op.getBlock()->without_terminator())
        body.clone(nested, mapping);
      for (Value value : op.getBlock()->getTerminator()->getOperands())
        yielded.push_back(mapping.lookup(value));
    }
    linalg::YieldOp::create(body, loc, yielded);
  };
  return GenericOp::create(
      builder, model.getLoc(), ValueRange(inits).getTypes(),
      llvm::to_vector(llvm::make_first_range(inputs)), inits, maps,
      model.getIteratorTypesArray(), cloneBodies);
}

/// Returns the op that replaces both, or null if `second` needs `first`.
static GenericOp join(RewriterBase &rewriter, LinalgOp first, LinalgOp second) {
  if (second->isBeforeInBlock(first))
    std::swap(first, second);
  std::optional<SetVector<Operation *>> dependents =
      findDependents(first, second);
  if (!dependents || llvm::any_of(getUsedValues(second), [&](Value value) {
        return value.getDefiningOp() == first ||
               dependents->contains(value.getDefiningOp());
      }))
    return nullptr;
  explain("fusion", second, "shares the loops of an earlier reduction");
  rewriter.setInsertionPoint(second);
  GenericOp joined = createUnion(rewriter, {first, second});
  for (Operation *dependent : *dependents)
    rewriter.moveOpBefore(dependent, second);
  unsigned count = first->getNumResults();
  rewriter.replaceOp(first, joined.getResults().take_front(count));
  rewriter.replaceOp(second, joined.getResults().drop_front(count));
  return joined;
}

void autosched::joinReductions(func::FuncOp function) {
  // Otherwise a sum would keep a maximum from being cut up.
  if (!getNumerics(function).getReorder())
    return;
  Invariance invariance(function);
  Grouping grouping(function, invariance);
  SmallVector<std::pair<LinalgOp, SetVector<Source>>> reductions;
  for (const Group &group : grouping.getGroups())
    if (group.root && isPlainReduction(group.root))
      reductions.emplace_back(group.root, findShareable(group.root, grouping));

  // Only the latest few readers of a source are tried, which keeps this linear.
  constexpr size_t kMaxTries = 8;
  IRRewriter rewriter(function.getContext(), &invariance);
  DenseMap<Source, SmallVector<LinalgOp *>> readers;
  for (auto &[op, sources] : reductions) {
    for (const Source &source : sources) {
      for (LinalgOp *other : ArrayRef(readers[source]).take_back(kMaxTries))
        if (*other && canShareLoops(*other, op) &&
            invariance.runTogether(*other, op))
          if (GenericOp joined = join(rewriter, *other, op)) {
            op = joined;
            *other = nullptr;
          }
      readers[source].push_back(&op);
    }
  }
}
