//===- SizeAlgebra.cpp - Arithmetic on static and dynamic sizes -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/SizeAlgebra.h"

#include "autosched/Dialect/IR/SizeOps.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace autosched;

namespace {

/// An order that is the same in every run.
struct Precedes {
  bool operator()(AffineExpr first, AffineExpr second) const {
    if (first.getKind() != second.getKind())
      return first.getKind() > second.getKind();
    if (auto symbol = dyn_cast<AffineSymbolExpr>(first))
      return symbol.getPosition() <
             cast<AffineSymbolExpr>(second).getPosition();
    if (auto constant = dyn_cast<AffineConstantExpr>(first))
      return constant.getValue() < cast<AffineConstantExpr>(second).getValue();
    auto left = cast<AffineBinaryOpExpr>(first),
         right = cast<AffineBinaryOpExpr>(second);
    return left.getLHS() == right.getLHS()
               ? (*this)(left.getRHS(), right.getRHS())
               : (*this)(left.getLHS(), right.getLHS());
  }
};

/// A constant plus multiples of terms, which are neither sums nor multiples.
struct Sum {
  void add(AffineExpr size, int64_t multiple = 1);
  void addTerm(AffineExpr term, int64_t multiple);
  void addQuotient(const Sum &dividend, int64_t divisor, int64_t multiple);
  /// Returns the sum divided by `divisor`, which divides all its multiples.
  AffineExpr build(int64_t divisor = 1) const;

  MLIRContext *context;
  int64_t constant = 0;
  std::map<AffineExpr, int64_t, Precedes> terms;
};

/// A number times factors, which are neither products nor multiples.
struct Factors {
  explicit Factors(AffineExpr size) : context(size.getContext()) {
    multiplyBy(size);
    llvm::sort(factors, Precedes());
  }
  void multiplyBy(AffineExpr size);
  /// Takes out one `factor`, and returns whether there was one.
  bool remove(AffineExpr factor);
  AffineExpr build() const { return multiply(factors, context) * number; }

  MLIRContext *context;
  int64_t number = 1;
  Extents factors;
};

} // namespace

void Sum::addTerm(AffineExpr term, int64_t multiple) {
  if (auto number = dyn_cast<AffineConstantExpr>(term))
    constant += multiple * number.getValue();
  else if ((terms[term] += multiple) == 0)
    terms.erase(term);
}

void Sum::addQuotient(const Sum &dividend, int64_t divisor, int64_t multiple) {
  constant += multiple * llvm::divideFloorSigned(dividend.constant, divisor);
  Sum rest{context, llvm::mod(dividend.constant, divisor)};
  int64_t common = divisor;
  for (auto [term, times] : dividend.terms) {
    if (times % divisor == 0)
      addTerm(term, multiple * (times / divisor));
    else
      rest.addTerm(term, times);
    common = std::gcd(common, times);
  }
  if (rest.terms.empty())
    return;
  divisor /= common;
  // (x floordiv a + y) floordiv b is (x + y * a) floordiv (a * b).
  for (auto [term, times] : rest.terms) {
    if (times != common || term.getKind() != AffineExprKind::FloorDiv)
      continue;
    auto inner = cast<AffineBinaryOpExpr>(term);
    auto first = dyn_cast<AffineConstantExpr>(inner.getRHS());
    if (!first || first.getValue() <= 0 ||
        !llvm::checkedMul(first.getValue(), divisor))
      continue;
    Sum merged{context};
    merged.add(inner.getLHS());
    merged.add(rest.build(common), first.getValue());
    merged.addTerm(term, -first.getValue());
    return addQuotient(merged, first.getValue() * divisor, multiple);
  }
  addTerm(rest.build(common).floorDiv(divisor), multiple);
}

void Sum::add(AffineExpr size, int64_t multiple) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(size);
  if (!binary)
    return addTerm(size, multiple);
  AffineExprKind kind = size.getKind();
  if (kind == AffineExprKind::Add) {
    add(binary.getLHS(), multiple);
    return add(binary.getRHS(), multiple);
  }
  AffineExpr rhs = simplifySize(binary.getRHS());
  auto number = dyn_cast<AffineConstantExpr>(rhs);
  if (kind == AffineExprKind::Mul) {
    if (number)
      return add(binary.getLHS(), multiple * number.getValue());
    Factors product(size);
    if (product.factors.size() == 1)
      return add(product.factors.front(), multiple * product.number);
    return addTerm(multiply(product.factors, context),
                   multiple * product.number);
  }
  Sum dividend{context};
  dividend.add(binary.getLHS());
  if (!number || number.getValue() <= 0)
    return addTerm(getAffineBinaryOpExpr(kind, dividend.build(), rhs),
                   multiple);
  int64_t divisor = number.getValue();
  if (kind == AffineExprKind::CeilDiv)
    dividend.constant += divisor - 1;
  if (kind != AffineExprKind::Mod)
    return addQuotient(dividend, divisor, multiple);
  add(binary.getLHS(), multiple);
  addQuotient(dividend, divisor, -multiple * divisor);
}

AffineExpr Sum::build(int64_t divisor) const {
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (auto [term, multiple] : terms)
    sum = sum + term * (multiple / divisor);
  return sum + constant / divisor;
}

