//===- BindThreads.cpp - Gives each thread a part of the tile -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Fragments.h"
#include "Builders.h"
#include "autosched/Transforms/Products.h"

using namespace mlir;
using namespace autosched;

/// Whether the result of `use`'s owner is computed from it element by element.
static bool isMappedInput(OpOperand &use) {
  auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return op && op.getNumReductionLoops() == 0 &&
         op.getMatchingIndexingMap(&use) == op.getIndexingMapsArray().back();
}

/// Returns the tensors that must have the same layout as `tile`, or had best.
static SmallVector<Value> getNeighbours(Value tile) {
  SmallVector<Value> found;
  auto addOutputs = [&](linalg::LinalgOp op) {
    llvm::append_range(found, op->getResults());
    llvm::append_range(found, op.getDpsInits());
  };
  auto addCarried = [&](Operation *op, unsigned number) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      found.append({loop.getInitArgs()[number], loop.getRegionIterArg(number)});
    for (Region &region : op->getRegions())
      found.push_back(region.front().getTerminator()->getOperand(number));
    found.push_back(op->getResult(number));
  };
  Operation *producer = tile.getDefiningOp();
  if (auto op = dyn_cast_if_present<linalg::LinalgOp>(producer))
    addOutputs(op);
  else if (isa_and_present<scf::ForOp, scf::IfOp>(producer))
    addCarried(producer, cast<OpResult>(tile).getResultNumber());
  else if (Operation *owner = tile.getParentBlock()->getParentOp();
           !producer && isa<scf::ForOp>(owner))
    addCarried(owner, cast<BlockArgument>(tile).getArgNumber() - 1);

  for (OpOperand &use : tile.getUses()) {
    Operation *user = use.getOwner();
    if (auto op = dyn_cast<linalg::LinalgOp>(user);
        op && (op.isDpsInit(&use) || isMappedInput(use)))
      addOutputs(op);
    else if (auto loop = dyn_cast<scf::ForOp>(user))
      addCarried(loop, loop.getTiedLoopResult(&use).getResultNumber());
    else if (isa<scf::YieldOp>(user) &&
             isa<scf::ForOp, scf::IfOp>(user->getParentOp()))
      addCarried(user->getParentOp(), use.getOperandNumber());
  }
  return found;
}

/// Returns `tile`, its neighbours, theirs, and so on.
static llvm::SetVector<Value> getConnected(Value tile) {
  llvm::SetVector<Value> tiles;
  tiles.insert(tile);
  for (size_t next = 0; next < tiles.size(); ++next)
    tiles.insert_range(getNeighbours(tiles[next]));
  return tiles;
}

/// Spreads `layout` from the results of `op` to what they are accumulated from,
/// and to what is computed from them element by element or by folding. It ends
/// where a tile is broadcast or multiplied, and may be converted.
static llvm::Expected<llvm::MapVector<Value, Layout>>
spreadLayout(linalg::LinalgOp op, const Layout &layout) {
  llvm::MapVector<Value, Layout> layouts;
  layouts[op->getResult(0)] = layout;
  Region &kernel = op->getParentOfType<KernelOp>().getRegion();
  for (size_t next = 0; next < layouts.size(); ++next) {
    auto [tile, own] = layouts.begin()[next];
    if (!kernel.isAncestor(tile.getParentRegion()) ||
        !own.covers(getShape(tile)))
      return refuse("the op's results must stay tiles of one shape");
    for (Value neighbour : getNeighbours(tile))
      layouts.try_emplace(neighbour, own);
    for (auto reduce :
         llvm::map_range(tile.getUsers(), llvm::DynCastTo<ReduceOp>)) {
      if (!reduce)
        continue;
      std::optional<Layout> folded = reduce.foldLayout(own);
      if (!folded)
        return refuse("each thread's slices must be whole groups of the {0} "
                      "that are folded, or a part of one",
                      reduce.getGroupSize());
      for (Value result : reduce.getResults())
        layouts.try_emplace(result, *folded);
    }
  }
  return layouts;
}

