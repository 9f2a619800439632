//===- Index.cpp - Integer expressions with known ranges ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Index.h"

#include "autosched/Dialect/IR/Sizes.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using llvm::divideFloorSigned;

int64_t Index::getDivisor() const {
  int64_t divisor = std::abs(constant);
  for (Term term : terms)
    divisor = std::gcd(divisor, term.factor);
  return divisor;
}

Index Index::operator+(const Index &other) const {
  Index sum(constant + other.constant);
  const Term *next = other.terms.begin();
  for (Term term : terms) {
    for (; next != other.terms.end() && next->atom < term.atom; ++next)
      sum.terms.push_back(*next);
    if (next != other.terms.end() && next->atom == term.atom)
      term.factor += next++->factor;
    if (term.factor != 0)
      sum.terms.push_back(term);
  }
  sum.terms.append(next, other.terms.end());
  return sum;
}

Index Index::operator*(int64_t factor) const {
  Index product(constant * factor);
  if (factor != 0)
    for (Term term : terms)
      product.terms.push_back({term.atom, term.factor * factor});
  return product;
}

/// Returns `quotient` and `rest` such that `index` is `divisor * quotient +
/// rest`, and no term of `rest` is a multiple of `divisor`.
static std::pair<Index, Index> takeMultiples(const Index &index,
                                             int64_t divisor) {
  Index quotient(divideFloorSigned(index.constant, divisor));
  Index rest(index.constant - quotient.constant * divisor);
  for (Index::Term term : index.terms) {
    if (term.factor % divisor == 0)
      quotient.terms.push_back({term.atom, term.factor / divisor});
    else
      rest.terms.push_back(term);
  }
  return {quotient, rest};
}

/// Returns the multiple of `divisor`, 0 or below, whose subtraction keeps a
/// dividend in `range` from being negative, so that its division is unsigned.
/// The range of a difference of sizes is too wide for that in 32 bits.
static int64_t getShift(Interval range, int64_t divisor) {
  bool isFarBelow = range.low <= -kMaxDynamicElements / 2;
  return isFarBelow
             ? 0
             : std::min<int64_t>(divideFloorSigned(range.low, divisor), 0);
}

Index IndexAlgebra::intern(Atom atom) {
  std::tuple key{atom.kind, atom.other, atom.operand};
  if (auto known = atomIds.find(key); known != atomIds.end())
    return Index::fromAtom(known->second);
  for (const Index *operand : {&atom.operand, &atom.other})
    for (Index::Term term : operand->terms)
      atom.isDynamic |= atoms[term.atom].isDynamic;
  atom.isSize = isSize(atom.operand) && isSize(atom.other);
  atom.limit = atom.isSize ? Index::fromAtom(atoms.size()) : findLimit(atom);
  atomIds[key] = atoms.size();
  atoms.push_back(std::move(atom));
  return Index::fromAtom(atoms.size() - 1);
}

Index IndexAlgebra::createVariable(const Index &size) {
  if (size == 1)
    return 0;
  atoms.push_back({.kind = Atom::Kind::Variable,
                   .range = {0, getRange(size).high - 1},
                   .isDynamic = !size.isConstant(),
                   .limit = getLimit(size) - 1});
  return Index::fromAtom(atoms.size() - 1);
}

Interval IndexAlgebra::getRange(const Index &index) const {
  Interval range{index.constant, index.constant};
  for (auto [atom, factor] : index.terms) {
    auto [low, high] = atoms[atom].range;
    range.low += factor * (factor > 0 ? low : high);
    range.high += factor * (factor > 0 ? high : low);
  }
  return range;
}

void IndexAlgebra::walk(const Index &index,
                        function_ref<void(AtomId)> visit) const {
  for (Index::Term term : index.terms) {
    visit(term.atom);
    walk(atoms[term.atom].operand, visit);
    walk(atoms[term.atom].other, visit);
  }
}

std::optional<IndexAlgebra::Digits>
IndexAlgebra::splitDigits(const Index &index, int64_t multiple) const {
  // The terms of the high digit have the largest factors.
  SmallVector<int64_t> factors = llvm::map_to_vector(
      index.terms, [](Index::Term term) { return std::abs(term.factor); });
  llvm::sort(factors, std::greater<>());
  int64_t scale = multiple;
  for (int64_t factor : factors) {
    scale = std::gcd(scale, factor);
    if (scale == 1)
      break;
    auto [high, low] = takeMultiples(index, scale);
    Interval range = getRange(low);
    int64_t carry = divideFloorSigned(range.low, scale);
    if (carry == divideFloorSigned(range.high, scale))
      return Digits{scale, high + carry, low - carry * scale};
  }
  return std::nullopt;
}

