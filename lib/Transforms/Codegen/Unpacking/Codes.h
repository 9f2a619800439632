//===- Codes.h - Numbers that are a few bits of a word --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_CODES_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_CODES_H

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace autosched {

/// `width` bits of the scalar `source`, from bit `offset` on.
struct Field {
  mlir::Value source;
  unsigned offset = 0, width = 0;
};

/// The exact value of a scalar, in terms of a field.
struct Code {
  /// Whether `type` holds each of the values, and what they are made of.
  bool isExactIn(mlir::FloatType type) const;

  Field field;
  /// The type of which the field has the bits, or null for an integer.
  mlir::FloatType format;
  /// An integer is the field, plus `bias`, less any `zeroPoint`.
  bool isSigned = false;
  int64_t bias = 0;
  mlir::Value zeroPoint;
  /// Bounds on it.
  int64_t min = 0, max = 0;
};

/// Sees through the shifts, masks, casts and sums that give `value`, an integer
/// or a float. Returns nothing unless it comes from at most 8 bits.
std::optional<Code> matchCode(mlir::Value value);

/// Returns the same bits as a field of an i32, which is one that was loaded if
/// the source is a part of that.
Field findInWord(mlir::ImplicitLocOpBuilder &builder, Field field);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_CODES_H
