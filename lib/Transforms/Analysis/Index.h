//===- Index.h - Integer expressions with known ranges --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Code generation asks whether two addresses are neighbours, whether they share
// a bounds check, and which part of them a loop changes. Affine expressions
// cannot tell, because their simplifier knows no ranges. Here an index is a sum
// of multiples of atoms, and each operation moves as much as it can out of the
// atoms, so that those questions become comparisons of sums. With dynamic
// sizes, products are atoms too, and each atom has a limit in terms of the
// sizes, which answers what its range cannot.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_INDEX_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_INDEX_H

#include "mlir/IR/AffineMap.h"

#include <map>

namespace autosched {

using AtomId = unsigned;

/// A constant plus multiples of atoms.
struct Index {
  struct Term {
    AtomId atom;
    int64_t factor;
    auto operator<=>(const Term &) const = default;
  };

  Index(int64_t constant = 0) : constant(constant) {}

  static Index fromAtom(AtomId atom) {
    Index index;
    index.terms.push_back({atom, 1});
    return index;
  }

  bool isConstant() const { return terms.empty(); }
  Index withoutConstant() const { return *this - constant; }

  /// The largest number known to divide the index; 0 for zero itself.
  int64_t getDivisor() const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;
  bool operator==(const Index &) const = default;
  bool operator<(const Index &other) const {
    return constant != other.constant ? constant < other.constant
                                      : terms < other.terms;
  }

  /// Sorted by atom, without zero factors.
  llvm::SmallVector<Term, 4> terms;
  int64_t constant;
};

using Indices = llvm::SmallVector<Index, 4>;

inline Indices toIndices(llvm::ArrayRef<int64_t> constants) {
  return {constants.begin(), constants.end()};
}

/// Both ends are included.
struct Interval {
  int64_t low, high;
};

/// What cannot be written as a sum.
struct Atom {
  enum class Kind { Variable, FloorDiv, Mod, Min, Product, Xor };

  Kind kind;
  /// The operands, unless it is a variable. A dividend is negative only if its
  /// range shows that, and its divisor is constant.
  Index operand;
  Index other;
  Interval range;
  /// Whether it depends on a size, so that its range is only a bound.
  bool isDynamic = false;
  /// Whether it depends on nothing else.
  bool isSize = false;
  /// Its greatest value, in sizes alone. It holds unless a tensor is empty.
  Index limit;
};

/// Creates and simplifies indices. Equal atoms are one atom.
class IndexAlgebra {
public:
  /// Returns a new variable that is in 0..`size` - 1.
  Index createVariable(const Index &size);
  /// Returns a new variable for an extent that is known only at run time.
  Index createSize(Interval range);

  /// Where the second operand is not constant, it is a size or like one:
  /// positive wherever it is divided by.
  Index multiply(const Index &index, const Index &factor);
  Index floorDiv(const Index &index, const Index &divisor);
  Index mod(const Index &index, const Index &divisor);
  Index min(const Index &index, const Index &bound);
  Index max(const Index &index, const Index &bound) {
    return min(index * -1, bound * -1) * -1;
  }

  /// No operand may be negative.
  Index exclusiveOr(llvm::ArrayRef<Index> operands);

  /// Returns `index` if it is in 0..`size` - 1, else another value in that
  /// range. Aligned neighbours stay neighbours where `size` allows.
  Index wrapInto(const Index &index, const Index &size);

  /// Returns an index, as plain as possible, that is negative exactly when
  /// `index` is.
  Index simplifySign(const Index &index);

  Indices apply(mlir::AffineMap map, llvm::ArrayRef<Index> dims,
                llvm::ArrayRef<Index> symbols);

  /// Returns the row-major offset of `indices` in `shape`.
  Index linearize(llvm::ArrayRef<Index> indices, llvm::ArrayRef<Index> shape);

  /// The inverse of `linearize`.
  Indices delinearize(const Index &offset, llvm::ArrayRef<Index> shape);

  Interval getRange(const Index &index) const;
  /// Whether `index` depends on sizes alone, if on anything.
  bool isSize(const Index &index) const;
  /// Whether the limits show that `index` is never more than the size `bound`.
  bool isAtMost(const Index &index, const Index &bound) const;
  const Atom &getAtom(AtomId id) const { return atoms[id]; }

  /// Visits the atoms of `index`, and those inside them.
  void walk(const Index &index, llvm::function_ref<void(AtomId)> visit) const;

private:
  /// `scale * high + low`, with `low` in 0..`scale` - 1.
  struct Digits {
    int64_t scale;
    Index high, low;
  };

  /// Finds the largest scale above 1 that divides `multiple`, or any if that is
  /// 0, by which `index` splits into digits.
  std::optional<Digits> splitDigits(const Index &index, int64_t multiple) const;

  /// Returns the bits that `index` may have if its terms never carry.
  std::optional<int64_t> getDisjointBits(const Index &index) const;

  /// Undoes divisions: `4 * (x floordiv 4) + x mod 4` becomes `x`.
  Index recombine(Index index);

  Index apply(mlir::AffineExpr expr, llvm::ArrayRef<Index> dims,
              llvm::ArrayRef<Index> symbols);
  Index intern(Atom atom);

  // These are in IndexSizes.cpp.

  using Factors = llvm::SmallVector<AtomId, 4>;
  /// Returns the atoms, none a product, that `id` is the product of.
  Factors getFactors(AtomId id) const;
  Index createProduct(Factors factors);
  /// Returns the quotient of the terms that `size` plainly divides, and what
  /// that leaves.
  std::pair<Index, Index> divideTerms(const Index &index, const Index &size);
  Index divideBySize(Atom::Kind kind, const Index &index, const Index &size);
  /// Restates `last - x floordiv y`, with sizes, as `(last + 1) * y - 1 - x`.
  std::optional<Index> undoDivision(const Index &margin);
  Index wrapIntoSize(const Index &index, const Index &size);
  Index getLimit(const Index &index) const;
  Index findLimit(const Atom &atom);

  std::vector<Atom> atoms;
  std::map<std::tuple<Atom::Kind, Index, Index>, AtomId> atomIds;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_INDEX_H
