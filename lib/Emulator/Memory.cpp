//===- Memory.cpp - The device's address space ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>

namespace autosched::emulator {

/// The least distance between two allocations, and their alignment.
constexpr uint64_t gapBytes = 16 << 20;

const Allocation *Memory::allocate(uint64_t size) {
  if (nextAddress >= heapEnd || size > heapEnd - nextAddress)
    return nullptr;
  const Allocation *allocation = allocateAt(nextAddress, size);
  if (!allocation)
    return nullptr;
  nextAddress = llvm::alignTo(nextAddress + size + gapBytes, gapBytes);
  if (tracksWrites)
    allocations.at(allocation->address)
        .written.reset(static_cast<uint8_t *>(std::calloc(size + 1, 1)));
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
  const Allocation &stored =
      allocations.emplace(address, std::move(allocation)).first->second;
  return allocationsByHost[stored.bytes.get()] = &stored;
}

bool Memory::release(uint64_t address) {
  auto node = allocations.extract(address);
  if (!node)
    return false;
  usedBytes -= node.mapped().size;
  allocationsByHost.erase(node.mapped().bytes.get());
  return true;
}

void Memory::trackWrites(bool enable) {
  tracksWrites = enable;
  if (!enable)
    for (auto &entry : allocations)
      entry.second.written.reset();
}

void Memory::markWritten(uint64_t address, uint64_t size, bool written) const {
  const Allocation *allocation = find(address, size);
  if (allocation && allocation->written)
    std::memset(&allocation->written[address - allocation->address], written,
                size);
}

void Memory::copyWritten(uint64_t to, uint64_t from, uint64_t size) const {
  const Allocation *target = find(to, size), *source = find(from, size);
  if (!target || !target->written || !source || !source->written)
    return markWritten(to, size);
  std::memmove(&target->written[to - target->address],
               &source->written[from - source->address], size);
}

const Allocation *Memory::findByHost(const uint8_t *byte) const {
  auto after = allocationsByHost.upper_bound(byte);
  if (after == allocationsByHost.begin())
    return nullptr;
  const Allocation *allocation = std::prev(after)->second;
  return allocation->holds(byte) ? allocation : nullptr;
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
