//===- Shapes.cpp - Reshapes and indexing maps over static shapes ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Shapes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace autosched;

int64_t autosched::countElements(Shape shape) {
  int64_t count = 1;
  for (int64_t extent : shape)
    count = llvm::checkedMul(count, extent).value_or(INT64_MAX);
  return count;
}

bool autosched::isPlainTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && !tensor.getEncoding();
}

bool autosched::isReshape(Operation *op) {
  return isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op) &&
         op->getNumOperands() == 1 &&
         isPlainTensor(op->getOperand(0).getType()) &&
         isPlainTensor(op->getResult(0).getType()) &&
         countElements(getShape(op->getResult(0))) > 0;
}

Value autosched::stripReshapes(Value value) {
  while (isReshape(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// Splits the dimensions of `shape` into the smallest groups whose bounds a
/// reshape to `other` keeps.
static SmallVector<ReassociationIndices> groupDimensions(Shape shape,
                                                         Shape other) {
  int64_t total = countElements(shape);
  if (total == 1)
    return {};
  DenseSet<int64_t> bounds;
  for (size_t rank = 1; rank < other.size(); ++rank)
    bounds.insert(countElements(other.take_front(rank)));

  SmallVector<ReassociationIndices> groups(1);
  int64_t product = 1;
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    groups.back().push_back(dim);
    product *= extent;
    if (extent > 1 && product < total && bounds.contains(product))
      groups.emplace_back();
  }
  return groups;
}

static Shape getExtents(Shape shape, const ReassociationIndices &group) {
  return shape.slice(group.front(), group.size());
}

Value autosched::reshapeTo(OpBuilder &builder, Location loc, Value tensor,
                           Shape shape) {
  if (getShape(tensor) != shape)
    tensor = stripReshapes(tensor);
  Shape source = getShape(tensor);
  if (source == shape)
    return tensor;
  auto type = cast<RankedTensorType>(tensor.getType()).clone(shape);
  SmallVector<ReassociationIndices> groups = groupDimensions(source, shape);
  if (groups.size() < source.size())
    tensor = tensor::CollapseShapeOp::create(builder, loc, tensor, groups);
  if (groups.size() < shape.size())
    tensor = tensor::ExpandShapeOp::create(builder, loc, type, tensor,
                                           groupDimensions(shape, source));
  return tensor;
}

AffineMap autosched::getReshapeMap(Shape from, Shape to, MLIRContext *context) {
  AffineExpr zero = getAffineConstantExpr(0, context);
  SmallVector<AffineExpr> results(to.size(), zero);
  for (auto [source, target] :
       llvm::zip_equal(groupDimensions(from, to), groupDimensions(to, from))) {
    AffineExpr linear = zero;
    for (int64_t dim : source)
      linear = linear * from[dim] + getAffineDimExpr(dim, context);
    for (auto [dim, stride] :
         llvm::zip_equal(target, computeStrides(getExtents(to, target))))
      results[dim] = linear.floorDiv(stride) % to[dim];
  }
  return simplifyMap(AffineMap::get(from.size(), 0, results, context), from);
}

namespace {
struct Interval {
  int64_t min, max;
};
} // namespace

static std::optional<Interval> getInterval(AffineExpr expr, Shape loops) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Interval{constant.getValue(), constant.getValue()};
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return Interval{0, loops[dim.getPosition()] - 1};
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return std::nullopt;
  std::optional<Interval> lhs = getInterval(binary.getLHS(), loops);
  std::optional<Interval> rhs = getInterval(binary.getRHS(), loops);
  if (!lhs || !rhs)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Add)
    return Interval{lhs->min + rhs->min, lhs->max + rhs->max};
  if (rhs->min != rhs->max)
    return std::nullopt;
  int64_t factor = rhs->min;
  if (expr.getKind() == AffineExprKind::Mul)
    return Interval{std::min(lhs->min * factor, lhs->max * factor),
                    std::max(lhs->min * factor, lhs->max * factor)};
  if (factor <= 0 || expr.getKind() == AffineExprKind::CeilDiv)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return Interval{0, factor - 1};
  return Interval{llvm::divideFloorSigned(lhs->min, factor),
                  llvm::divideFloorSigned(lhs->max, factor)};
}

