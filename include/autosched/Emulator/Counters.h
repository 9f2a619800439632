//===- Counters.h - What the emulator counts --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_EMULATOR_COUNTERS_H
#define AUTOSCHED_EMULATOR_COUNTERS_H

#include <array>
#include <cstdint>
#include <string_view>

namespace autosched::emulator {

/// Instructions count once per wave. docs/emulator.md defines each counter.
enum class Counter : uint8_t {
  Launches,
  Waves,
  Instructions,
  VectorInstructions,
  MatrixInstructions,
  ScalarInstructions,
  VectorMemoryInstructions,
  ScalarMemoryInstructions,
  LdsInstructions,
  BranchInstructions,
  BarrierInstructions,
  WaitInstructions,
  LoadBytes,
  LoadTransactions,
  LoadTransactionBytes,
  StoreBytes,
  StoreTransactions,
  StoreTransactionBytes,
  LdsCycles,
  LdsConflictCycles,
  LargestBufferLoadBytes,
};

/// In the order of `Counter`.
constexpr std::string_view counterNames[] = {"launches",
                                             "waves",
                                             "instructions",
                                             "vector",
                                             "matrix",
                                             "scalar",
                                             "vector_memory",
                                             "scalar_memory",
                                             "lds",
                                             "branch",
                                             "barrier",
                                             "wait",
                                             "load_bytes",
                                             "load_transactions",
                                             "load_transaction_bytes",
                                             "store_bytes",
                                             "store_transactions",
                                             "store_transaction_bytes",
                                             "lds_cycles",
                                             "lds_conflict_cycles",
                                             "largest_buffer_load_bytes"};

struct Counters {
  std::array<uint64_t, std::size(counterNames)> values = {};

  uint64_t &operator[](Counter counter) { return values[size_t(counter)]; }
  uint64_t operator[](Counter counter) const { return values[size_t(counter)]; }
  Counters &operator+=(const Counters &other) {
    for (size_t index = 0; index < values.size(); ++index)
      values[index] += other.values[index];
    return *this;
  }
};

} // namespace autosched::emulator

#endif // AUTOSCHED_EMULATOR_COUNTERS_H
