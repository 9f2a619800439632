//===- VectorOpcode.h - Defines opcodes of the vector ALU -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTOROPCODE_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTOROPCODE_H

#include "Opcodes.h"
#include "VectorOperation.h"

namespace autosched::emulator {

/// How an opcode is written, beyond what its function's signature says.
enum VectorForm : unsigned {
  Plain = 0,
  /// The last source is the destination.
  Accumulates = 1 << 0,
  /// The last source is VCC.
  ReadsVcc = 1 << 1,
  /// The last source is the opcode's `parameter`.
  ReadsParameter = 1 << 2,
  /// The flag goes to EXEC as well.
  SetsExec = 1 << 3,
  /// `op_sel` picks halves, and the destination's other half is kept.
  SelectsHalves = 1 << 4,
  /// The function is applied to each half of the operands.
  Packed = 1 << 5,
  /// Each source is an f32 or, as `op_sel_hi` says, an f16.
  MixedPrecision = 1 << 6,
  /// The result goes to the high half.
  WritesHighHalf = 1 << 7,
  /// m0 is added to the number of the source, or of the destination.
  IndexesSource = 1 << 8,
  IndexesDestination = 1 << 9,
  /// Each of two results comes from a source of its own, as `op_sel` picks.
  MovesPair = 1 << 10,
  /// The first two sources are pairs of f16.
  ReadsHalfPairs = 1 << 11,
  /// The last source is the bits of `neg_lo`, which tell what is signed.
  ReadsSigns = 1 << 12,
  /// The last source is the truth table in `bitop3`.
  ReadsTruthTable = 1 << 13,
  /// `byte_sel` picks a byte of the source.
  SelectsByte = 1 << 14,
  /// The source is the high half of its register.
  ReadsHighHalf = 1 << 15,
  /// The result goes to an SGPR, or the flag to SCC.
  WritesScalar = 1 << 16,
};

struct VectorOpcode {
  LaneFunction function;
  /// Stands in for `function` if an integer opcode has `clamp`.
  LaneFunction saturating = nullptr;
  llvm::ArrayRef<ValueType> sources;
  /// A mask if the flag is the only result.
  ValueType result;
  bool hasFlag;
  unsigned form = Plain;
  uint32_t parameter = 0;

  Action decode(Decoder &decoder) const;
  /// Takes the operands and modifiers of an opcode that is one operation.
  VectorOperation takeOperation(Decoder &decoder) const;

  VectorOpcode with(unsigned moreForms) const {
    VectorOpcode opcode = *this;
    opcode.form |= moreForms;
    return opcode;
  }
  VectorOpcode saturatingAs(const VectorOpcode &other) const {
    VectorOpcode opcode = *this;
    opcode.saturating = other.function;
    return opcode;
  }
};

namespace detail {
template <typename Function>
VectorOpcode describe(LaneFunction function) {
  using Result = typename Lifted<Function>::Result;
  return {.function = function,
          .sources = Lifted<Function>::sourceTypes,
          .result = typeOf<typename Result::Value>,
          .hasFlag = Result::hasFlag};
}
} // namespace detail

/// Makes an opcode of a lambda over one lane's values, vectorised for the host.
template <typename Function>
VectorOpcode lanewise(Function) {
  return detail::describe<Function>(getVectorized<Lifted<Function>::run>());
}

/// The same, compiled only once: for what is rare or cannot be vectorised.
template <typename Function>
VectorOpcode serial(Function) {
  return detail::describe<Function>(Lifted<Function>::run);
}

/// Takes the DPP modifiers; null if there are none.
const LanePermutation *takePermutation(Decoder &decoder);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTOROPCODE_H