Index IndexAlgebra::floorDiv(const Index &index, const Index &by) {
  if (!by.isConstant())
    return divideBySize(Atom::Kind::FloorDiv, index, by);
  int64_t divisor = by.constant;
  auto [quotient, rest] = takeMultiples(index, divisor);
  Interval range = getRange(rest);
  int64_t low = divideFloorSigned(range.low, divisor);
  int64_t high = divideFloorSigned(range.high, divisor);
  if (low == high)
    return quotient + low;
  if (std::optional<Digits> digits = splitDigits(rest, divisor))
    return quotient + floorDiv(digits->high, divisor / digits->scale);

  // Dividing twice is dividing once, by the product.
  for (auto [id, factor] : rest.terms) {
    Atom inner = atoms[id];
    if (factor != 1 || inner.kind != Atom::Kind::FloorDiv ||
        !inner.other.isConstant())
      continue;
    // What has no small bound would not stay within 32 bits.
    Index others = rest - Index::fromAtom(id);
    if (inner.isDynamic ? others.isConstant() : getLimit(others).isConstant())
      return quotient + floorDiv(others * inner.other.constant + inner.operand,
                                 inner.other.constant * divisor);
  }
  int64_t shift = getShift(range, divisor);
  return quotient + shift +
         intern({Atom::Kind::FloorDiv,
                 rest - shift * divisor,
                 divisor,
                 {low - shift, high - shift}});
}

Index IndexAlgebra::mod(const Index &index, const Index &by) {
  if (!by.isConstant())
    return divideBySize(Atom::Kind::Mod, index, by);
  int64_t divisor = by.constant;
  Index rest = takeMultiples(index, divisor).second;
  Interval range = getRange(rest);
  int64_t period = divideFloorSigned(range.low, divisor);
  if (period == divideFloorSigned(range.high, divisor))
    return rest - period * divisor;
  if (std::optional<Digits> digits = splitDigits(rest, divisor))
    return mod(digits->high, divisor / digits->scale) * digits->scale +
           digits->low;
  int64_t shift = getShift(range, divisor);
  return intern(
      {Atom::Kind::Mod, rest - shift * divisor, divisor, {0, divisor - 1}});
}

Index IndexAlgebra::min(const Index &index, const Index &bound) {
  Interval range = getRange(index), limit = getRange(bound);
  if (range.high <= limit.low || isAtMost(index, bound))
    return index;
  if (range.low >= limit.high)
    return bound;
  // A loop that runs has a last iteration.
  for (Index::Term term : index.terms)
    if (atoms[term.atom].kind == Atom::Kind::Variable &&
        !atoms[term.atom].isSize && atoms[term.atom].limit == getLimit(bound) &&
        isSize(bound))
      limit.low = std::max<int64_t>(limit.low, 0);
  return intern(
      {Atom::Kind::Min,
       index,
       bound,
       {std::min(range.low, limit.low), std::min(range.high, limit.high)}});
}

std::optional<int64_t> IndexAlgebra::getDisjointBits(const Index &index) const {
  int64_t all = index.constant;
  for (auto [atom, factor] : index.terms) {
    auto [low, high] = atoms[atom].range;
    auto bits = int64_t(llvm::NextPowerOf2(high) - 1) * factor;
    if (low < 0 || !llvm::isPowerOf2_64(factor) || (all & bits))
      return std::nullopt;
    all |= bits;
  }
  return all;
}

Index IndexAlgebra::exclusiveOr(ArrayRef<Index> operands) {
  // With the constants gathered, many indices share their variable part.
  int64_t constant = 0, bits = 0;
  Indices variables;
  for (Index operand : operands) {
    if (getDisjointBits(operand)) {
      constant ^= operand.constant;
      operand = operand.withoutConstant();
    }
    if (operand != 0)
      variables.push_back(operand);
  }
  Index result;
  auto combine = [&](const Index &operand) {
    int64_t more = getDisjointBits(operand).value_or(
        llvm::NextPowerOf2(getRange(operand).high) - 1);
    bool overlaps = bits & more;
    bits |= more;
    result = overlaps ? intern({Atom::Kind::Xor, result, operand, {0, bits}})
                      : result + operand;
  };
  llvm::for_each(variables, combine);
  int64_t apart = constant & ~bits;
  combine(constant - apart);
  return result + apart;
}

