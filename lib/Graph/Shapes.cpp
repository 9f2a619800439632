//===- Shapes.cpp - Reshapes and indexing maps over any sizes -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Shapes.h"
#include "autosched/Dialect/IR/SizeOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

bool autosched::isSmaller(Size size, Size other) {
  return size.getTuned() < other.getTuned() ||
         (size != other && other != 0 && other.divide(size));
}

bool autosched::isPlainTensor(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  if (!tensor || tensor.getEncoding())
    return false;
  return tensor.hasStaticShape() ||
         (getTunedSymbols(value) &&
          (value.use_empty() || !isa<BindOp>(*value.user_begin())));
}

std::optional<Size> autosched::matchSize(OpFoldResult index) {
  if (std::optional<int64_t> number = getConstantIntValue(index))
    return *number;
  auto value = cast<Value>(index);
  auto stated = value.getDefiningOp<SizeOp>();
  AffineExpr size = stated
                        ? stated.getValue().getResult(0)
                        : getSize(value, value.getParentBlock()->getParentOp());
  if (!size)
    return std::nullopt;
  return Size(size, getTunedSymbols(value));
}

std::optional<Shape> autosched::matchSizes(ArrayRef<OpFoldResult> indices) {
  Shape sizes;
  for (OpFoldResult index : indices) {
    std::optional<Size> size = matchSize(index);
    if (!size)
      return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

bool autosched::isDynamicSize(Value value) {
  return value.getType().isIndex() && !matchSize(value).value_or(0).isStatic();
}

OpFoldResult autosched::createIndex(OpBuilder &builder, Location loc,
                                    Size size) {
  if (size.isStatic())
    return builder.getIndexAttr(size.getTuned());
  return SizeOp::create(builder, loc, size.getMap()).getResult();
}

SmallVector<OpFoldResult> autosched::createIndices(OpBuilder &builder,
                                                   Location loc,
                                                   ArrayRef<Size> sizes) {
  return llvm::map_to_vector(
      sizes, [&](Size size) { return createIndex(builder, loc, size); });
}

RankedTensorType autosched::getTensorType(ArrayRef<Size> shape, Type element) {
  auto extents = llvm::map_to_vector(shape, [](Size size) {
    return size.isStatic() ? size.getTuned() : ShapedType::kDynamic;
  });
  return RankedTensorType::get(extents, element);
}

bool autosched::isReshape(Operation *op) {
  if (!isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op) ||
      !isPlainTensor(op->getOperand(0)) || !isPlainTensor(op->getResult(0)) ||
      !llvm::all_of(op->getOperands().drop_front(), isDynamicSize))
    return false;
  Size elements = countElements(op->getResult(0));
  return elements != 0 && elements == countElements(op->getOperand(0));
}

Value autosched::stripReshapes(Value value) {
  while (isReshape(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// Splits the dimensions of `shape` into the smallest groups whose bounds a
/// reshape to `other` keeps.
static SmallVector<ReassociationIndices> groupDimensions(ArrayRef<Size> shape,
                                                         ArrayRef<Size> other) {
  Size total = countElements(shape);
  if (total == 1)
    return {};
  Shape bounds = {1};
  for (Size extent : other)
    bounds.push_back(bounds.back() * extent);

  SmallVector<ReassociationIndices> groups(1);
  Size product = 1;
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    groups.back().push_back(dim);
    product = product * extent;
    if (extent != 1 && product != total && llvm::is_contained(bounds, product))
      groups.emplace_back();
  }
  return groups;
}

Value autosched::reshapeTo(OpBuilder &builder, Location loc, Value tensor,
                           ArrayRef<Size> shape) {
  if (!llvm::equal(getSizes(tensor), shape))
    tensor = stripReshapes(tensor);
  Shape source = getSizes(tensor);
  if (llvm::equal(source, shape))
    return tensor;
  SmallVector<ReassociationIndices> groups = groupDimensions(source, shape);
  if (groups.size() < source.size())
    tensor = tensor::CollapseShapeOp::create(builder, loc, tensor, groups);
  if (groups.size() < shape.size())
    tensor = tensor::ExpandShapeOp::create(
        builder, loc, getTensorType(shape, getElementTypeOrSelf(tensor)),
        tensor, groupDimensions(shape, source),
        createIndices(builder, loc, shape));
  return tensor;
}

/// Returns the row-major index over the dimensions `group` of `shape`, or null
/// if one has a dynamic stride.
static AffineExpr joinIndices(ArrayRef<Size> shape, ArrayRef<int64_t> group,
                              MLIRContext *context) {
  AffineExpr linear = getAffineConstantExpr(0, context);
  bool isFirst = true;
  for (int64_t dim : group) {
    if (!shape[dim].isStatic() && !isFirst)
      return {};
    linear = linear * (shape[dim].isStatic() ? shape[dim].getTuned() : 0) +
             getAffineDimExpr(dim, context);
    isFirst &= shape[dim] == 1;
  }
  return linear;
}

SmallVector<AffineExpr> autosched::getReshapeIndices(ArrayRef<Size> from,
                                                     ArrayRef<Size> to,
                                                     MLIRContext *context) {
  SmallVector<AffineExpr> indices(to.size(), getAffineConstantExpr(0, context));
  for (auto [source, target] :
       llvm::zip_equal(groupDimensions(from, to), groupDimensions(to, from))) {
    AffineExpr linear = joinIndices(from, source, context);
    ArrayRef<Size> extents = to.slice(target.front(), target.size());
    for (auto [place, extent] : llvm::enumerate(extents)) {
      if (extent == 1)
        continue;
      Size stride = countElements(extents.drop_front(place + 1));
      AffineExpr &index = indices[target[place]];
      if (!linear || !stride.isStatic() ||
          (!extent.isStatic() &&
           countElements(extents.take_front(place)) != 1)) {
        index = nullptr;
        continue;
      }
      index = linear.floorDiv(stride.getTuned());
      if (extent.isStatic())
        index = index % extent.getTuned();
      index =
          simplifyMap(AffineMap::get(from.size(), 0, index), from).getResult(0);
    }
  }
  return indices;
}

AffineMap autosched::getReshapeMap(ArrayRef<Size> from, ArrayRef<Size> to,
                                   MLIRContext *context) {
  SmallVector<AffineExpr> indices = getReshapeIndices(from, to, context);
  return llvm::is_contained(indices, AffineExpr())
             ? AffineMap()
             : AffineMap::get(from.size(), 0, indices, context);
}

std::optional<IndexRange> autosched::findRange(AffineExpr index,
                                               ArrayRef<Size> loops) {
  if (auto constant = dyn_cast<AffineConstantExpr>(index))
    return IndexRange{constant.getValue(), constant.getValue()};
  if (auto dim = dyn_cast<AffineDimExpr>(index))
    return IndexRange{0, loops[dim.getPosition()] - 1};
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return std::nullopt;
  std::optional<IndexRange> lhs = findRange(binary.getLHS(), loops);
  std::optional<IndexRange> rhs = findRange(binary.getRHS(), loops);
  if (!lhs || !rhs)
    return std::nullopt;
  if (index.getKind() == AffineExprKind::Add)
    return IndexRange{lhs->min + rhs->min, lhs->max + rhs->max};
  if (rhs->min != rhs->max || !rhs->min.isStatic())
    return std::nullopt;
  int64_t factor = rhs->min.getTuned();
  if (index.getKind() == AffineExprKind::Mul)
    return factor < 0 ? IndexRange{lhs->max * factor, lhs->min * factor}
                      : IndexRange{lhs->min * factor, lhs->max * factor};
  if (factor <= 0 || index.getKind() == AffineExprKind::CeilDiv)
    return std::nullopt;
  if (index.getKind() == AffineExprKind::Mod)
    return IndexRange{0, factor - 1};
  return IndexRange{lhs->min.floorDiv(factor), lhs->max.floorDiv(factor)};
}

static void collectTerms(AffineExpr expr, SmallVectorImpl<AffineExpr> &terms) {
  if (expr.getKind() != AffineExprKind::Add)
    return terms.push_back(expr);
  collectTerms(cast<AffineBinaryOpExpr>(expr).getLHS(), terms);
  collectTerms(cast<AffineBinaryOpExpr>(expr).getRHS(), terms);
}

/// Removes each `mod` and `floordiv` whose outcome the loops' extents decide.
static AffineExpr applyExtents(AffineExpr expr, ArrayRef<Size> loops) {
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
  std::optional<IndexRange> range = findRange(rest, loops);
  if (range && range->min.isNeverNegative() &&
      (divisor - 1 - range->max).isNeverNegative())
    return kind == AffineExprKind::Mod ? rest : quotient;
  return getAffineBinaryOpExpr(kind, lhs, rhs);
}

AffineMap autosched::simplifyMap(AffineMap map, ArrayRef<Size> loops) {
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

AffineMap autosched::invertRead(AffineMap map, ArrayRef<Size> loops,
                                ArrayRef<Size> operand) {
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

bool autosched::readsInOrder(AffineMap map, ArrayRef<Size> loops,
                             ArrayRef<Size> operand) {
  AffineMap inverse = invertRead(map, loops, operand);
  return inverse && inverse == getReshapeMap(operand, loops, map.getContext());
}
