//===- Lds.cpp - How LDS serves the lanes of a wave -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Lds.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

using namespace autosched;

LdsBanks autosched::getLdsBanks(const Device &device) {
  // As measured on cards (nod-ai/amd-shark-ai, docs/empirical-lds).
  static constexpr uint32_t ofEight[] = {0x00f0000f, 0x000f00f0, 0xf0000f00,
                                         0x0f00f000};
  static constexpr uint32_t ofSixteen[] = {0x0ff0f00f, 0xf00f0ff0};
  if (device.chip == "gfx942" || device.chip == "gfx1100")
    return {ofEight};
  if (device.chip == "gfx950")
    return {ofSixteen};
  return {.pairsLanes = !device.isAmd(), .mergesAccesses = device.isAmd()};
}

/// Whether each lane has the address of the one that differs from it in `bit`.
static bool isPaired(llvm::ArrayRef<int64_t> addresses, size_t bit) {
  for (auto [lane, address] : llvm::enumerate(addresses))
    if (address != addresses[lane ^ bit])
      return false;
  return true;
}

LdsCycles autosched::countLdsCycles(const Device &device,
                                    llvm::ArrayRef<int64_t> addresses,
                                    uint64_t active, int64_t bytes,
                                    bool isRead) {
  LdsBanks banks = getLdsBanks(device);
  size_t size = std::max<size_t>(
      device.ldsBanks / llvm::PowerOf2Ceil(llvm::divideCeil(bytes, 4)), 1);
  if (isRead && banks.pairsLanes &&
      (isPaired(addresses, 1) || isPaired(addresses, 2)))
    size *= 2;
  size = std::min(size, addresses.size());

  LdsCycles cycles;
  for (size_t first = 0; first < addresses.size(); first += size) {
    uint64_t group = llvm::maskTrailingOnes<uint64_t>(size) << first;
    if (isRead && bytes == 16 && !banks.wideReadGroups.empty())
      group = uint64_t(banks.wideReadGroups[first % 32 / size])
              << first / 32 * 32;
    llvm::SmallVector<uint64_t, 128> words;
    for (uint64_t lanes = group & active; lanes; lanes &= lanes - 1) {
      auto address = uint32_t(addresses[llvm::countr_zero(lanes)]);
      for (int64_t word = address / 4; 4 * word < address + bytes; ++word)
        words.push_back(word);
    }
    if (words.empty())
      continue;
    llvm::sort(words);
    words.erase(llvm::unique(words), words.end());
    llvm::SmallVector<int64_t, 64> depths(device.ldsBanks);
    for (uint64_t word : words)
      ++depths[word % depths.size()];
    int64_t depth = *llvm::max_element(depths);
    cycles.total += depth;
    cycles.conflicts += depth - 1;
  }
  return cycles;
}
