//===- Traffic.cpp - Counts transactions and bank conflicts ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Traffic.h"
#include "Instructions/Vectorized.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

namespace autosched::emulator {

/// LDS serves as many consecutive lanes at a time as its banks have room for.
/// Each bank gives one dword a cycle, to all lanes that ask for it.
void TrafficCounter::countLds(const Wave &wave, const Access &access) {
  unsigned groupSize =
      family.ldsBanks / llvm::bit_ceil(llvm::divideCeil(access.bytes, 4u));
  for (unsigned first = 0; first < wave.size; first += groupSize) {
    uint64_t group = llvm::maskTrailingOnes<uint64_t>(groupSize) << first;
    llvm::SmallVector<uint32_t, 128> dwords;
    forActiveLanes(access.lanes & group, [&](unsigned lane) {
      uint32_t address = access.pointers[lane] - wave.lds.data();
      for (uint32_t dword = address / 4; dword * 4 < address + access.bytes;
           ++dword)
        dwords.push_back(dword);
    });
    if (dwords.empty())
      continue;
    llvm::sort(dwords);
    dwords.erase(llvm::unique(dwords), dwords.end());
    llvm::SmallVector<unsigned, 64> depths(family.ldsBanks);
    for (uint32_t dword : dwords)
      ++depths[dword % family.ldsBanks];
    unsigned cycles = *llvm::max_element(depths);
    counters[Counter::LdsCycles] += cycles;
    counters[Counter::LdsConflictCycles] += cycles - 1;
  }
}

void TrafficCounter::finishInstruction() {
  if (ranges.empty())
    return;
  llvm::sort(ranges);
  uint64_t bytes = 0, lines = 0, nextByte = 0, nextLine = 0;
  // Adds the part of [first, end) that lies at or after `next`.
  auto cover = [](uint64_t first, uint64_t end, uint64_t &next) -> uint64_t {
    first = std::max(first, next);
    next = std::max(end, next);
    return next - first;
  };
  for (auto [first, end] : ranges) {
    bytes += cover(first, end, nextByte);
    lines += cover(first / family.lineBytes, (end - 1) / family.lineBytes + 1,
                   nextLine);
  }
  ranges.clear();
  counters[isStore ? Counter::StoreBytes : Counter::LoadBytes] += bytes;
  counters[isStore ? Counter::StoreTransactions : Counter::LoadTransactions] +=
      lines;
  counters[isStore ? Counter::StoreTransactionBytes
                   : Counter::LoadTransactionBytes] += lines * family.lineBytes;
}

} // namespace autosched::emulator
