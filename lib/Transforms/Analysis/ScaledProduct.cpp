//===- ScaledProduct.cpp - Products of MX factors -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ScaledProduct.h"

#include "autosched/Device/Matrix.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;

namespace {
struct Number {
  BlockArgument code, scale;
  bool isHighHalf = false;
};
} // namespace

std::optional<MatrixType> autosched::getScaledType(Type left, Type right) {
  auto isCode = [](Type type) {
    return type.isInteger(8) || getMatrixType(type) == MatrixType::F8;
  };
  if (!isCode(left) || !isCode(right))
    return std::nullopt;
  return left.isInteger() && right.isInteger() ? MatrixType::MXF4x2
                                               : MatrixType::MXF8;
}

/// Returns the first operand of the `Op` that gives `value`, or null.
template <typename Op>
static Value undo(Value value) {
  Op op = value ? value.getDefiningOp<Op>() : nullptr;
  return op ? op->getOperand(0) : Value();
}

static std::optional<Number> matchNumber(Value value) {
  auto product = value.getDefiningOp<arith::MulFOp>();
  if (!product)
    return std::nullopt;
  Value code = undo<arith::ExtFOp>(product.getLhs());
  Value scale = undo<arith::ExtFOp>(product.getRhs());
  if (!code || !scale || !isa<Float8E8M0FNUType>(scale.getType()))
    return std::nullopt;
  Number number;
  if (isa<Float4E2M1FNType>(code.getType())) {
    code = undo<arith::TruncIOp>(undo<arith::BitcastOp>(code));
    if (auto shift = code ? code.getDefiningOp<arith::ShRUIOp>() : nullptr) {
      code = isConstantIntValue(shift.getRhs(), 4) ? shift.getLhs() : Value();
      number.isHighHalf = true;
    }
  }
  number.code = dyn_cast_if_present<BlockArgument>(code);
  number.scale =
      dyn_cast_if_present<BlockArgument>(undo<arith::BitcastOp>(scale));
  if (!number.code || !number.scale || !number.scale.getType().isInteger(8))
    return std::nullopt;
  return number;
}

static std::optional<std::array<Number, 2>> matchNumbers(Value term,
                                                         bool areHighHalves) {
  auto product = term.getDefiningOp<arith::MulFOp>();
  std::array<Number, 2> numbers;
  for (auto [side, number] : llvm::enumerate(numbers)) {
    std::optional<Number> found =
        product ? matchNumber(product->getOperand(side)) : std::nullopt;
    if (!found || found->isHighHalf != areHighHalves)
      return std::nullopt;
    number = *found;
  }
  return numbers;
}

/// Whether `index` is the same for each `block` values of dimension `dim`.
static bool repeats(AffineExpr index, unsigned dim, int64_t block) {
  if (!index.isFunctionOfDim(dim))
    return true;
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return false;
  if (index.getKind() == AffineExprKind::FloorDiv &&
      isa<AffineConstantExpr>(binary.getRHS()) &&
      binary.getRHS().isMultipleOf(block)) {
    AffineExpr zero = getAffineConstantExpr(0, index.getContext());
    AffineExpr k = getAffineDimExpr(dim, index.getContext());
    AffineExpr rest = binary.getLHS().replace(k, zero);
    AffineMap excess =
        AffineMap::inferFromExprList({ArrayRef(binary.getLHS() - rest - k)},
                                     index.getContext())
            .front();
    if (rest.isMultipleOf(block) && simplifyAffineMap(excess).getResult(0) == 0)
      return true;
  }
  return repeats(binary.getLHS(), dim, block) &&
         repeats(binary.getRHS(), dim, block);
}

/// Whether the views behind `input` give each `block` of k one element.
static bool isPerBlock(LinalgOp op, OpOperand &input, unsigned k,
                       int64_t block) {
  AffineMap map = op.getMatchingIndexingMap(&input);
  for (Value tensor = input.get();; tensor = undo<ReadOp>(tensor)) {
    if (llvm::all_of(map.getResults(), [&](AffineExpr index) {
          return repeats(index, k, block);
        }))
      return true;
    auto view = tensor.getDefiningOp<ReadOp>();
    if (!view)
      return false;
    map = view.getMap().compose(map);
  }
}

bool autosched::matchScaledFactors(LinalgOp op, Value term, Product &product) {
  auto pair = term.getDefiningOp<arith::AddFOp>();
  auto numbers = matchNumbers(pair ? pair.getLhs() : term, false);
  auto high = pair ? matchNumbers(pair.getRhs(), true) : numbers;
  if (!numbers || !high)
    return false;
  std::optional<MatrixType> type =
      getScaledType((*numbers)[0].code.getType(), (*numbers)[1].code.getType());
  if (!type || (type == MatrixType::MXF4x2) != bool(pair))
    return false;

  std::array<Factor, 2> factors;
  for (auto [number, next] : llvm::zip(*numbers, *high)) {
    if (number.code != next.code || number.scale != next.scale ||
        number.code.getOwner() != op.getBlock() ||
        number.scale.getOwner() != op.getBlock())
      return false;
    OpOperand *scales = op.getMatchingOpOperand(number.scale);
    AffineMap map =
        op.getMatchingIndexingMap(op.getMatchingOpOperand(number.code));
    bool isRight = map.isFunctionOfDim(product.lines[1]);
    if (isRight == map.isFunctionOfDim(product.lines[0]) ||
        !map.isFunctionOfDim(product.k) || factors[isRight].narrow ||
        op.getMatchingIndexingMap(scales).isFunctionOfDim(
            product.lines[!isRight]) ||
        !isPerBlock(op, *scales, product.k, getScaleBlock(*type)))
      return false;
    factors[isRight] = {.input = number.code.getArgNumber(),
                        .narrow = number.code,
                        .scales = number.scale.getArgNumber()};
  }
  product.factors = factors;
  return true;
}