void Factors::multiplyBy(AffineExpr size) {
  if (size.getKind() == AffineExprKind::Mul) {
    multiplyBy(cast<AffineBinaryOpExpr>(size).getLHS());
    return multiplyBy(cast<AffineBinaryOpExpr>(size).getRHS());
  }
  Sum sum{context};
  sum.add(size);
  int64_t common = sum.constant;
  for (int64_t multiple : llvm::make_second_range(sum.terms))
    common = std::gcd(common, multiple);
  number *= common;
  if (sum.terms.empty())
    return;
  AffineExpr factor = sum.build(common);
  if (factor.getKind() == AffineExprKind::Mul)
    multiplyBy(factor);
  else
    factors.push_back(factor);
}

bool Factors::remove(AffineExpr factor) {
  AffineExpr *found = llvm::find(factors, factor);
  if (found == factors.end())
    return false;
  factors.erase(found);
  return true;
}

AffineExpr autosched::simplifySize(AffineExpr size) {
  if (!isa<AffineBinaryOpExpr>(size))
    return size;
  Sum sum{size.getContext()};
  sum.add(size);
  return sum.build();
}

Size::Size(AffineExpr size, DenseI64ArrayAttr symbols)
    : expr(simplifySize(size)), symbols(symbols) {
  AffineExpr value = expr;
  if (isa<AffineConstantExpr>(expr))
    expr = nullptr;
  else if (symbols)
    value =
        expr.replaceSymbols(toExtents(symbols.asArrayRef(), size.getContext()));
  auto number = dyn_cast<AffineConstantExpr>(value);
  tuned = number ? number.getValue() : INT64_MAX;
}

AffineExpr Size::getExpr(MLIRContext *context) const {
  return expr ? expr : getAffineConstantExpr(tuned, context);
}

AffineMap Size::getMap() const {
  return AffineMap::get(0, symbols.size(), expr);
}

bool Size::isNeverNegative() const {
  return expr ? autosched::isNeverNegative(expr) : tuned >= 0;
}

template <typename Combine>
Size Size::apply(Size lhs, Size rhs, Combine combine) {
  const Size &dynamic = lhs.expr ? lhs : rhs;
  MLIRContext *context = dynamic.expr.getContext();
  return {combine(lhs.getExpr(context), rhs.getExpr(context)), dynamic.symbols};
}

Size autosched::operator+(Size lhs, Size rhs) {
  if (lhs.expr || rhs.expr)
    return Size::apply(lhs, rhs, std::plus());
  return llvm::checkedAdd(lhs.tuned, rhs.tuned).value_or(INT64_MAX);
}

Size autosched::operator*(Size lhs, Size rhs) {
  if (lhs.expr || rhs.expr)
    return Size::apply(lhs, rhs, std::multiplies());
  return llvm::checkedMul(lhs.tuned, rhs.tuned).value_or(INT64_MAX);
}

Size Size::floorDiv(int64_t divisor) const {
  return expr ? Size(expr.floorDiv(divisor), symbols)
              : Size(llvm::divideFloorSigned(tuned, divisor));
}

std::optional<Size> Size::divide(Size divisor) const {
  if (divisor == 0)
    return std::nullopt;
  if (*this == 0)
    return 0;
  if (!expr)
    return divisor.expr || tuned % divisor.tuned != 0
               ? std::nullopt
               : std::optional<Size>(tuned / divisor.tuned);
  Factors above(expr), below(divisor.getExpr(expr.getContext()));
  if (below.number == 0 || above.number % below.number != 0 ||
      !llvm::all_of(below.factors,
                    [&](AffineExpr factor) { return above.remove(factor); }))
    return std::nullopt;
  above.number /= below.number;
  return Size(above.build(), symbols);
}

Size autosched::gcd(Size lhs, Size rhs) {
  if (lhs == 0 || rhs == 0)
    return lhs + rhs;
  if (!lhs.expr && !rhs.expr)
    return std::gcd(lhs.tuned, rhs.tuned);
  return Size::apply(lhs, rhs, [](AffineExpr first, AffineExpr second) {
    Factors common(first), other(second);
    common.number = std::gcd(common.number, other.number);
    llvm::erase_if(common.factors,
                   [&](AffineExpr factor) { return !other.remove(factor); });
    return common.build();
  });
}

Size autosched::countElements(ArrayRef<Size> shape) {
  return llvm::product_of(shape, Size(1));
}

static func::FuncOp getFunction(Value value) {
  return value.getParentRegion()->getParentOfType<func::FuncOp>();
}

DenseI64ArrayAttr autosched::getTunedSymbols(Value value) {
  func::FuncOp function = getFunction(value);
  if (!function)
    return nullptr;
  return function->getAttrOfType<DenseI64ArrayAttr>(
      function->hasAttr(kTaskAttrName) ? kSizesAttrName : kSymbolsAttrName);
}

Shape autosched::getSizes(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type)
    return {};
  if (type.hasStaticShape())
    return Shape(type.getShape());
  // Ops in place can make too long a chain for recursion.
  while (auto op = value.getDefiningOp<DestinationStyleOpInterface>())
    value = op.getTiedOpOperand(cast<OpResult>(value))->get();
  DenseI64ArrayAttr symbols = getTunedSymbols(value);
  return llvm::map_to_vector<4>(getExtents(value), [&](AffineExpr extent) {
    return Size(extent, symbols);
  });
}

Shape autosched::getLoopSizes(linalg::LinalgOp op) {
  // The results have the last word.
  Shape loops(op.getNumLoops());
  for (auto [operand, map] :
       llvm::zip_equal(op->getOperands(), op.getIndexingMapsArray()))
    for (auto [index, size] : llvm::zip(map.getResults(), getSizes(operand)))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        loops[loop.getPosition()] = size;
  return loops;
}