Index IndexAlgebra::wrapInto(const Index &index, const Index &size) {
  Index positive = max(index, 0);
  if (getRange(positive).high < getRange(size).low ||
      isAtMost(positive, size - 1))
    return positive;
  if (!size.isConstant())
    return wrapIntoSize(positive, size);
  // Only the constant may stay outside: the result for an element must not
  // depend on which thread asks.
  constexpr int64_t kLongestVector = 16;
  int64_t scale = std::gcd(std::gcd(size.getDivisor(), kLongestVector),
                           positive.withoutConstant().getDivisor());
  auto [high, low] = takeMultiples(positive, scale);
  return min(high, std::max<int64_t>(size.constant / scale - 1, 0)) * scale +
         low;
}

Index IndexAlgebra::simplifySign(const Index &index) {
  Interval range = getRange(index);
  if (range.low >= 0 || range.high < 0)
    return range.low >= 0 ? 0 : -1;
  if (isAtMost(index * -1, 0))
    return 0;
  if (std::optional<Digits> digits = splitDigits(index, 0))
    return simplifySign(digits->high);
  if (std::optional<Index> undivided = undoDivision(index))
    return simplifySign(*undivided);
  auto [id, factor] = index.terms.front();
  Atom atom = atoms[id];
  if (index.terms.size() > 1 || atom.kind != Atom::Kind::FloorDiv ||
      !atom.other.isConstant())
    return index;
  int64_t bound = index.constant * atom.other.constant;
  return simplifySign(factor > 0 ? atom.operand + bound
                                 : Index(bound + atom.other.constant - 1) -
                                       atom.operand);
}

Index IndexAlgebra::recombine(Index index) {
  auto countOperations = [&](const Index &candidate) {
    unsigned count = 0;
    walk(candidate,
         [&](AtomId id) { count += atoms[id].kind != Atom::Kind::Variable; });
    return count;
  };
  for (auto [id, factor] : llvm::reverse(index.terms)) {
    Factors factors = getFactors(id);
    AtomId *found = llvm::find_if(factors, [&](AtomId each) {
      return atoms[each].kind == Atom::Kind::Mod;
    });
    if (found == factors.end())
      continue;
    Atom atom = atoms[*found];
    factors.erase(found);
    Index remainder =
        atom.operand - multiply(floorDiv(atom.operand, atom.other), atom.other);
    Index candidate = index + (multiply(remainder, createProduct(factors)) -
                               Index::fromAtom(id)) *
                                  factor;
    // An offset that seems negative cannot leave its constant to the
    // instruction, and takes a register for each.
    bool keepsSign = getRange(candidate.withoutConstant()).low >= 0 ||
                     getRange(index.withoutConstant()).low < 0;
    if (keepsSign && countOperations(candidate) < countOperations(index))
      return recombine(candidate);
  }
  return index;
}

Index IndexAlgebra::apply(AffineExpr expr, ArrayRef<Index> dims,
                          ArrayRef<Index> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Index lhs = apply(binary.getLHS(), dims, symbols);
  Index rhs = apply(binary.getRHS(), dims, symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add: {
    // A later division by a size would hide those that cancel here.
    Index sum = lhs + rhs;
    bool hasProduct = llvm::any_of(sum.terms, [&](Index::Term term) {
      return atoms[term.atom].kind == Atom::Kind::Product;
    });
    return hasProduct ? recombine(sum) : sum;
  }
  case AffineExprKind::Mul:
    return multiply(lhs, rhs);
  case AffineExprKind::Mod:
    return mod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return floorDiv(lhs, rhs);
  case AffineExprKind::CeilDiv:
    return floorDiv(lhs + rhs - 1, rhs);
  default:
    llvm_unreachable("not a binary expression");
  }
}

Indices IndexAlgebra::apply(AffineMap map, ArrayRef<Index> dims,
                            ArrayRef<Index> symbols) {
  return llvm::map_to_vector<4>(map.getResults(), [&](AffineExpr expr) {
    return apply(expr, dims, symbols);
  });
}

Index IndexAlgebra::linearize(ArrayRef<Index> indices, ArrayRef<Index> shape) {
  Index offset;
  for (auto [index, size] : llvm::zip_equal(indices, shape)) {
    // A product with a size would hide the divisions that cancel.
    if (!size.isConstant())
      offset = recombine(offset);
    offset = multiply(offset, size) + index;
  }
  return recombine(offset);
}

Indices IndexAlgebra::delinearize(const Index &offset, ArrayRef<Index> shape) {
  Indices indices(shape.size());
  Index rest = offset;
  for (auto [index, size] : llvm::reverse(llvm::zip_equal(indices, shape))) {
    index = mod(rest, size);
    rest = floorDiv(rest, size);
  }
  return indices;
}
