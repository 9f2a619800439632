//===- MatrixTask.cpp - Which tasks can use matrix instructions -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MatrixSketch.h"
#include "Sketches.h"
#include "autosched/Transforms/Products.h"

using namespace mlir;
using namespace autosched;

/// The error says why the task can have no matrix instructions.
static llvm::Expected<MatrixTask> matchMatrixTask(func::FuncOp task,
                                                  const Device &device) {
  MatrixTask matched;
  NumericsAttr numerics = getNumerics(task);
  auto match = [&](RewriterBase &rewriter,
                   linalg::LinalgOp root) -> llvm::Expected<linalg::GenericOp> {
    llvm::Expected<linalg::GenericOp> op = viewAsContraction(rewriter, root);
    if (!op)
      return op;
    llvm::Expected<Products> products = matchProducts(*op, numerics);
    if (!products)
      return products.takeError();
    const Product &product = products->model;
    if (llvm::Error error = findMatrixInstructions(product, device, numerics)
                                .moveInto(matched.instructions))
      return std::move(error);
    matched.inputs = FactorInputs(*products);
    if (!product.isQuantized())
      return op;
    matched.inputs = {0, 1};
    for (auto [side, factor] : llvm::enumerate(product.factors))
      matched.needsSums[1 - side] = factor.isUnsigned || factor.zeroPoint;
    llvm::Expected<ExpandedProduct> expanded = expandZeroPoints(rewriter, *op);
    if (!expanded)
      return expanded.takeError();
    return expanded->product;
  };

  std::string reason;
  std::optional<TaskView> view =
      viewTask(task, [&](RewriterBase &rewriter, linalg::LinalgOp root) {
        llvm::Expected<linalg::GenericOp> op = match(rewriter, root);
        if (!op)
          op = llvm::createStringError(reason = llvm::toString(op.takeError()));
        return op;
      });
  if (!view)
    return llvm::createStringError(reason);
  matched.view = std::move(*view);
  return matched;
}

std::unique_ptr<Sketch> autosched::deriveMatrixSketch(func::FuncOp task,
                                                      const Device &device) {
  std::optional<MatrixTask> matched =
      llvm::expectedToOptional(matchMatrixTask(task, device));
  // Dot and outer products would leave nearly all of an instruction unused.
  if (!matched || matched->view.reduction == 1 ||
      llvm::product_of(
          ArrayRef(matched->view.extents).drop_back().take_back(2)) == 1)
    return nullptr;
  return std::make_unique<MatrixSketch>(std::move(*matched), device);
}

std::string autosched::findMatrixObstacle(func::FuncOp task,
                                          const Device &device) {
  return llvm::toString(matchMatrixTask(task, device).takeError());
}
