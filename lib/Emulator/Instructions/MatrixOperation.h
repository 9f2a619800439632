//===- MatrixOperation.h - D = A * B + C on matrix cores --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_MATRIXOPERATION_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_MATRIXOPERATION_H

#include "SmallFloats.h"

namespace autosched::emulator {

struct MatrixElement {
  enum class Kind : uint8_t {
    Signed,
    Unsigned,
    Small,
    Half,
    Brain,
    /// An f32 of which only the top ten bits of the fraction count.
    Xf32,
    Float,
    Double,
  };

  Kind kind;
  uint8_t bits;
  /// Says which, if the kind is `Small`.
  SmallFloat small = SmallFloat::E4M3;
};

/// `blocks` independent products of a `size` x `depth` matrix and a `depth` x
/// `size` one.
struct MatrixShape {
  unsigned size;
  unsigned depth;
  unsigned blocks = 1;
};

/// A or B.
struct MatrixFactor {
  MatrixElement element;
  Operand registers;
  /// If set, byte `scaleByte` of each lane holds the biased exponent by which
  /// 32 elements are scaled.
  std::optional<Operand> scales;
  unsigned scaleByte = 0;
};

struct MatrixOperation {
  MatrixLayout layout;
  unsigned waveSize;
  MatrixShape shape;
  std::array<MatrixFactor, 2> factors;
  /// Of C and D.
  MatrixElement element;
  /// Registers, or one constant for all elements.
  Operand addend;
  Operand result;

  /// MFMA's `cbsz` and `abid`: each 2^cbsz blocks take A from that one of them.
  unsigned broadcastBits = 0;
  unsigned broadcastBlock = 0;
  /// MFMA's `blgp`, which reorders the lanes of B.
  unsigned laneSwizzle = 0;
  /// 16-bit results that take a register each use its high half.
  bool usesHighHalf = false;
  bool saturates = false;

  unsigned getFactorDwords(unsigned factor) const;
  unsigned getResultDwords() const;
};

Action emitMatrixOperation(Decoder &decoder, const MatrixOperation &operation);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_MATRIXOPERATION_H
