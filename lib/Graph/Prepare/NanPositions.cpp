//===- NanPositions.cpp - Finds an argmax's position after a NaN ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// With `arith.maximumf` and a plain `>`, as torch-mlir writes an argmax, the
// position stops moving at the first NaN. Threads that share the reduction
// cannot tell where, so the rows whose value is NaN are walked again in order.
//
//===----------------------------------------------------------------------===//

#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/ArgExtreme.h"
#include "autosched/Graph/SerialLoops.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

/// Whether one loop alone leads to each pair of results, which a schedule may
/// then cut.
static bool reducesRows(linalg::LinalgOp op) {
  AffineMap map = op.getIndexingMapsArray().back();
  int64_t reduced = 0;
  for (auto [loop, extent] : llvm::enumerate(op.getStaticLoopRanges()))
    reduced += extent != 1 && !map.isFunctionOfDim(loop);
  return reduced == 1 &&
         map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
         op.getMatchingIndexingMap(op.getDpsInitOperand(0)) == map;
}

static Value extract(ImplicitLocOpBuilder &b, Value tensor,
                     ValueRange indices) {
  return tensor::ExtractOp::create(b, tensor, indices);
}

static void findPosition(linalg::LinalgOp op, unsigned number) {
  OpBuilder builder(op.getContext());
  builder.setInsertionPointAfter(op);
  Value position = op->getResult(number);
  auto uses = llvm::to_vector(llvm::make_pointer_range(position.getUses()));
  auto extents = llvm::map_to_vector(op.createLoopRanges(builder, op.getLoc()),
                                     [](Range range) { return range.size; });
  SmallVector<Value> inputs(op->getResults());
  llvm::append_range(inputs, op.getDpsInits());
  auto buildBody = [&](ImplicitLocOpBuilder &b, ValueRange elements) {
    SmallVector<Value> loops(op.getNumLoops());
    for (auto [dim, index] :
         llvm::enumerate(op.getIndexingMapsArray().back().getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        loops[loop.getPosition()] = linalg::IndexOp::create(b, dim);
    Value value = elements[1 - number];
    Value isNan =
        arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, value, value);
    auto branch = scf::IfOp::create(b, elements[number].getType(), isNan,
                                    /*withElseRegion=*/true);
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, createSerialLoops(b, op, loops, extents,
                                              elements.slice(2, 2),
                                              extract)[number]);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, elements[number]);
    return branch.getResult(0);
  };
  Value empty = tensor::EmptyOp::create(
      builder, op.getLoc(),
      tensor::getMixedSizes(builder, op.getLoc(), position),
      getElementTypeOrSelf(position));
  Value found = createMap(builder, op.getLoc(), inputs, empty, buildBody);
  for (OpOperand *use : uses)
    use->set(found);
}

void autosched::findPositionsAfterNan(func::FuncOp function) {
  if (!getNumerics(function).getReorder())
    return;
  function.walk([](linalg::LinalgOp op) {
    std::optional<ArgExtreme> found = matchArgExtreme(op);
    if (found && found->nan == ArgExtreme::Nan::Stops &&
        op.hasIndexSemantics() && reducesRows(op) &&
        !op->getResult(found->position).use_empty())
      findPosition(op, found->position);
  });
}