static void collectTerms(AffineExpr expr, SmallVectorImpl<AffineExpr> &terms) {
  if (expr.getKind() != AffineExprKind::Add)
    return terms.push_back(expr);
  collectTerms(cast<AffineBinaryOpExpr>(expr).getLHS(), terms);
  collectTerms(cast<AffineBinaryOpExpr>(expr).getRHS(), terms);
}

/// Removes each `mod` and `floordiv` whose outcome the loops' extents decide.
static AffineExpr applyExtents(AffineExpr expr, Shape loops) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return loops[dim.getPosition()] == 1
               ? getAffineConstantExpr(0, expr.getContext())
               : expr;
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return expr;
  AffineExpr lhs = applyExtents(binary.getLHS(), loops);
  AffineExpr rhs = applyExtents(binary.getRHS(), loops);
  AffineExprKind kind = expr.getKind();
  auto constant = dyn_cast<AffineConstantExpr>(rhs);
  if ((kind != AffineExprKind::Mod && kind != AffineExprKind::FloorDiv) ||
      !constant || constant.getValue() <= 0)
    return getAffineBinaryOpExpr(kind, lhs, rhs);

  int64_t divisor = constant.getValue();
  AffineExpr quotient = getAffineConstantExpr(0, expr.getContext());
  AffineExpr rest = quotient;
  SmallVector<AffineExpr> terms;
  collectTerms(simplifyAffineExpr(lhs, loops.size(), /*numSymbols=*/0), terms);
  for (AffineExpr term : terms) {
    if (term.isMultipleOf(divisor))
      quotient = quotient + term.floorDiv(divisor);
    else
      rest = rest + term;
  }
  std::optional<Interval> range = getInterval(rest, loops);
  if (range && range->min >= 0 && range->max < divisor)
    return kind == AffineExprKind::Mod ? rest : quotient;
  return getAffineBinaryOpExpr(kind, lhs, rhs);
}

AffineMap autosched::simplifyMap(AffineMap map, Shape loops) {
  auto results = llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
    expr = applyExtents(expr, loops);
    // Flattening joins a quotient and its remainder, but obscures what it does
    // not remove.
    AffineExpr flat = simplifyAffineExpr(expr, loops.size(), /*numSymbols=*/0);
    return isa<AffineBinaryOpExpr>(flat) ? expr : flat;
  });
  return AffineMap::get(loops.size(), 0, results, map.getContext());
}

bool autosched::selectsLoops(AffineMap map) {
  return llvm::all_of(map.getResults(),
                      llvm::IsaPred<AffineDimExpr, AffineConstantExpr>);
}

AffineMap autosched::invertRead(AffineMap map, Shape loops, Shape operand) {
  if (countElements(loops) != countElements(operand))
    return {};
  MLIRContext *context = map.getContext();
  SmallVector<AffineExpr> results(loops.size(),
                                  getAffineConstantExpr(0, context));
  for (auto [position, expr] :
       llvm::enumerate(simplifyMap(map, loops).getResults())) {
    if (operand[position] == 1)
      continue;
    auto dim = dyn_cast<AffineDimExpr>(expr);
    if (!dim || loops[dim.getPosition()] != operand[position] ||
        isa<AffineDimExpr>(results[dim.getPosition()]))
      return {};
    results[dim.getPosition()] = getAffineDimExpr(position, context);
  }
  return AffineMap::get(operand.size(), 0, results, context);
}

bool autosched::readsInOrder(AffineMap map, Shape loops, Shape operand) {
  AffineMap inverse = invertRead(map, loops, operand);
  return inverse && inverse == getReshapeMap(operand, loops, map.getContext());
}
