//===- Addressing.cpp - Finds and checks what each lane accesses ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Addressing.h"

#include "Bits.h"
#include "Monitor/Access.h"
#include "Vectorized.h"

namespace autosched::emulator {

void takeCachePolicy(Decoder &decoder) {
  for (const char *flag : {"glc", "slc", "sc0", "sc1", "nt", "dlc", "scc"})
    decoder.takeFlag(flag);
  decoder.takeModifier("th");
  decoder.takeModifier("scope");
}

void setQueue(Decoder &decoder, Space space, bool returnsData) {
  bool countsAsLoad = returnsData || !decoder.chip.family.countsStoresApart;
  if (space == Space::Lds)
    decoder.setQueue(Queue::Lds);
  else if (space == Space::Flat)
    decoder.setQueue(countsAsLoad ? Queue::Flat : Queue::FlatStore);
  else if (countsAsLoad)
    decoder.setQueue(Queue::Vector);
}

Address takeAddress(Decoder &decoder, Space space,
                    llvm::function_ref<void()> takeData) {
  Address address = {space};
  switch (space) {
  case Space::Lds:
  case Space::Flat:
    address.perLane = decoder.takeVector(space == Space::Flat ? 2 : 1);
    takeData();
    break;
  case Space::Global: {
    // The VGPRs hold the whole address, or an offset from the SGPRs that
    // follow.
    llvm::StringRef token = decoder.takeToken();
    takeData();
    bool isWhole = decoder.takeOff();
    address.perLane =
        decoder.parseOperand(token, isWhole ? typeOf<U64> : typeOf<U32>);
    if (!isWhole)
      address.uniform = decoder.takeScalar(2);
    break;
  }
  case Space::Scratch:
    if (!decoder.takeOff())
      address.perLane = decoder.takeVector(1);
    takeData();
    if (!decoder.takeOff())
      address.uniform = decoder.takeScalar(1);
    break;
  case Space::Buffer:
    takeData();
    if (decoder.takeFlag("offen") || !decoder.takeOff())
      address.perLane = decoder.takeVector(1);
    address.resource = decoder.takeScalar(4);
    address.uniform = decoder.takeUniform(typeOf<U32>);
    break;
  }
  address.offset = decoder.takeNumber("offset").value_or(0);
  takeCachePolicy(decoder);
  return address;
}

namespace {
/// Checks an access one lane at a time, and explains what is wrong with it.
struct LaneChecker {
  Wave &wave;
  unsigned bytes;
  AccessKind kind;

  uint8_t *refuse(unsigned lane, const char *space, U64 address,
                  const std::string &reason) const {
    wave.stop(fail(Code::IllegalAddress,
                   "lane {0} {1} {2} bytes at {3} address {4:x}, {5}", lane,
                   getVerb(kind), bytes, space, address, reason),
              lane);
    return nullptr;
  }

  uint8_t *findLds(unsigned lane, U32 address, unsigned alignment = 1) const {
    if (U64(address) + bytes > wave.lds.size())
      return refuse(
          lane, "LDS", address,
          llvm::formatv("but the workgroup has {0} bytes", wave.lds.size()));
    if (address % alignment)
      return refuse(lane, "LDS", address,
                    llvm::formatv("but {0} needs a multiple of {1}",
                                  wave.chip->name, alignment));
    return &wave.lds[address];
  }

  uint8_t *findScratch(unsigned lane, U32 address) const {
    if (U64(address) + bytes > wave.scratchBytesPerLane)
      return refuse(
          lane, "scratch", address,
          llvm::formatv("but a lane has {0} bytes", wave.scratchBytesPerLane));
    return wave.scratch + size_t(lane) * wave.scratchBytesPerLane + address;
  }

  uint8_t *findGlobal(unsigned lane, U64 address) const {
    if (const Allocation *allocation =
            wave.memory->find(address, getNeededBytes(kind, address, bytes)))
      return allocation->at(address);
    return refuse(lane, "global", address, wave.memory->describe(address));
  }

  uint8_t *findFlat(unsigned lane, U64 address) const {
    if (address >> 32 == ldsAperture >> 32)
      return findLds(lane, address);
    if (address >> 32 == scratchAperture >> 32)
      return findScratch(lane, address);
    return findGlobal(lane, address);
  }

