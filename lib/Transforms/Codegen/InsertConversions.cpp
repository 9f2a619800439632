//===- InsertConversions.cpp - Brings tiles to those who need them --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Fragments.h"
#include "../Analysis/View.h"
#include "../Steps/Builders.h"
#include "Kernel.h"
#include "autosched/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace autosched {
#define GEN_PASS_DEF_INSERTCONVERSIONSPASS
#include "autosched/Transforms/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// Returns the layout in which each thread has all that it needs of `input`.
static Layout getNeededLayout(GenericOp op, OpOperand &input,
                              const Device &device) {
  Layout layout = getLoopLayout(op);
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  for (unsigned loop : reductions)
    layout.registers.push_back({op.getStaticLoopRanges()[loop], loop, 1});
  if (isMatrixStep(op)) {
    Fragments fragments = llvm::cantFail(Fragments::match(op, device));
    for (auto [factor, fragment] :
         llvm::zip(fragments.product.factors, fragments.factors))
      if (factor.input == input.getOperandNumber())
        layout = fragment;
  }
  AffineMap map = op.getMatchingIndexingMap(&input);
  return layout.slice(llvm::map_to_vector(
      llvm::seq(map.getNumResults()),
      [&](unsigned dim) -> int64_t { return map.getDimPosition(dim); }));
}

/// Returns a copy of the view `tensor` that is loaded in `layout`.
static Value load(OpBuilder &builder, Value tensor, const Layout &layout) {
  ArrayRef<int64_t> shape = getShape(tensor);
  Value tile = createRead(builder, tensor.getLoc(), tensor, shape,
                          getDims(builder.getContext(), shape.size()));
  tile.setType(withLayout(tile.getType(), layout));
  return tile;
}

static bool readsLds(Value tensor) {
  return isa<MemRefType>(tensor.getType()) ||
         llvm::any_of(getLazySources(tensor).value_or(SmallVector<Value>()),
                      readsLds);
}

static void convertInputs(RewriterBase &rewriter, GenericOp op,
                          const Device &device) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  for (OpOperand *input : op.getDpsInputOperands()) {
    Value tensor = input->get();
    if (getLaneLayout(tensor.getType())) {
      Layout needed = getNeededLayout(op, *input, device);
      if (auto bits = findExchange(getLayout(tensor), needed, device.waveSize);
          bits && bits->empty())
        continue;
      rewriter.setInsertionPoint(op);
      input->set(ConvertOp::create(
          rewriter, op.getLoc(), withLayout(tensor.getType(), needed), tensor));
    } else if (isMatrixStep(op) && isa<TensorType>(tensor.getType()) && loop &&
               loop.isDefinedOutsideOfLoop(tensor) && !readsLds(tensor)) {
      rewriter.setInsertionPoint(loop);
      input->set(load(rewriter, tensor, getNeededLayout(op, *input, device)));
    }
  }
}

/// Folds first what lies in one wave. Each holder of a result then gets all
/// that remains of its group.
static void gatherWaves(RewriterBase &rewriter, ReduceOp reduce,
                        int64_t waveSize) {
  auto dim = int64_t(reduce.getDim());
  Layout layout = getLayout(reduce.getOperand(0));
  int64_t group = reduce.getGroupSize(), inWave = group;
  while (group % inWave != 0 || !layout.getFoldedLanes(dim, inWave, waveSize))
    --inWave;
  if (inWave == group)
    return;

  Location loc = reduce.getLoc();
  rewriter.setInsertionPoint(reduce);
  SmallVector<Value> parts = reduce.getTiles();
  if (inWave > 1) {
    auto first = ReduceOp::create(rewriter, loc, parts, dim, inWave);
    first.getBody()->erase();
    rewriter.cloneRegionBefore(reduce.getRegion(), first.getRegion(),
                               first.getRegion().end());
    parts = first.getResults();
    for (Value part : parts)
      part.setType(withLayout(part.getType(), *layout.fold(dim, inWave)));
  }
  int64_t rest = group / inWave;
  Layout gathered = getLayout(reduce.getResult(0));
  for (Digit &digit :
       llvm::concat<Digit>(gathered.registers, gathered.threads)) {
    if (reduce.getGroup())
      digit.stride *= digit.isAlong(dim) ? rest : 1;
    else
      digit.dim += !digit.isReplicas() && digit.dim >= dim;
  }
  gathered.registers.push_back({rest, dim, 1});
  for (Value &part : parts)
    part = ConvertOp::create(rewriter, loc,
                             withLayout(part.getType(), gathered), part);
  reduce->setOperands(parts);
  if (reduce.getGroup())
    reduce.setGroup(rest);
}

static void passThroughLds(RewriterBase &rewriter, ConvertOp convert) {
  Value tile = convert.getTile();
  SmallVector<int64_t> shape(getShape(tile));
  SmallVector<AffineExpr> indices = getDims(tile.getContext(), shape.size());
  if (int64_t bytes = getElementBytes(tile.getType());
      shape.size() > 1 && shape.back() * bytes > kConversionPadBytes)
    shape.back() += kConversionPadBytes / bytes;
  Value buffer =
      allocateLds(rewriter, convert, shape, getElementTypeOrSelf(tile));

  // The other copies for the same op then share a barrier with this one.
  rewriter.setInsertionPointAfterValue(tile);
  WriteOp::create(rewriter, convert.getLoc(), tile, buffer,
                  rewriter.getMultiDimIdentityMap(shape.size()), ValueRange());
  rewriter.setInsertionPoint(convert);
  Value result =
      createRead(rewriter, convert.getLoc(), buffer, getShape(tile), indices);
  // A view leaves it to the op when to read which part.
  if (!llvm::all_of(convert->getUses(), [](OpOperand &use) {
        auto op = dyn_cast<GenericOp>(use.getOwner());
        return op && op.isDpsInput(&use);
      }))
    result.setType(convert.getType());
  rewriter.replaceOp(convert, result);
}

void autosched::insertConversions(RewriterBase &rewriter, KernelOp kernel,
                                  const Device &device) {
  kernel.walk([&](Operation *op) {
    if (auto reduce = dyn_cast<ReduceOp>(op))
      gatherWaves(rewriter, reduce, device.waveSize);
    else if (isa<GenericOp>(op) && getLaneLayout(op->getResult(0).getType()))
      convertInputs(rewriter, cast<GenericOp>(op), device);
  });
  kernel.walk([&](ConvertOp convert) {
    // Each further bit would double the shuffles.
    auto bits = findExchange(getLayout(convert.getTile()), getLayout(convert),
                             device.waveSize);
    if (!bits || bits->size() > 1)
      passThroughLds(rewriter, convert);
  });
}

namespace {

struct InsertConversionsPass
    : autosched::impl::InsertConversionsPassBase<InsertConversionsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](KernelOp kernel) {
      FailureOr<Device> device = getDevice(kernel);
      if (failed(device) || failed(checkKernel(kernel, *device)))
        return signalPassFailure();
      insertConversions(rewriter, kernel, *device);
    });
  }
};

} // namespace
