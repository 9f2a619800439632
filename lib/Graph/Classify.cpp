//===- Classify.cpp - Recognises contractions, convolutions and pooling ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;

/// Matches `loop` and `loop * factor`.
static std::optional<std::pair<unsigned, int64_t>> matchTerm(AffineExpr expr) {
  int64_t factor = 1;
  if (expr.getKind() == AffineExprKind::Mul) {
    auto product = cast<AffineBinaryOpExpr>(expr);
    auto constant = dyn_cast<AffineConstantExpr>(product.getRHS());
    factor = constant ? constant.getValue() : 0;
    expr = product.getLHS();
  }
  auto dim = dyn_cast<AffineDimExpr>(expr);
  if (!dim || factor <= 0)
    return std::nullopt;
  return std::pair(dim.getPosition(), factor);
}

SmallVector<Window> autosched::findWindows(linalg::LinalgOp op,
                                           OpOperand &image) {
  SmallVector<utils::IteratorType> types = op.getIteratorTypesArray();
  SmallVector<Window> windows;
  for (auto [dim, expr] :
       llvm::enumerate(op.getMatchingIndexingMap(&image).getResults())) {
    if (expr.getKind() != AffineExprKind::Add)
      continue;
    auto position = matchTerm(cast<AffineBinaryOpExpr>(expr).getLHS());
    auto tap = matchTerm(cast<AffineBinaryOpExpr>(expr).getRHS());
    if (!position || !tap || types[position->first] == types[tap->first])
      continue;
    if (types[tap->first] == utils::IteratorType::parallel)
      std::swap(position, tap);
    windows.push_back({static_cast<unsigned>(dim), position->first, tap->first,
                       position->second, tap->second});
  }
  return windows;
}

SmallVector<Window> autosched::findWindows(linalg::LinalgOp op) {
  if (op.getNumDpsInputs() == 0)
    return {};
  return findWindows(op, *op.getDpsInputOperand(0));
}

Operation *autosched::getAccumulatingOp(linalg::LinalgOp op) {
  Operation *last =
      op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  Value accumulator = op.getRegionOutputArgs().front();
  return last && llvm::is_contained(last->getOperands(), accumulator) ? last
                                                                      : nullptr;
}

/// Returns the input that `value` is, after casts and a zero point, or -1.
static int64_t traceInput(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    if (!isa<CastOpInterface, arith::SubIOp>(op))
      return -1;
    value = op->getOperand(0);
  }
  return cast<BlockArgument>(value).getArgNumber();
}

bool autosched::isSumOfProducts(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0 || op.getNumDpsInputs() < 2 ||
      op->getNumResults() != 1)
    return false;
  Operation *sum = getAccumulatingOp(op);
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(sum))
    return false;
  return llvm::any_of(sum->getOperands(), [](Value term) {
    Operation *product = term.getDefiningOp();
    while (isa_and_present<CastOpInterface>(product))
      product = product->getOperand(0).getDefiningOp();
    if (!isa_and_present<arith::MulFOp, arith::MulIOp>(product))
      return false;
    int64_t lhs = traceInput(product->getOperand(0));
    int64_t rhs = traceInput(product->getOperand(1));
    return std::min(lhs, rhs) == 0 && std::max(lhs, rhs) == 1;
  });
}

std::optional<unsigned> autosched::findWeights(linalg::LinalgOp op,
                                               Invariance &invariance) {
  if (!isSumOfProducts(op))
    return std::nullopt;
  for (unsigned position : {0, 1}) {
    OpOperand &weights = op->getOpOperand(position);
    if (isa<TensorType>(weights.get().getType()) &&
        selectsLoops(op.getMatchingIndexingMap(&weights)) &&
        invariance.isInvariant(weights.get()) &&
        !invariance.isInvariant(op->getOperand(1 - position)))
      return position;
  }
  return std::nullopt;
}

double autosched::countWindowReads(linalg::LinalgOp op, OpOperand &image) {
  auto reads = double(countElements(image.get()).getTuned());
  Shape extents = getLoopSizes(op);
  for (const Window &window : findWindows(op, image))
    reads *= double(extents[window.tapLoop].getTuned()) / double(window.stride);
  return reads;
}

OpOperand *autosched::findLargeConvolutionFilter(linalg::LinalgOp op) {
  constexpr int64_t kLeastIterations = 1 << 23;
  if (!isSumOfProducts(op))
    return nullptr;
  Shape extents = getLoopSizes(op);
  SmallVector<Window> windows = findWindows(op);
  // The gradient of a filter slides one image over another.
  auto isShort = [&](const Window &window) {
    return extents[window.tapLoop].getTuned() <=
           extents[window.positionLoop].getTuned();
  };
  OpOperand *filter = op.getDpsInputOperand(1);
  return !windows.empty() && llvm::all_of(windows, isShort) &&
                 selectsLoops(op.getMatchingIndexingMap(filter)) &&
                 countElements(extents).getTuned() >= kLeastIterations
             ? filter
             : nullptr;
}

AffineExpr autosched::getInnermostIndex(linalg::LinalgOp op,
                                        OpOperand &operand) {
  Shape shape = getSizes(operand.get());
  for (size_t dim = shape.size(); dim-- > 0;)
    if (shape[dim] != 1)
      return op.getMatchingIndexingMap(&operand).getResult(dim);
  return nullptr;
}

bool autosched::hasTapsInnermost(linalg::LinalgOp op, OpOperand &operand) {
  AffineExpr index = getInnermostIndex(op, operand);
  return index && llvm::any_of(findWindows(op), [&](const Window &window) {
           return index.isFunctionOfDim(window.tapLoop);
         });
}

bool autosched::makesRows(Size elements, Size rows) {
  std::optional<Size> length = elements.divide(rows);
  return length && length->getTuned() <= kMaxRowLength &&
         (length->getTuned() >= kMinRowLength || !length->isStatic());
}

Size autosched::countAlignedRows(linalg::LinalgOp op, OpOperand &operand) {
  Shape extents = getLoopSizes(op);
  Size rows = 1;
  unsigned loop = 0;
  for (auto [size, index] :
       llvm::zip(getSizes(operand.get()),
                 op.getMatchingIndexingMap(&operand).getResults())) {
    if (size == 1)
      continue;
    while (loop < extents.size() && extents[loop] == 1)
      ++loop;
    if (index != getAffineDimExpr(loop++, op.getContext()))
      break;
    rows = rows * size;
  }
  return rows;
}