static llvm::Expected<Layout> getBlocked(RankedTensorType tile,
                                         const ThreadBinding &binding) {
  auto threads = alignRight("threads", binding.threads, tile.getRank());
  if (!threads)
    return threads.takeError();
  auto repeats = alignRight("interleave", binding.interleave, tile.getRank());
  if (!repeats)
    return repeats.takeError();
  auto cluster = alignRight("cluster", binding.cluster, tile.getRank());
  if (!cluster)
    return cluster.takeError();

  SmallVector<int64_t> piece;
  for (auto [size, count, repeat, block] :
       llvm::zip(tile.getShape(), *threads, *repeats, *cluster)) {
    if (size % (count * repeat) != 0)
      return refuse("{0} threads, interleaved {1} times, do not divide a tile "
                    "of {2}",
                    count, repeat, size);
    if (count % block != 0)
      return refuse("a cluster of {0} does not divide {1} threads", block,
                    count);
    piece.push_back(size / (count * repeat));
  }
  return Layout::getBlocked(tile.getShape(), *threads, piece, *cluster);
}

static llvm::Error checkUnbound(linalg::LinalgOp op) {
  if (llvm::Error error = checkInsideKernel(op))
    return error;
  if (getLaneLayout(op->getResult(0).getType()))
    return refuse("the op is already bound to threads");
  return llvm::Error::success();
}

/// The reductions that accumulate in `layout` get the `attributes`.
static llvm::Error setLayout(RewriterBase &rewriter, linalg::LinalgOp op,
                             const Layout &layout,
                             ArrayRef<NamedAttribute> attributes = {}) {
  auto layouts = spreadLayout(op, layout);
  if (!layouts)
    return layouts.takeError();
  auto kernel = op->getParentOfType<KernelOp>();
  rewriter.modifyOpInPlace(kernel, [&] {
    for (auto [tile, own] : *layouts) {
      tile.setType(withLayout(tile.getType(), own));
      if (auto sum = tile.getDefiningOp<linalg::LinalgOp>();
          sum && sum.getNumReductionLoops() > 0)
        for (NamedAttribute attribute : attributes)
          sum->setAttr(attribute.getName(), attribute.getValue());
    }
    kernel.setThreads(std::max<int64_t>(kernel.getThreads().value_or(1),
                                        countValues(layout.threads)));
  });
  return llvm::Error::success();
}

/// A binding to fewer threads than the kernel's leaves open which repeat the
/// work. Returns `layout` with the replicas where an input has them, so that
/// the input need not change hands.
static Layout placeReplicas(linalg::LinalgOp op, const Layout &layout) {
  auto isSame = [](const Digits &first, Digits second) {
    llvm::erase_if(second, std::mem_fn(&Digit::isReplicas));
    return cutDigits(first, 1, countValues(first)) ==
           cutDigits(second, 1, countValues(second));
  };
  for (OpOperand *input : op.getDpsInputOperands()) {
    LayoutAttr held = getLaneLayout(input->get().getType());
    if (!held || held.getCyclic())
      continue;
    SmallVector<int64_t> kept;
    for (AffineExpr loop : op.getIndexingMapsArray().back().getResults())
      if (auto dim = op.getMatchingIndexingMap(input).getResultPosition(loop))
        kept.push_back(*dim);
    if (kept.size() != getShape(op->getResult(0)).size())
      continue;
    Layout sliced = getLayout(input->get()).slice(kept);
    if (isSame(layout.registers, sliced.registers) &&
        isSame(layout.threads, sliced.threads))
      return {layout.registers, sliced.threads};
  }
  return layout;
}

