//===- VectorOperation.h - Executes the vector ALU ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An operation has three steps: fetch the sources and apply their modifiers,
// run a lane function, and commit the active lanes. Packed, SDWA, DPP and mixed
// precision instructions differ only in the first and the last.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTOROPERATION_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTOROPERATION_H

#include "LaneFunction.h"

namespace autosched::emulator {

/// A byte, a half or the whole of a register.
struct Field {
  uint8_t shift = 0;
  uint8_t bits = 32;

  bool isWhole() const { return bits == 32; }
  static Field getHalf(bool high) { return {uint8_t(high ? 16 : 0), 16}; }
};

struct Source {
  Operand operand;
  ValueType type;
  // Modifiers, in the order in which they apply.
  Field field;
  bool signExtend = false;
  bool absolute = false;
  bool negate = false;
  bool negateLowHalf = false;
  bool halfToFloat = false;

  bool hasModifiers() const {
    return !field.isWhole() || absolute || negate || negateLowHalf ||
           halfToFloat;
  }
};

/// Data-parallel primitives: the first source comes from another lane.
struct LanePermutation {
  static constexpr int8_t none = -1;

  std::array<int8_t, maxLanes> sourceLane;
  uint64_t writtenLanes;
  /// A lane whose source is missing or inactive reads zero; else it is skipped.
  bool readsZero;
  /// An inactive lane is a valid source.
  bool readsInactive;
};

struct VectorOperation {
  /// What becomes of the destination's bits outside the field.
  enum class Rest : uint8_t { Zero, SignExtend, Keep };

  LaneFunction function;
  std::array<Source, maxSources> sources;
  uint8_t sourceCount = 0;

  std::optional<Operand> destination;
  ValueType type;
  Field field;
  Rest rest = Rest::Zero;
  /// Limits a float result to [0, 1].
  bool clamp = false;

  /// The scalar registers that get one bit from each lane.
  std::optional<Operand> flagDestination;
  bool flagSetsExec = false;
  /// As in `Wave`, but for this instruction alone and with all of m0.
  uint8_t indexedOperands = 0;
  const LanePermutation *permutation = nullptr;
};

Action emitOperation(Decoder &decoder, const VectorOperation &operation);

/// Runs an operation on scalar registers, whatever EXEC is. A flag goes to SCC.
Action emitScalarOperation(Decoder &decoder, const VectorOperation &operation);

/// Both operations read their sources before either writes.
Action emitOperationPair(Decoder &decoder, const VectorOperation &first,
                         const VectorOperation &second);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_VECTOROPERATION_H
