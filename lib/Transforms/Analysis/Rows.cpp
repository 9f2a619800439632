//===- Rows.cpp - Maps that read reductions of their own rows -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Mapping.h"
#include "Preconditions.h"
#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "autosched/Transforms/Analysis.h"

#include <set>

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;

/// Returns the reductions that `op` reads through lazy tensors and through each
/// other, in program order.
static SmallVector<LinalgOp> findReductions(LinalgOp op) {
  llvm::SetVector<Value> reached(llvm::from_range, op->getOperands());
  llvm::SetVector<Operation *> reductions;
  for (unsigned next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    if (!isa<TensorType>(value.getType()))
      continue;
    if (std::optional<SmallVector<Value>> sources = getLazySources(value)) {
      reached.insert_range(*sources);
    } else if (auto producer = value.getDefiningOp<LinalgOp>()) {
      reductions.insert(producer);
      reached.insert_range(producer->getOperands());
    }
  }
  auto sorted = llvm::map_to_vector(reductions, llvm::CastTo<LinalgOp>);
  llvm::sort(sorted, [](Operation *first, Operation *second) {
    return first->isBeforeInBlock(second);
  });
  return sorted;
}

static Size multiplyLoops(LinalgOp op, ArrayRef<unsigned> loops) {
  Shape extents = getLoopSizes(op);
  return countElements(
      llvm::map_to_vector(loops, [&](unsigned loop) { return extents[loop]; }));
}

namespace {

/// Proves that ops read, of each reduction, only the result of their own row.
class RowTracer {
public:
  explicit RowTracer(Operation *op) { sizes.addVariables(op); }

  /// The loops `rowLoops` of `op` count the rows.
  bool staysInRow(LinalgOp op, ArrayRef<unsigned> rowLoops) {
    Indices extents = sizes.get(getLoopExtents(op));
    Indices loops = llvm::map_to_vector<4>(extents, [&](const Index &extent) {
      return algebra.createVariable(extent);
    });
    auto select = [&](const Indices &all) {
      return llvm::map_to_vector<4>(rowLoops,
                                    [&](unsigned loop) { return all[loop]; });
    };
    row = algebra.linearize(select(loops), select(extents));
    return traceOperands(op, loops);
  }

private:
  bool traceOperands(LinalgOp op, const Indices &loops) {
    return llvm::all_of(op.getOpOperandsMatchingBBargs(), [&](OpOperand *use) {
      return !isa<TensorType>(use->get().getType()) ||
             !op.payloadUsesValueFromOperand(use) ||
             trace(use->get(),
                   algebra.apply(op.getMatchingIndexingMap(use), loops, {}));
    });
  }

  bool trace(Value tensor, const Indices &indices) {
    if (!visited.emplace(tensor.getAsOpaquePointer(), indices).second)
      return true;
    if (std::optional<View> view = getView(tensor)) {
      Indices symbols = llvm::map_to_vector<4>(
          view->symbols, [&](Value symbol) { return sizes.lookup(symbol); });
      return !llvm::is_contained(symbols, Index()) &&
             trace(view->source, algebra.apply(view->map, indices, symbols));
    }
    if (LinalgOp producer = getElementwiseProducer(tensor))
      return traceOperands(producer, getLoopIndices(producer, indices));
    return !tensor.getDefiningOp<LinalgOp>() ||
           algebra.linearize(indices, sizes.getShape(tensor)) == row;
  }

  IndexAlgebra algebra;
  Sizes sizes{algebra};
  Index row;
  std::set<std::pair<void *, Indices>> visited;
};

} // namespace

llvm::Expected<Rows> autosched::matchRows(LinalgOp op) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  Rows rows{.reductions = findReductions(op)};
  LoopRoles roles = getLoopRoles(op);
  if (rows.reductions.empty() || !roles.sequential.empty() ||
      !roles.coversResults)
    return refuse("the op must be a map that reads the result of a reduction");

  Size count = countElements(getSizes(rows.reductions.front()->getResult(0)));
  rows.count = count.getTuned();
  rows.columnLoops = roles.independent;
  while (!rows.columnLoops.empty() &&
         multiplyLoops(op, rows.rowLoops) != count) {
    rows.rowLoops.push_back(rows.columnLoops.front());
    rows.columnLoops.erase(rows.columnLoops.begin());
  }
  RowTracer tracer(op);
  auto isByRow = [&](LinalgOp user, ArrayRef<unsigned> loops) {
    return multiplyLoops(user, loops) == count &&
           tracer.staysInRow(user, loops);
  };
  if (!isByRow(op, rows.rowLoops) ||
      !llvm::all_of(rows.reductions, [&](LinalgOp reduction) {
        LoopRoles own = getLoopRoles(reduction);
        return !llvm::errorToBool(checkSchedulable(reduction)) &&
               reduction->getBlock() == op->getBlock() &&
               isMemoryEffectFree(reduction) && own.coversResults &&
               llvm::all_equal(ArrayRef(reduction.getIndexingMapsArray())
                                   .drop_front(reduction.getNumDpsInputs())) &&
               isByRow(reduction, own.independent);
      }))
    return refuse("each reduction must give one result for each row of the op, "
                  "which only that row reads");
  return rows;
}
