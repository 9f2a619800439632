//===- OwnElements.cpp - Views of tiles that need no exchange -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OwnElements.h"

#include "../Analysis/Fragments.h"
#include "../Analysis/Mapping.h"
#include "Lanes.h"
#include "autosched/Graph/Gather.h"

#include <set>

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

namespace {

/// Follows what any thread reads in an op back to one tile.
class OwnerTracer {
public:
  /// `between` has the lazy tensors that lead to `tile`.
  OwnerTracer(Value tile, const llvm::SetVector<Value> &between);

  bool readsOwn(GenericOp op);

private:
  bool traceOperands(LinalgOp op, const Indices &loops);
  bool trace(Value tensor, const Indices &indices);
  bool traceView(const View &view, const Indices &indices);

  Value tile;
  const llvm::SetVector<Value> &between;
  IndexAlgebra algebra;
  Sizes sizes{algebra};
  Index thread;
  DenseMap<Value, Index> counters;
  std::set<std::pair<void *, Indices>> visited;
};

} // namespace

OwnerTracer::OwnerTracer(Value tile, const llvm::SetVector<Value> &between)
    : tile(tile), between(between) {
  auto kernel = tile.getParentRegion()->getParentOfType<KernelOp>();
  sizes.addVariables(kernel);
  thread = algebra.createVariable(int64_t(*kernel.getThreads()));
}

bool OwnerTracer::readsOwn(GenericOp op) {
  Layout layout = getLayout(op.getResult(0));
  size_t rank = getShape(op.getResult(0)).size();
  Index number = algebra.createVariable(countValues(layout.registers));
  Indices element = getCoordinates(algebra, layout.threads, thread, rank);
  for (auto [index, offset] : llvm::zip(
           element, getCoordinates(algebra, layout.registers, number, rank)))
    index = index + offset;
  Indices loops = getLoopIndices(op, element);
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  for (unsigned loop : reductions)
    loops[loop] = algebra.createVariable(op.getStaticLoopRanges()[loop]);
  return traceOperands(op, loops);
}

bool OwnerTracer::traceOperands(LinalgOp op, const Indices &loops) {
  return llvm::all_of(op->getOpOperands(), [&](OpOperand &use) {
    return trace(use.get(),
                 algebra.apply(op.getMatchingIndexingMap(&use), loops, {}));
  });
}

bool OwnerTracer::trace(Value tensor, const Indices &indices) {
  if (!between.contains(tensor) ||
      !visited.emplace(tensor.getAsOpaquePointer(), indices).second)
    return true;
  if (std::optional<View> view = getView(tensor))
    return traceView(*view, indices);
  LinalgOp producer = getElementwiseProducer(tensor);
  return traceOperands(producer, getLoopIndices(producer, indices));
}

/// Edges do not count, since a view without a fill may give any element there.
bool OwnerTracer::traceView(const View &view, const Indices &indices) {
  constexpr int64_t kMaxCount = int64_t(1) << 31;
  Indices symbols;
  for (Value symbol : view.symbols) {
    if (!isa<BlockArgument>(symbol))
      return false;
    auto [counter, isNew] = counters.try_emplace(symbol, sizes.lookup(symbol));
    if (isNew && counter->second == Index())
      counter->second = algebra.createVariable(kMaxCount);
    symbols.push_back(counter->second);
  }
  Indices next = algebra.apply(view.map, indices, symbols);
  // A row's number may have been split on the way, and is whole again here.
  for (Index &index : next)
    index = algebra.linearize(index, Index(1));
  if (view.source != tile)
    return trace(view.source, next);
  return next ==
         getCoordinates(algebra, getLayout(tile).threads, thread, next.size());
}

bool autosched::readsOwnElement(ReadOp view) {
  Layout layout = getLayout(view.getSource());
  if (layout.isCyclic || countValues(layout.registers) != 1 ||
      getLaneLayout(view.getType()))
    return false;
  llvm::SetVector<Value> between;
  llvm::SetVector<GenericOp> readers;
  between.insert(view);
  for (size_t next = 0; next < between.size(); ++next)
    for (Operation *user : between[next].getUsers()) {
      if (user->getNumResults() == 0 || isMatrixStep(user) || matchGather(user))
        return false;
      Value result = user->getResult(0);
      if (!getLaneLayout(result.getType()) && getLazySources(result))
        between.insert(result);
      else if (auto op = dyn_cast<GenericOp>(user))
        readers.insert(op);
      else
        return false;
    }
  OwnerTracer tracer(view.getSource(), between);
  return llvm::all_of(readers,
                      [&](GenericOp op) { return tracer.readsOwn(op); });
}
