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

/// Of each 32 lanes, those whose 16-byte reads LDS serves together, as measured
/// on cards (nod-ai/amd-shark-ai, docs/empirical-lds). None means consecutive.
static llvm::ArrayRef<uint32_t> getWideReadGroups(const Chip &chip) {
  static constexpr uint32_t ofEight[] = {0x00f0000f, 0x000f00f0, 0xf0000f00,
                                         0x0f00f000};
  static constexpr uint32_t ofSixteen[] = {0x0ff0f00f, 0xf00f0ff0};
  if (chip.name == "gfx942" || chip.name == "gfx1100")
    return ofEight;
  return chip.name == "gfx950" ? ofSixteen : llvm::ArrayRef<uint32_t>();
}

/// LDS serves as many lanes at a time as its banks have room for.
/// Each bank gives one dword a cycle, to all lanes that ask for it.
void TrafficCounter::countLds(const Wave &wave, const Access &access) {
  unsigned groupSize =
      family.ldsBanks / llvm::bit_ceil(llvm::divideCeil(access.bytes, 4u));
  llvm::ArrayRef<uint32_t> groups;
  if (access.kind == AccessKind::Read && access.bytes == 16)
    groups = getWideReadGroups(*wave.chip);
  for (unsigned first = 0; first < wave.size; first += groupSize) {
    uint64_t group = llvm::maskTrailingOnes<uint64_t>(groupSize) << first;
    if (!groups.empty())
      group = uint64_t(groups[first % 32 / groupSize]) << first / 32 * 32;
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
    uint64_t added = cover(first, end, nextByte);
    bytes += added;
    if (!isStore && largest && largest->contains(first, 1))
      counters[Counter::LargestBufferLoadBytes] += added;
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
