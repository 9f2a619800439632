//===- IndexSizes.cpp - Indices that depend on dynamic sizes --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A product of sums is multiplied out, so an index is a polynomial in its
// atoms. Dividing it by a size then takes the terms that the size divides, and
// the limits of the others often show that nothing is left to divide or to
// check.
//
//===----------------------------------------------------------------------===//

#include "Index.h"

#include "autosched/Dialect/IR/Sizes.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace autosched;

Index IndexAlgebra::createSize(Interval range) {
  Index size = Index::fromAtom(atoms.size());
  atoms.push_back({.kind = Atom::Kind::Variable,
                   .range = range,
                   .isDynamic = true,
                   .isSize = true,
                   .limit = size});
  return size;
}

bool IndexAlgebra::isSize(const Index &index) const {
  return llvm::all_of(
      index.terms, [&](Index::Term term) { return atoms[term.atom].isSize; });
}

Index IndexAlgebra::getLimit(const Index &index) const {
  Index limit = index.constant;
  for (auto [id, factor] : index.terms) {
    const Atom &atom = atoms[id];
    limit = limit +
            (factor > 0 || atom.isSize ? atom.limit : Index(atom.range.low)) *
                factor;
  }
  return limit;
}

bool IndexAlgebra::isAtMost(const Index &index, const Index &bound) const {
  return isSize(bound) && getRange(getLimit(index) - bound).high <= 0;
}

Index IndexAlgebra::findLimit(const Atom &atom) {
  if (!atom.isDynamic)
    return atom.range.high;
  Index first = getLimit(atom.operand), second = getLimit(atom.other);
  Index limit = atom.range.high;
  if (atom.kind == Atom::Kind::Mod) {
    limit = second - 1;
  } else if (atom.kind == Atom::Kind::Min) {
    limit = isSize(atom.other) ? second : first;
  } else if (atom.kind == Atom::Kind::Product && atom.range.low >= 0) {
    limit = multiply(first, second);
  } else if (atom.kind == Atom::Kind::FloorDiv && atom.other.isConstant()) {
    limit = floorDiv(first, atom.other);
  } else if (atom.kind == Atom::Kind::FloorDiv && isSize(atom.other)) {
    if (auto [quotient, rest] = divideTerms(first + 1, atom.other); rest == 0)
      limit = quotient - 1;
  }
  return limit.isConstant() ? std::min(limit.constant, atom.range.high) : limit;
}

IndexAlgebra::Factors IndexAlgebra::getFactors(AtomId id) const {
  if (atoms[id].kind != Atom::Kind::Product)
    return {id};
  Factors factors = getFactors(atoms[id].operand.terms.front().atom);
  factors.push_back(atoms[id].other.terms.front().atom);
  return factors;
}

/// The host refuses tensors whose indices would have larger products.
static Interval multiplyRanges(Interval first, Interval second) {
  auto times = [](int64_t lhs, int64_t rhs) {
    return std::min(llvm::checkedMul(lhs, rhs).value_or(INT64_MAX),
                    kMaxDynamicElements);
  };
  int64_t most = times(std::max(-first.low, first.high),
                       std::max(-second.low, second.high));
  bool isSigned = first.low < 0 || second.low < 0;
  return {isSigned ? -most : times(first.low, second.low), most};
}

Index IndexAlgebra::createProduct(Factors factors) {
  if (factors.empty())
    return 1;
  // One order makes equal products one atom. Those of sizes are computed once.
  llvm::sort(factors, [&](AtomId first, AtomId second) {
    return std::pair(!atoms[first].isSize, first) <
           std::pair(!atoms[second].isSize, second);
  });
  Index product = Index::fromAtom(factors.front());
  for (AtomId factor : llvm::drop_begin(factors))
    product = intern({Atom::Kind::Product, product, Index::fromAtom(factor),
                      multiplyRanges(getRange(product), atoms[factor].range)});
  return product;
}

Index IndexAlgebra::multiply(const Index &index, const Index &factor) {
  // Multiplying out keeps the terms that a loop changes apart from the others.
  Index product =
      index * factor.constant + factor.withoutConstant() * index.constant;
  for (Index::Term left : index.terms) {
    for (Index::Term right : factor.terms) {
      Factors factors = getFactors(left.atom);
      factors.append(getFactors(right.atom));
      product = product + createProduct(factors) * (left.factor * right.factor);
    }
  }
  return product;
}

std::pair<Index, Index> IndexAlgebra::divideTerms(const Index &index,
                                                  const Index &size) {
  Index::Term leading =
      *llvm::max_element(size.terms, [&](Index::Term lhs, Index::Term rhs) {
        return getFactors(lhs.atom).size() < getFactors(rhs.atom).size();
      });
  Index quotient;
  for (Index::Term term : index.terms) {
    Factors left = getFactors(term.atom);
    auto cancel = [&](AtomId factor) {
      AtomId *found = llvm::find(left, factor);
      if (found == left.end())
        return false;
      left.erase(found);
      return true;
    };
    if (term.factor % leading.factor == 0 &&
        llvm::all_of(getFactors(leading.atom), cancel))
      quotient =
          quotient + createProduct(left) * (term.factor / leading.factor);
  }
  return {quotient, index - multiply(quotient, size)};
}

Index IndexAlgebra::divideBySize(Atom::Kind kind, const Index &index,
                                 const Index &size) {
  bool isMod = kind == Atom::Kind::Mod;
  auto [quotient, rest] = divideTerms(index, size);
  if (getRange(rest).low < 0) {
    quotient = 0;
    rest = index;
  }
  // A size that is divided by is not 0.
  int64_t least = std::max(getRange(size).low, size.getDivisor());
  Interval range = getRange(rest);
  if (range.low >= 0 && (range.high < least || isAtMost(rest, size - 1)))
    return isMod ? rest : quotient;
  if (std::optional<Digits> digits = splitDigits(rest, size.getDivisor())) {
    Index high =
        divideBySize(kind, digits->high, floorDiv(size, digits->scale));
    return isMod ? high * digits->scale + digits->low : quotient + high;
  }
  int64_t most = isMod ? getRange(size).high - 1 : range.high / least;
  Index result = intern({kind,
                         rest,
                         size,
                         {0, std::max<int64_t>(most, 0)},
                         /*isDynamic=*/true});
  return isMod ? result : quotient + result;
}

std::optional<Index> IndexAlgebra::undoDivision(const Index &margin) {
  // Only the extent of a tensor is sure to leave the product within 32 bits.
  constexpr int64_t kMaxExtent = 1 << 16;
  for (auto [id, factor] : margin.terms) {
    Atom atom = atoms[id];
    Index last = margin + Index::fromAtom(id);
    if (factor == -1 && atom.kind == Atom::Kind::FloorDiv && !atom.isSize &&
        isSize(last) && isSize(atom.other) && last.constant < kMaxExtent &&
        !(last.isConstant() && atom.other.isConstant()))
      return multiply(last + 1, atom.other) - 1 - atom.operand;
  }
  return std::nullopt;
}

/// An element keeps its place within the largest power of two that divides the
/// size. Neighbours then share the rest of the work.
Index IndexAlgebra::wrapIntoSize(const Index &index, const Index &size) {
  int64_t scale = size.getDivisor() & -size.getDivisor();
  Index last = floorDiv(size, scale) - 1, block = floorDiv(index, scale);
  Index wrapped = min(block, max(last, 0));
  // The maximum matters only to an empty tensor.
  if (wrapped != block && !isSize(wrapped))
    atoms[wrapped.terms.front().atom].limit = getLimit(last);
  return wrapped * scale + mod(index, scale);
}
