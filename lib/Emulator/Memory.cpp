//===- Memory.cpp - The device's address space ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

namespace autosched::emulator {

/// The least distance between two allocations, and their alignment.
constexpr uint64_t gapBytes = 16 << 20;

const Allocation *Memory::allocate(uint64_t size) {
  if (nextAddress >= heapEnd || size > heapEnd - nextAddress)
    return nullptr;
  const Allocation *allocation = allocateAt(nextAddress, size);
  if (allocation)
    nextAddress = llvm::alignTo(nextAddress + size + gapBytes, gapBytes);
  return allocation;
}

const Allocation *Memory::allocateAt(uint64_t address, uint64_t size) {
  release(address);
  uint64_t words = llvm::divideCeil(size + Allocation::padding, 4);
  auto *storage = static_cast<uint32_t *>(std::malloc(words * 4));
  if (!storage)
    return nullptr;
  std::fill_n(storage, words, poison);
  usedBytes += size;
  Allocation allocation{
      address, size, {reinterpret_cast<uint8_t *>(storage), std::free}};
  return &allocations.emplace(address, std::move(allocation)).first->second;
}

bool Memory::release(uint64_t address) {
  auto node = allocations.extract(address);
  if (node)
    usedBytes -= node.mapped().size;
  return !node.empty();
}

const Allocation *Memory::find(uint64_t address, uint64_t size) const {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return nullptr;
  const Allocation &allocation = std::prev(after)->second;
  return allocation.contains(address, size) ? &allocation : nullptr;
}

std::string Memory::describe(uint64_t address) const {
  auto after = allocations.upper_bound(address + gapBytes / 2);
  if (after != allocations.begin()) {
    const Allocation &closest = std::prev(after)->second;
    if (address < closest.address + closest.size + gapBytes / 2)
      return llvm::formatv("offset {0} of an allocation of {1} bytes",
                           int64_t(address - closest.address), closest.size);
  }
  return "outside every allocation";
}

} // namespace autosched::emulator
