//===- MapToThreads.cpp - The plain schedule ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;
using llvm::cantFail;

/// Gives each result element a thread, which accumulates it in a register.
static GenericOp mapElements(RewriterBase &rewriter, LinalgOp target,
                             int64_t threads) {
  GenericOp op = cantFail(viewAsFlat(rewriter, target));
  if (auto count = dyn_cast<AffineConstantExpr>(getLoopExtents(op).front()))
    threads = std::min(threads, count.getValue());
  op = cantFail(tileToWorkgroups(rewriter, op, threads));
  if (op.getNumReductionLoops() > 0)
    op = cantFail(tileReduction(rewriter, op, 1)).step;
  cantFail(bindThreads(rewriter, op, {.threads = {threads}}));
  return op;
}

namespace {

/// Builds the kernel for an op that scatters, such as `out[i + j] += ...`. Each
/// thread owns the slab of each result that the independent loops select. It
/// copies the initial values there, and then updates them in memory.
class SlabKernel {
public:
  SlabKernel(RewriterBase &rewriter, GenericOp op, LoopRoles loopRoles,
             int64_t maxThreads);

  GenericOp build();

private:
  /// Opens a loop at the insertion point, and returns its index.
  AffineExpr openLoop(int64_t extent);
  Value read(Value source, ArrayRef<AffineExpr> indices);
  Value load(Value source, ArrayRef<AffineExpr> indices);
  void write(Value tile, Value buffer, ArrayRef<AffineExpr> indices);
  void copySlab(OpOperand &init, Value buffer);

  RewriterBase &rewriter;
  GenericOp op;
  Location loc;
  LoopRoles roles;
  SmallVector<int64_t> extents;
  int64_t threads;
  KernelOp kernel;
  /// The op's loops, in terms of the thread (d0) and `symbols`.
  SmallVector<AffineExpr> loops;
  SmallVector<Value> symbols;
};

} // namespace

SlabKernel::SlabKernel(RewriterBase &rewriter, GenericOp op,
                       LoopRoles loopRoles, int64_t maxThreads)
    : rewriter(rewriter), op(op), loc(op.getLoc()), roles(std::move(loopRoles)),
      extents(op.getStaticLoopRanges()), threads(maxThreads),
      loops(extents.size(), rewriter.getAffineConstantExpr(0)) {
  SmallVector<int64_t> sizes = llvm::map_to_vector(
      roles.independent, [&](unsigned loop) { return extents[loop]; });
  // A thread without a slab of its own would race with another.
  int64_t slabs = llvm::product_of(sizes);
  while (slabs % threads != 0)
    --threads;
  kernel =
      KernelOp::create(rewriter, loc, op.getResultTypes(), slabs / threads);
  kernel.setThreads(threads);
  symbols.push_back(kernel.getPosition().front());
  AffineExpr slab =
      rewriter.getAffineSymbolExpr(0) * threads + rewriter.getAffineDimExpr(0);
  for (auto [loop, index] :
       llvm::zip(roles.independent,
                 splitIndex(slab, toExtents(sizes, op.getContext()))))
    loops[loop] = index;
}

AffineExpr SlabKernel::openLoop(int64_t extent) {
  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  Value end = arith::ConstantIndexOp::create(rewriter, loc, extent);
  Value one = arith::ConstantIndexOp::create(rewriter, loc, 1);
  auto loop = scf::ForOp::create(rewriter, loc, zero, end, one);
  rewriter.setInsertionPointToStart(loop.getBody());
  symbols.push_back(loop.getInductionVar());
  return rewriter.getAffineSymbolExpr(symbols.size() - 1);
}

Value SlabKernel::read(Value source, ArrayRef<AffineExpr> indices) {
  return createRead(rewriter, loc, source, threads, indices, symbols);
}

Value SlabKernel::load(Value source, ArrayRef<AffineExpr> indices) {
  Value tile = read(source, indices);
  int64_t one = 1;
  tile.setType(withLayout(tile.getType(),
                          Layout::getBlocked(threads, threads, one, one)));
  return tile;
}

void SlabKernel::write(Value tile, Value buffer, ArrayRef<AffineExpr> indices) {
  auto map = AffineMap::get(1, symbols.size(), indices, op.getContext());
  WriteOp::create(rewriter, loc, tile, buffer, map, symbols);
}

void SlabKernel::copySlab(OpOperand &init, Value buffer) {
  rewriter.setInsertionPointToEnd(kernel.getBody());
  AffineMap map = op.getMatchingIndexingMap(&init);
  SmallVector<AffineExpr> indices(map.getNumResults());
  for (unsigned loop : roles.independent)
    indices[*map.getResultPosition(rewriter.getAffineDimExpr(loop))] =
        loops[loop];
  for (auto [index, size] : llvm::zip(indices, op.getShape(&init)))
    if (!index)
      index = openLoop(size);
  write(load(init.get(), indices), buffer, indices);
  symbols.truncate(1);
}

GenericOp SlabKernel::build() {
  for (auto [init, buffer] :
       llvm::zip(op.getDpsInitsMutable(), kernel.getBuffers()))
    copySlab(init, buffer);

  rewriter.setInsertionPointToEnd(kernel.getBody());
  for (unsigned loop : roles.sequential)
    loops[loop] = openLoop(extents[loop]);
  auto getIndices = [&](unsigned operand) {
    return op.getIndexingMapsArray()[operand]
        .replaceDimsAndSymbols(loops, {}, 1, symbols.size())
        .getResults();
  };
  Signature signature(op);
  signature.iterators = {utils::IteratorType::parallel};
  for (auto [i, operand, map] :
       llvm::enumerate(signature.operands, signature.maps)) {
    map = rewriter.getDimIdentityMap();
    if (i >= signature.numInputs)
      operand =
          load(kernel.getBuffers()[i - signature.numInputs], getIndices(i));
    else if (isa<RankedTensorType>(operand.getType()))
      operand = read(operand, getIndices(i));
    else
      map = map.dropResult(0);
  }
  GenericOp update = signature.create(rewriter, op);
  for (auto [i, result, buffer] :
       llvm::enumerate(update.getResults(), kernel.getBuffers()))
    write(result, buffer, getIndices(signature.numInputs + i));
  replaceAndErase(rewriter, op, kernel.getResults());
  return update;
}

llvm::Expected<GenericOp>
autosched::mapToThreads(RewriterBase &rewriter, LinalgOp op, int64_t threads) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  if (llvm::Error error = checkSizes("the number of threads", threads))
    return std::move(error);
  LoopRoles roles = getLoopRoles(op);
  if (roles.coversResults)
    return mapElements(rewriter, op, threads);
  if (isDynamic(op))
    return refuse("an op that scatters its results must have static shapes");
  return SlabKernel(rewriter, normalize(rewriter, op), roles, threads).build();
}
