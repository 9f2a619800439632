//===- Memory.h - The device's address space ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Device addresses are not host addresses: they lie above all that a process
// can map, so host code that dereferences one crashes at once, and a kernel
// that is given a host pointer faults.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MEMORY_H
#define AUTOSCHED_LIB_EMULATOR_MEMORY_H

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>

namespace autosched::emulator {

/// What fresh memory and registers hold: a NaN as f16, bf16, f32 and f64, and
/// far out of range as an index.
constexpr uint32_t poison = 0x7ffb7ffb;

// Addresses with a fixed use. Flat instructions reach LDS and scratch through
// the two apertures, of 4 GiB each.
constexpr uint64_t ldsAperture = 0x1'0000'0000'0000;
constexpr uint64_t scratchAperture = 0x2'0000'0000'0000;
constexpr uint64_t kernargAddress = 0xffff'8000'0000'0000;
constexpr uint64_t packetAddress = 0xffff'8001'0000'0000;
constexpr uint64_t queueAddress = 0xffff'8002'0000'0000;
constexpr uint64_t scratchBufferAddress = 0xffff'8003'0000'0000;
constexpr uint64_t heapAddress = 0xffff'8010'0000'0000;
constexpr uint64_t heapEnd = 0xffff'ff00'0000'0000;

/// Hardware keeps these bits of an address; the others repeat the highest.
constexpr uint64_t addressMask = 0xffff'ffff'ffff;

using HostBytes = std::unique_ptr<uint8_t[], decltype(&std::free)>;

struct Allocation {
  uint64_t address;
  uint64_t size;
  /// Padded with `padding` bytes of poison, which scalar loads may read.
  HostBytes bytes;
  /// One for each byte that was written. If null, all count as written.
  HostBytes written = {nullptr, std::free};

  static constexpr unsigned padding = 64;

  bool contains(uint64_t first, uint64_t count) const {
    return count <= size && first - address <= size - count;
  }
  uint8_t *at(uint64_t first) const { return &bytes[first - address]; }
  bool holds(const uint8_t *byte) const {
    return uintptr_t(byte) - uintptr_t(bytes.get()) < size;
  }
};

class Memory {
public:
  /// Returns poisoned memory far from all other allocations, at an address that
  /// was never used before; null if there is no room.
  const Allocation *allocate(uint64_t size);
  /// Allocates at one of the fixed addresses, replacing what was there.
  const Allocation *allocateAt(uint64_t address, uint64_t size);
  /// Returns false unless an allocation starts at `address`.
  bool release(uint64_t address);

  /// Makes later calls of `allocate` keep track of what is written. Turning
  /// this off forgets what is known.
  void trackWrites(bool enable);
  /// Records whether the bytes, if they are tracked, hold a value.
  void markWritten(uint64_t address, uint64_t size, bool written = true) const;
  /// Gives bytes the state of those that they were copied from.
  void copyWritten(uint64_t to, uint64_t from, uint64_t size) const;

  /// Returns the allocation whose storage holds a byte of the host, or null.
  const Allocation *findByHost(const uint8_t *byte) const;
  /// Returns the allocation that holds all `size` bytes, or null.
  const Allocation *find(uint64_t address, uint64_t size) const;
  /// Says where a bad access lies in relation to the closest allocation.
  std::string describe(uint64_t address) const;

  uint64_t getUsedBytes() const { return usedBytes; }

private:
  std::map<uint64_t, Allocation> allocations;
  std::map<const uint8_t *, const Allocation *> allocationsByHost;
  bool tracksWrites = false;
  uint64_t nextAddress = heapAddress;
  uint64_t usedBytes = 0;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MEMORY_H
