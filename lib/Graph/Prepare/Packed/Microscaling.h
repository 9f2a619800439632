//===- Microscaling.h - Factors in the MX formats -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_MICROSCALING_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_MICROSCALING_H

#include "Formula.h"

namespace autosched {

/// A tensor whose elements are floats of 4 or 8 bits, times a power of two for
/// each 32 along its last dimension.
class MxFactor {
public:
  static constexpr int64_t kBlock = 32;

  static std::optional<MxFactor> match(mlir::Value tensor);

  bool hasFourBits() const { return code->kind == Term::Kind::E2M1; }

  /// Returns the 8-bit floats, or bytes that each have two of 4 bits, the first
  /// in the low half.
  mlir::Value createCodes(mlir::OpBuilder &builder) const;
  /// Returns a byte for each block, with the bits of an `f8E8M0FNU`.
  mlir::Value createScales(mlir::OpBuilder &builder) const;

private:
  bool matchScale(const Term *scale);
  /// Returns the byte that has both codes of a pair as they are needed, or
  /// null.
  const Term *findPairs() const;
  /// Returns a tensor with what `compute` gives for each `count` elements.
  mlir::Value
  create(mlir::OpBuilder &builder, int64_t count,
         llvm::function_ref<mlir::Value(MapBuilder &)> compute) const;
  /// Likewise for `term`, which may be a tensor as it lies in memory.
  mlir::Value create(mlir::OpBuilder &builder, int64_t count,
                     const Term *term) const;
  /// Computes `term` at `place` among those elements.
  mlir::Value emit(MapBuilder &map, const Term *term, int64_t place = 0) const;

  mlir::Value tensor;
  Formula formula;
  const Term *code = nullptr;
  /// The bits of the scale are the whole number `exponent` plus `bias`.
  const Term *exponent = nullptr;
  int64_t bias = 0;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_MICROSCALING_H
