//===- Rows.cpp - Keep a row and its reductions in one workgroup ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/View.h"
#include "Tiles.h"
#include "autosched/Transforms/Analysis.h"
#include "autosched/Transforms/Schedule.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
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

static SmallVector<int64_t> getRanges(LinalgOp op, ArrayRef<unsigned> loops) {
  SmallVector<int64_t> extents = op.getStaticLoopRanges();
  return llvm::map_to_vector(loops,
                             [&](unsigned loop) { return extents[loop]; });
}

namespace {

/// Proves that ops read, of each reduction, only the result of their own row.
class RowTracer {
public:
  explicit RowTracer(int64_t rows) : row(algebra.createVariable(rows)) {}

  /// The loops `rowLoops` of `op` count the rows.
  bool staysInRow(LinalgOp op, ArrayRef<unsigned> rowLoops) {
    Indices loops =
        llvm::map_to_vector<4>(op.getStaticLoopRanges(), [&](int64_t extent) {
          return algebra.createVariable(extent);
        });
    for (auto [loop, index] : llvm::zip(
             rowLoops,
             algebra.delinearize(row, toIndices(getRanges(op, rowLoops)))))
      loops[loop] = index;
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
    if (std::optional<View> view = getView(tensor))
      return view->symbols.empty() &&
             trace(view->source, algebra.apply(view->map, indices, {}));
    if (LinalgOp producer = getElementwiseProducer(tensor))
      return traceOperands(producer, getLoopIndices(producer, indices));
    return !tensor.getDefiningOp<LinalgOp>() ||
           algebra.linearize(indices, toIndices(getShape(tensor))) == row;
  }

  IndexAlgebra algebra;
  Index row;
  std::set<std::pair<void *, Indices>> visited;
};

} // namespace

llvm::Expected<Rows> autosched::matchRows(LinalgOp op) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  if (!getSizeArguments(op).empty())
    return refuse("the op must have static shapes");
  Rows rows{.reductions = findReductions(op)};
  LoopRoles roles = getLoopRoles(op);
  if (rows.reductions.empty() || !roles.sequential.empty() ||
      !roles.coversResults)
    return refuse("the op must be a map that reads the result of a reduction");

  rows.count =
      llvm::product_of(getShape(rows.reductions.front()->getResult(0)));
  rows.columnLoops = roles.independent;
  while (!rows.columnLoops.empty() &&
         llvm::product_of(getRanges(op, rows.rowLoops)) < rows.count) {
    rows.rowLoops.push_back(rows.columnLoops.front());
    rows.columnLoops.erase(rows.columnLoops.begin());
  }
  RowTracer tracer(rows.count);
  auto isByRow = [&](LinalgOp user, ArrayRef<unsigned> loops) {
    return llvm::product_of(getRanges(user, loops)) == rows.count &&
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

/// Returns `tensor` as the kernel sees it: lazy tensors that lead to a fused
/// reduction are copied to the insertion point, to read its result from LDS.
static Value redirect(OpBuilder &builder, Value tensor, IRMapping &mapping) {
  if (Value known = mapping.lookupOrNull(tensor))
    return known;
  Value result = tensor;
  if (std::optional<SmallVector<Value>> sources = getLazySources(tensor))
    if (llvm::count_if(*sources, [&](Value source) {
          return redirect(builder, source, mapping) != source;
        }) > 0)
      return builder.clone(*tensor.getDefiningOp(), mapping)->getResult(0);
  mapping.map(tensor, result);
  return result;
}

static void redirectOperands(RewriterBase &rewriter, GenericOp tiled,
                             IRMapping &mapping) {
  for (Value operand : tiled->getOperands()) {
    auto read = operand.getDefiningOp<ReadOp>();
    if (!read)
      continue;
    rewriter.setInsertionPoint(read);
    Value source = redirect(rewriter, read.getSource(), mapping);
    rewriter.modifyOpInPlace(read,
                             [&] { read.getSourceMutable().assign(source); });
  }
}

llvm::Expected<TiledRows>
autosched::tileRowsToWorkgroups(RewriterBase &rewriter, LinalgOp op,
                                ArrayRef<int64_t> sizes) {
  llvm::Expected<Rows> rows = matchRows(op);
  if (!rows)
    return rows.takeError();
  llvm::Expected<SmallVector<int64_t>> tile = alignRight("the tile", sizes, 2);
  if (!tile)
    return tile.takeError();

  // The originals stay for any other user, so the kernel gets copies.
  SmallVector<GenericOp> reductions;
  for (LinalgOp reduction : rows->reductions)
    reductions.push_back(llvm::cantFail(viewAsFlat(rewriter, reduction)));
  GenericOp map = regroup(rewriter, op, {rows->rowLoops, rows->columnLoops},
                          /*numParallel=*/2);
  TiledRows tiled{llvm::cantFail(tileToWorkgroups(rewriter, map, *tile))};
  auto kernel = tiled.map->getParentOfType<KernelOp>();
  Operation *mapStart = &kernel.getBody()->front();

  IRMapping mapping;
  int64_t height = tile->front();
  AffineExpr row = rewriter.getAffineDimExpr(0);
  for (GenericOp reduction : reductions) {
    Location loc = reduction.getLoc();
    rewriter.setInsertionPoint(mapStart);
    GenericOp copy =
        createTile(rewriter, reduction, height, kernel.getPosition().front());
    redirectOperands(rewriter, copy, mapping);
    tiled.reductions.push_back(copy);

    rewriter.setInsertionPoint(mapStart);
    SmallVector<Value> buffers;
    for (Value result : copy.getResults()) {
      buffers.push_back(
          allocateLds(rewriter, copy, height, getElementTypeOrSelf(result)));
      WriteOp::create(rewriter, loc, result, buffers.back(),
                      rewriter.getDimIdentityMap(), ValueRange());
    }
    gpu::BarrierOp::create(rewriter, loc);
    for (auto [result, buffer] : llvm::zip(reduction.getResults(), buffers))
      mapping.map(result,
                  createRead(rewriter, loc, buffer, rows->count, row % height));
  }
  redirectOperands(rewriter, tiled.map, mapping);
  return tiled;
}
