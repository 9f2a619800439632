//===- Term.h - Scalar expressions of stored tensors ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_TERM_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_TERM_H

#include "Prepare/MapBuilder.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

#include <deque>
#include <map>

namespace autosched {

/// A scalar that is a function of some loops. Equal terms are one object.
struct Term {
  enum class Kind : uint8_t {
    /// The `attribute`.
    Constant,
    /// The one result of the map in `attribute`.
    Index,
    /// The element of `tensor` at that map.
    Read,
    /// What `op` gives for the `operands`. An extraction is from `tensor`.
    Op,
    /// The operand whose number is the loop in that map.
    Choice,
    /// The first operand, once the assertion `op` holds for the second.
    Checked,
    /// The 4-bit float whose bits are the operand.
    E2M1
  };

  mlir::AffineMap getMap() const {
    return llvm::cast<mlir::AffineMapAttr>(attribute).getValue();
  }
  /// Returns the value of an integer that has only one.
  std::optional<llvm::APInt> getInteger() const {
    return range ? range->getConstantValue() : std::nullopt;
  }

  Kind kind;
  mlir::Type type;
  mlir::Attribute attribute;
  mlir::Value tensor;
  mlir::Operation *op = nullptr;
  llvm::SmallVector<const Term *, 2> operands;

  /// The rest follows from the above. The loops that it varies along:
  llvm::SmallBitVector loops;
  /// For an integer.
  std::optional<mlir::ConstantIntRanges> range;
  bool readsTensors = false;
};

/// Creates terms of loops with static extents, and folds them. The ops that
/// they name must outlive them.
class TermPool {
public:
  TermPool(llvm::ArrayRef<Size> loops, mlir::MLIRContext *context)
      : loops(loops), context(context) {}

  llvm::ArrayRef<Size> getLoops() const { return loops; }
  size_t size() const { return terms.size(); }
  mlir::AffineMapAttr getMap(llvm::ArrayRef<mlir::AffineExpr> results) const;

  const Term *get(Term term);
  const Term *getConstant(mlir::TypedAttr value) {
    return get({Term::Kind::Constant, value.getType(), value});
  }

  /// Returns the term that is `cases[i]` where `loop` is i. The choice is made
  /// as early as it can be: what the cases have in common follows it.
  const Term *unify(unsigned loop, llvm::ArrayRef<const Term *> cases);

private:
  void inferRange(Term &term) const;

  Shape loops;
  mlir::MLIRContext *context;
  std::deque<Term> terms;
  std::map<llvm::SmallVector<const void *, 8>, const Term *> known;
};

/// Computes terms in the body of an elementwise op.
class TermEmitter {
public:
  /// `loops` gives those of the terms from the op's.
  TermEmitter(MapBuilder &map, mlir::Location loc, mlir::AffineMap loops)
      : map(map), loc(loc), loops(loops) {}

  mlir::Value emit(const Term *term);
  /// Makes `value` stand for `term`.
  void supply(const Term *term, mlir::Value value) { values[term] = value; }

private:
  mlir::Value create(const Term &term);

  MapBuilder &map;
  mlir::Location loc;
  mlir::AffineMap loops;
  llvm::DenseMap<const Term *, mlir::Value> values;
};

/// Converts between integers and indices, and extends the sign.
mlir::Value castInteger(mlir::OpBuilder &builder, mlir::Value value,
                        mlir::Type type);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_TERM_H
