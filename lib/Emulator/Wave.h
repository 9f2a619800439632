//===- Wave.h - The state of one wave -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_WAVE_H
#define AUTOSCHED_LIB_EMULATOR_WAVE_H

#include "Chip.h"
#include "Memory.h"
#include "Program.h"
#include "Status.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/bit.h"

#include <array>

namespace autosched::emulator {

constexpr unsigned maxLanes = 64;
constexpr uint64_t allLanes = ~uint64_t(0);

/// One vector register. A wider value takes consecutive registers, low first.
struct alignas(64) Lanes : std::array<uint32_t, maxLanes> {};

/// Where each active lane's bytes lie in the host.
using LanePointers = std::array<uint8_t *, maxLanes>;

enum class AccessKind : uint8_t { Read, Write, Update };

inline const char *getVerb(AccessKind kind) {
  return kind == AccessKind::Read    ? "reads"
         : kind == AccessKind::Write ? "writes"
                                     : "updates";
}

// Special scalar registers have the numbers that gfx8 and gfx9 encode.
constexpr unsigned flatScratchIndex = 102;
constexpr unsigned vccIndex = 106;
constexpr unsigned firstTrapIndex = 108;
constexpr unsigned m0Index = 124;
constexpr unsigned execIndex = 126;
/// Takes what is written to `null`.
constexpr unsigned nullIndex = 128;
constexpr unsigned scalarRegisterCount = 130;

// AGPRs are kept above the VGPRs.
constexpr unsigned firstAgprIndex = 256;
constexpr unsigned vectorRegisterCount = 512;

/// A register, a run of registers, or a constant.
struct Operand {
  enum class Kind : uint8_t { Constant, Scalar, Vector };

  Kind kind = Kind::Constant;
  uint8_t dwords = 1;
  uint16_t index = 0;
  uint64_t constant = 0;

  bool isVector() const { return kind == Kind::Vector; }
  static Operand getScalar(unsigned index, unsigned dwords) {
    return {Kind::Scalar, uint8_t(dwords), uint16_t(index)};
  }
  static Operand getConstant(uint64_t bits) { return {.constant = bits}; }
};

/// The low bits of the MODE register.
struct FloatMode {
  uint32_t bits;

  bool keepsF32Denormals() const { return bits & 0x30; }
  bool keepsF16AndF64Denormals() const { return bits & 0xc0; }
  /// Rounding is to nearest, and inputs are flushed if and only if results are.
  bool isSupported() const {
    uint32_t mode = bits & 0xff;
    return mode == 0 || mode == 0x30 || mode == 0xc0 || mode == 0xf0;
  }
};

constexpr FloatMode keepAllDenormals = {0xf0};

/// Bits of `Wave::indexedOperands`. Those between are for the other sources.
constexpr unsigned indexedFirstSource = 1 << 0;
constexpr unsigned indexedDestination = 1 << 3;

class Monitor;

struct Wave {
  enum class State : uint8_t { Running, AtBarrier, Ended, Faulted };

  std::array<Lanes, vectorRegisterCount> v;
  std::array<uint32_t, scalarRegisterCount> s;
  /// The number of lanes, and a bit for each.
  unsigned size;
  uint64_t laneMask;
  bool scc;
  /// Between the two halves of a split barrier.
  bool hasSignalled;
  State state;
  /// The vector operands to whose register numbers m0 is added.
  uint8_t indexedOperands;
  FloatMode mode;
  const Action *next;
  uint64_t executedInstructions;

  const Chip *chip;
  const Program *program;
  const Memory *memory;
  llvm::MutableArrayRef<uint8_t> lds;
  /// The lanes' private memories, one after another.
  uint8_t *scratch;
  uint32_t scratchBytesPerLane;

  /// Null unless hazards are checked or events counted.
  Monitor *monitor;

  Status fault;
  unsigned faultLane;

  uint64_t readPair(unsigned index) const {
    return s[index] | uint64_t(s[index + 1]) << 32;
  }
  void writePair(unsigned index, uint64_t value) {
    s[index] = value;
    s[index + 1] = value >> 32;
  }
  uint64_t getExec() const { return readPair(execIndex) & laneMask; }
  uint64_t getVcc() const { return readPair(vccIndex) & laneMask; }
  bool isFull() const { return getExec() == laneMask; }
  /// The lowest active lane, or lane 0 if there is none.
  unsigned getFirstLane() const {
    return llvm::countr_zero(getExec()) % maxLanes;
  }

  /// Reads a constant, or one or two scalar registers.
  uint64_t read(const Operand &operand) const {
    if (operand.kind == Operand::Kind::Constant)
      return operand.constant;
    return operand.dwords == 1 ? s[operand.index] : readPair(operand.index);
  }
  void write(const Operand &operand, uint64_t value) {
    if (operand.dwords == 1)
      s[operand.index] = value;
    else
      writePair(operand.index, value);
  }

  /// Ends the wave at the current instruction. The first fault is kept.
  void stop(Status status, unsigned lane) {
    if (state != State::Faulted) {
      fault = std::move(status);
      faultLane = lane;
    }
    state = State::Faulted;
  }
  void stop(Status status) { stop(std::move(status), getFirstLane()); }

  void jump(uint64_t address) {
    if (const Action *target = program->find(address))
      next = target;
    else
      stop(fail(Code::IllegalAddress, "no instruction starts at {0:x}",
                address));
  }
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_WAVE_H
