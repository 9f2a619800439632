//===- JoinGathers.cpp - Look-ups that one op reads share its task --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An op that gathers is never lazy, since its checks must not run at positions
// that a schedule masks out. A sum of embeddings would so take a task for each.
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Invariance.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Graph/Gather.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// Returns `op` if it is elementwise but for the elements that it extracts, and
/// the checks of their indices.
static GenericOp asGather(Operation *op) {
  auto generic = dyn_cast_if_present<GenericOp>(op);
  return generic && generic.getNumResults() == 1 &&
                 generic.isAllParallelLoops() && worksOnPlainTensors(op) &&
                 generic.getIndexingMapsArray().back().isIdentity() &&
                 !generic.getBody()->getOps<tensor::ExtractOp>().empty()
             ? generic
             : nullptr;
}

/// Whether `reader` reads each element of `input`, so that no check is lost.
static bool readsAll(GenericOp reader, OpOperand &input) {
  AffineMap map = reader.getMatchingIndexingMap(&input);
  return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
         reader.payloadUsesValueFromOperand(&input) &&
         llvm::all_of(llvm::zip_equal(map.getResults(), getSizes(input.get())),
                      [](auto dim) {
                        auto [index, extent] = dim;
                        return isa<AffineDimExpr>(index) || extent == 1;
                      });
}

/// Returns the gathers that had best be computed by `reader`.
static SmallVector<GenericOp> findGathers(GenericOp reader,
                                          Invariance &invariance) {
  // A broadcast repeats the gather, which must then be little more than a load.
  constexpr int64_t kMaxGatherOps = 16;
  SmallVector<GenericOp> gathers;
  int64_t ops = getBodySize(reader), inputs = reader.getNumDpsInputs();
  bool needsTask = asGather(reader), hasWhole = false;
  for (OpOperand *input : reader.getDpsInputOperands()) {
    GenericOp gather = asGather(input->get().getDefiningOp());
    if (!gather || !gather->hasOneUse() || !readsAll(reader, *input) ||
        !invariance.runTogether(gather, reader) ||
        getBodySize(gather) > kMaxGatherOps)
      continue;
    ops += getBodySize(gather);
    inputs += gather.getNumDpsInputs() - 1;
    if (ops > kMaxFusedOps || inputs > kMaxFusedInputs)
      break;
    gathers.push_back(gather);
    hasWhole |=
        countElements(input->get()) == countElements(reader.getResult(0));
  }
  // The reader of one gather is its epilogue, and that of small ones lazy.
  if (!needsTask && (gathers.size() < 2 || !hasWhole))
    gathers.clear();
  return gathers;
}

void autosched::joinGathers(func::FuncOp function) {
  Invariance invariance(function);
  IRRewriter rewriter(function.getContext(), &invariance);
  function.walk([&](GenericOp reader) {
    // A product may read through a gather that stays as it is.
    if ((!asElementwise(reader) && !asGather(reader)) || matchGather(reader))
      return;
    SmallVector<GenericOp> gathers = findGathers(reader, invariance);
    if (gathers.empty())
      return;
    explain("fusion", reader, "takes in ", gathers.size(), " gathers");
    MapBuilder map(reader.getLoc(), getLoopSizes(reader));
    Value element = map.compute(
        reader, map.getIdentity(), [&](OpOperand &input, AffineMap at) {
          auto producer = input.get().getDefiningOp<GenericOp>();
          return llvm::is_contained(gathers, producer)
                     ? map.compute(producer, at)
                     : Value();
        });
    rewriter.setInsertionPoint(reader);
    rewriter.replaceOp(reader, map.finish(rewriter, element));
    for (GenericOp gather : gathers)
      rewriter.eraseOp(gather);
  });
}