  template <typename Find>
  bool findAll(LanePointers &pointers, Find find) const {
    for (U64 mask = wave.getExec(); mask; mask &= mask - 1) {
      unsigned lane = llvm::countr_zero(mask);
      if (!(pointers[lane] = find(lane)))
        return false;
    }
    return true;
  }
};
} // namespace

static U32 getLaneOffset(const Wave &wave, const Address &address,
                         unsigned lane) {
  return address.offset +
         (address.perLane.isVector() ? wave.v[address.perLane.index][lane] : 0);
}

// The two common spaces check all lanes at once, and look at single lanes only
// if that fails. Inactive lanes get pointers that nobody follows.

[[gnu::always_inline]] static inline bool
resolveLds(Wave &wave, const Address &address, unsigned bytes, AccessKind kind,
           uint8_t *, LanePointers &pointers) {
  unsigned alignment =
      wave.chip->family.unalignedLds ? 1 : llvm::bit_ceil(bytes);
  Lanes active;
  expandMask(wave.getExec(), active);
  const Lanes &base = wave.v[address.perLane.index];
  auto lds = reinterpret_cast<uintptr_t>(wave.lds.data());
  U32 offset = address.offset, highest = 0, anyBits = 0;
#pragma omp simd reduction(max : highest) reduction(| : anyBits)
  for (unsigned lane = 0; lane < maxLanes; ++lane) {
    U32 at = (base[lane] + offset) & active[lane];
    highest = at > highest ? at : highest;
    anyBits |= at;
    pointers[lane] = reinterpret_cast<uint8_t *>(lds + at);
  }
  if (U64(highest) + bytes <= wave.lds.size() && !(anyBits & (alignment - 1)))
    return true;
  LaneChecker checker = {wave, bytes, kind};
  return checker.findAll(pointers, [&](unsigned lane) {
    return checker.findLds(lane, base[lane] + offset, alignment);
  });
}

[[gnu::always_inline]] static inline bool
resolveGlobal(Wave &wave, const Address &address, unsigned bytes,
              AccessKind kind, uint8_t *, LanePointers &pointers) {
  U64 exec = wave.getExec();
  if (!exec)
    return true;
  const Lanes *base = &wave.v[address.perLane.index];
  const Lanes &high = base[address.perLane.dwords - 1];
  U64 uniform = wave.read(address.uniform) + address.offset;
  U32 highMask = address.perLane.dwords == 2 ? ~0u : 0;
  auto getAddress = [=, &high](unsigned lane) {
    return uniform + (base[0][lane] | U64(high[lane] & highMask) << 32);
  };

  if (const Allocation *allocation =
          wave.memory->find(getAddress(llvm::countr_zero(exec)), bytes)) {
    auto host = reinterpret_cast<uintptr_t>(allocation->bytes.get());
    U64 first = allocation->address, highest = 0;
#pragma omp simd reduction(max : highest)
    for (U64 lane = 0; lane < maxLanes; ++lane) {
      U64 at = (getAddress(lane) - first) & -(exec >> lane & 1);
      highest = at > highest ? at : highest;
      pointers[lane] = reinterpret_cast<uint8_t *>(host + at);
    }
    if (highest <= allocation->size - bytes)
      return true;
  }
  LaneChecker checker = {wave, bytes, kind};
  return checker.findAll(pointers, [&](unsigned lane) {
    return address.space == Space::Flat
               ? checker.findFlat(lane, getAddress(lane))
               : checker.findGlobal(lane, getAddress(lane));
  });
}

static bool resolveScratch(Wave &wave, const Address &address, unsigned bytes,
                           AccessKind kind, uint8_t *, LanePointers &pointers) {
  LaneChecker checker = {wave, bytes, kind};
  return checker.findAll(pointers, [&](unsigned lane) {
    return checker.findScratch(lane, wave.read(address.uniform) +
                                         getLaneOffset(wave, address, lane));
  });
}

static bool resolveBuffer(Wave &wave, const Address &address, unsigned bytes,
                          AccessKind kind, uint8_t *outOfRange,
                          LanePointers &pointers) {
  BufferResource resource = {wave.readPair(address.resource.index),
                             wave.readPair(address.resource.index + 2)};
  U64 base = resource.getBase() + wave.read(address.uniform);
  LaneChecker checker = {wave, bytes, kind};
  if (resource.isScratch()) {
    // The lanes' scratch is interleaved, so the base counts bytes of all lanes.
    U32 start = (base - scratchBufferAddress) / wave.size;
    return checker.findAll(pointers, [&](unsigned lane) {
      return checker.findScratch(lane,
                                 start + getLaneOffset(wave, address, lane));
    });
  }
  if (!resource.isRaw()) {
    wave.stop(fail(Code::LaunchFailure,
                   "buffers with a stride or swizzle are not supported"));
    return false;
  }
  if (wave.chip->family.selectsRangeCheck && !resource.checksOffsets()) {
    wave.stop(fail(Code::LaunchFailure,
                   "on {0}, a buffer without a stride needs OOB_SELECT 3",
                   wave.chip->name));
    return false;
  }
  return checker.findAll(pointers, [&](unsigned lane) {
    U64 offset = getLaneOffset(wave, address, lane);
    return offset + bytes > resource.getSize()
               ? outOfRange
               : checker.findGlobal(lane, base + offset);
  });
}

Resolver getResolver(Space space) {
  switch (space) {
  case Space::Lds:
    return getVectorized<resolveLds>();
  case Space::Flat:
  case Space::Global:
    return getVectorized<resolveGlobal>();
  case Space::Scratch:
    return resolveScratch;
  case Space::Buffer:
    return resolveBuffer;
  }
  llvm_unreachable("unknown space");
}

} // namespace autosched::emulator
