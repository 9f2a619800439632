//===- Interchange.cpp - Orders the reference's loops for the cache -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;

/// Returns the loop along the rows of the output, if each other operand either
/// runs along its own rows with that loop or does not move.
static std::optional<unsigned> getContiguousLoop(linalg::LinalgOp op) {
  AffineMap output = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  if (output.getNumResults() == 0 || !output.isProjectedPermutation())
    return std::nullopt;
  unsigned loop = output.getDimPosition(output.getNumResults() - 1);
  if (op.getIteratorTypesArray()[loop] != utils::IteratorType::parallel)
    return std::nullopt;
  for (AffineMap map : op.getIndexingMapsArray())
    if (map.getNumResults() > 1 &&
        map.dropResult(map.getNumResults() - 1).isFunctionOfDim(loop))
      return std::nullopt;
  return loop;
}

void autosched::reference::interchangeLoops(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](linalg::LinalgOp op) {
    // Memrefs may alias, and then the order of the loops matters.
    if (op.getNumReductionLoops() == 0 || op.getNumDpsInits() != 1 ||
        !op.hasPureTensorSemantics())
      return;
    std::optional<unsigned> innermost = getContiguousLoop(op);
    if (!innermost)
      return;
    auto order = llvm::to_vector(llvm::seq(op.getNumLoops()));
    std::rotate(order.begin() + *innermost, order.begin() + *innermost + 1,
                order.end());

    FailureOr<linalg::GenericOp> generic = makeGeneric(rewriter, op);
    // An op that is left as it was is only slower.
    if (succeeded(generic))
      (void)linalg::interchangeGenericOp(rewriter, *generic, order);
  });
}