llvm::Error autosched::bindThreads(RewriterBase &rewriter, linalg::LinalgOp op,
                                   const ThreadBinding &binding) {
  if (llvm::Error error = checkUnbound(op))
    return error;
  llvm::Expected<Layout> layout =
      getBlocked(cast<RankedTensorType>(op->getResult(0).getType()), binding);
  if (!layout)
    return layout.takeError();
  // What is stored stays with the first threads, whose stores coalesce.
  if (llvm::none_of(getConnected(op->getResult(0)), [](Value tile) {
        return llvm::any_of(tile.getUsers(), llvm::IsaPred<WriteOp>);
      }))
    *layout = placeReplicas(op, *layout);
  if (llvm::Error error = setLayout(rewriter, op, *layout))
    return error;
  auto kernel = op->getParentOfType<KernelOp>();
  auto most = kernel->getAttrOfType<IntegerAttr>(kVirtualThreadsAttrName);
  if (int64_t pieces = llvm::product_of(binding.interleave);
      pieces > (most ? most.getInt() : 1))
    kernel->setAttr(kVirtualThreadsAttrName,
                    rewriter.getI64IntegerAttr(pieces));
  return llvm::Error::success();
}

/// Whether `tile` becomes, element by element, a factor of a product.
static bool becomesFactor(Value tile) {
  return llvm::any_of(getConnected(tile), [](Value value) {
    return llvm::any_of(value.getUses(), [](OpOperand &use) {
      auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
      return op && op.isDpsInput(&use) && op.getNumReductionLoops() > 0 &&
             op.getNumDpsInputs() > 1;
    });
  });
}

llvm::Error autosched::bindMatrix(RewriterBase &rewriter, linalg::LinalgOp op,
                                  const MatrixBinding &binding) {
  if (llvm::Error error = checkUnbound(op))
    return error;
  FailureOr<Device> device = getDevice(op);
  if (failed(device))
    return refuse("matrix instructions depend on the device");
  llvm::Expected<Products> products = matchProducts(op, getNumerics(op));
  if (!products)
    return refuse("the op cannot use matrix instructions: {0}",
                  llvm::toString(products.takeError()));
  llvm::Expected<MatrixInstruction> instruction =
      findInstruction(op, products->model, binding.instruction, *device);
  if (!instruction)
    return instruction.takeError();
  ArrayRef<int64_t> tile = op.getShape(op.getDpsInitOperand(0));
  auto waves = alignRight("waves", binding.waves, tile.size());
  if (!waves)
    return waves.takeError();
  if (binding.run && (*binding.run < 1 || !llvm::isPowerOf2_64(*binding.run)))
    return refuse("the run must be a power of two, but is {0}", *binding.run);

  SmallVector<int64_t> grains(tile.size() - 2, 1);
  llvm::append_range(grains, ArrayRef(binding.instruction).drop_back());
  for (auto [size, count, grain] : llvm::zip(tile, *waves, grains))
    if (size % (count * grain) != 0)
      return refuse("{0} waves with instructions of {1} do not divide a tile "
                    "of {2}",
                    count, grain, size);

  // In a chain of products, a lane keeps to the same rows throughout.
  bool isFed = op->getOperand(products->model.factors[0].input)
                   .getDefiningOp<linalg::LinalgOp>();
  bool likeFactor = becomesFactor(op->getResult(0)) ||
                    (isFed && !prefersRows(*device, *instruction));
  NamedAttrList attributes;
  attributes.set(kInstructionAttrName,
                 rewriter.getDenseI64ArrayAttr(binding.instruction));
  if (binding.run)
    attributes.set(kRunAttrName, rewriter.getI64IntegerAttr(*binding.run));
  return setLayout(
      rewriter, op,
      getResultLayout(*device, *instruction, tile, *waves, likeFactor),
      attributes);
}

llvm::Error autosched::lagMatrix(RewriterBase &rewriter, linalg::LinalgOp op) {
  if (llvm::Error error = checkInsideKernel(op))
    return error;
  if (!isMatrixStep(op))
    return refuse("the op must be a product that bind_matrix has bound");
  rewriter.modifyOpInPlace(
      op, [&] { op->setAttr(kLagsAttrName, rewriter.getUnitAttr()); });
  return llvm::Error::success();
}
