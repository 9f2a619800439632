//===- Effects.h - What an instruction touches ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The hazard checks and the counters read this; execution does not need it.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_EFFECTS_H
#define AUTOSCHED_LIB_EMULATOR_EFFECTS_H

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>

namespace autosched::emulator {

/// In the order of their counters.
enum class InstructionClass : uint8_t {
  Vector,
  Matrix,
  Scalar,
  VectorMemory,
  ScalarMemory,
  Lds,
  Branch,
  Barrier,
  Wait,
};

/// Where an access waits for the memory. Those of one queue complete in order,
/// except for scalar loads.
enum class Queue : uint8_t {
  Vector,
  Lds,
  Scalar,
  /// `Vector` or `Lds`, as the address decides.
  Flat,
  /// The same for a store, where `Vector` holds only loads.
  FlatStore,
  None,
};

/// Consecutive halves of registers, since each half may await its own load.
/// Scalar registers are numbered first.
struct RegisterSpan {
  static constexpr unsigned firstVector = 256;
  static constexpr unsigned end = firstVector + 1024;

  uint16_t first = 0;
  uint16_t count = 0;

  static RegisterSpan get(bool isVector, unsigned index, unsigned dwords) {
    return {uint16_t((isVector ? firstVector : 0) + 2 * index),
            uint16_t(2 * dwords)};
  }
};

struct Effects {
  InstructionClass kind = InstructionClass::Branch;
  Queue queue = Queue::None;
  /// Written when the memory answers.
  RegisterSpan loaded;
  /// Read or written at once.
  llvm::ArrayRef<RegisterSpan> used;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_EFFECTS_H
