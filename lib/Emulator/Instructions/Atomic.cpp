//===- Atomic.cpp - Atomic updates of memory ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Addressing.h"
#include "LaneFunction.h"
#include "Monitor/Monitor.h"
#include "Opcodes.h"
#include "SmallFloats.h"

#include <cmath>
#include <cstring>
#include <mutex>

using llvm::Twine;

namespace autosched::emulator {
namespace {

struct AtomicOpcode {
  /// Returns the new contents. Only a swap has a value to `compare` with.
  U64 (*update)(U64 old, U64 value, U64 compare);
  unsigned dwords;
  bool compares = false;
};

struct AtomicAccess {
  AtomicOpcode opcode;
  Resolver resolve;
  Address address;
  std::optional<Operand> result;
  unsigned valueIndex = 0;
  unsigned compareIndex = 0;

  void operator()(Wave &wave) const;
};

} // namespace

void AtomicAccess::operator()(Wave &wave) const {
  unsigned bytes = opcode.dwords * 4;
  LanePointers pointers;
  uint8_t outOfRange[8];
  if (!resolve(wave, address, bytes, AccessKind::Update, outOfRange, pointers))
    return;

  // Other threads run other workgroups, which share everything but LDS.
  static std::mutex globalMutex;
  std::unique_lock lock(globalMutex, std::defer_lock);
  if (address.space != Space::Lds)
    lock.lock();
  if (wave.monitor)
    wave.monitor->observe(
        wave, {AccessKind::Update, bytes, pointers, wave.getExec()});
  forActiveLanes(wave.getExec(), [&](unsigned lane) {
    auto read = [&](unsigned index) -> U64 {
      return bytes == 8 ? detail::loadLane<U64>(&wave.v[index], lane)
                        : wave.v[index][lane];
    };
    U64 old = 0;
    if (pointers[lane] != outOfRange)
      std::memcpy(&old, pointers[lane], bytes);
    U64 updated = opcode.update(old, read(valueIndex), read(compareIndex));
    std::memcpy(pointers[lane], &updated, bytes);
    for (unsigned dword = 0; result && dword < opcode.dwords; ++dword)
      wave.v[result->index + dword][lane] = old >> 32 * dword;
  });
}

static Action decodeLdsAtomic(Decoder &decoder, const AtomicOpcode &opcode,
                              bool returns) {
  AtomicAccess access = {opcode, getResolver(Space::Lds)};
  if (returns) {
    access.result = decoder.takeVector(opcode.dwords);
    decoder.loadLastOperand();
  }
  access.address = takeAddress(decoder, Space::Lds, [&] {
    if (opcode.compares)
      access.compareIndex = decoder.takeVector(opcode.dwords).index;
    access.valueIndex = decoder.takeVector(opcode.dwords).index;
  });
  // The renamed swap also takes its operands in the other order.
  if (decoder.getMnemonic().starts_with("ds_cmpstore"))
    std::swap(access.compareIndex, access.valueIndex);
  setQueue(decoder, Space::Lds, returns);
  return decoder.emit(access);
}

static Action decodeAtomic(Decoder &decoder, const AtomicOpcode &opcode,
                           Space space) {
  AtomicAccess access = {opcode, getResolver(space)};
  bool returns = decoder.takeFlag("glc") || decoder.takeFlag("sc0") ||
                 decoder.takeModifier("th").value_or("").ends_with("RETURN");
  setQueue(decoder, space, returns);
  if (returns && space != Space::Buffer) {
    access.result = decoder.takeVector(opcode.dwords);
    decoder.loadLastOperand();
  }
  access.address = takeAddress(decoder, space, [&] {
    Operand data =
        decoder.takeVector(opcode.dwords * (opcode.compares ? 2 : 1));
    access.valueIndex = data.index;
    access.compareIndex =
        opcode.compares ? data.index + opcode.dwords : data.index;
    if (returns && space == Space::Buffer) {
      access.result = data;
      decoder.loadLastOperand(opcode.dwords);
    }
  });
  return decoder.emit(access);
}

/// Adds `<space>_atomic_<name>` for each space.
static void addMemoryAtomic(OpcodeTable &table, const Twine &name,
                            const AtomicOpcode &opcode) {
  for (auto [prefix, space] : memorySpaces)
    table.add(prefix + ("_atomic_" + name),
              [opcode, space = space](Decoder &decoder) {
                return decodeAtomic(decoder, opcode, space);
              });
}

/// Adds `ds_<ldsName>_<ldsType>` and, for each space, `<space>_atomic_<name>`.
static void addAtomic(OpcodeTable &table, const Twine &ldsName,
                      const Twine &ldsType, const Twine &name,
                      const AtomicOpcode &opcode) {
  for (bool returns : {false, true})
    table.add("ds_" + ldsName + (returns ? "_rtn_" : "_") + ldsType,
              [=](Decoder &decoder) {
                return decodeLdsAtomic(decoder, opcode, returns);
              });
  addMemoryAtomic(table, name, opcode);
}

template <typename T, typename Function>
static AtomicOpcode combine(Function) {
  return {[](U64 old, U64 value, U64) -> U64 {
            using Bits = BitsOf<T>;
            return std::bit_cast<Bits>(T(Function()(
                std::bit_cast<T>(Bits(old)), std::bit_cast<T>(Bits(value)))));
          },
          sizeof(T) / 4};
}

template <typename T>
static void addIntegerAtomics(OpcodeTable &table) {
  using Signed = std::make_signed_t<T>;
  auto add = [&](const char *ldsName, const char *sign, const char *name,
                 const AtomicOpcode &opcode) {
    addAtomic(table, ldsName, sign + Twine(bitWidth<T>),
              name + Twine(sizeof(T) == 8 ? "_x2" : ""), opcode);
    // From gfx11 on, the type follows the name, in every space.
    llvm::StringRef plain =
        llvm::StringRef(name).ends_with("swap") ? name : ldsName;
    addMemoryAtomic(table, plain + "_" + sign + Twine(bitWidth<T>), opcode);
  };
  auto minimum = [](auto old, auto x) { return std::min(old, x); };
  auto maximum = [](auto old, auto x) { return std::max(old, x); };
  add("add", "u", "add", combine<T>(std::plus()));
  add("sub", "u", "sub", combine<T>(std::minus()));
  add("and", "b", "and", combine<T>(std::bit_and()));
  add("or", "b", "or", combine<T>(std::bit_or()));
  add("xor", "b", "xor", combine<T>(std::bit_xor()));
  add("min", "u", "umin", combine<T>(minimum));
  add("max", "u", "umax", combine<T>(maximum));
  add("min", "i", "smin", combine<Signed>(minimum));
  add("max", "i", "smax", combine<Signed>(maximum));
  add("inc", "u", "inc",
      combine<T>([](T old, T x) { return old >= x ? 0 : old + 1; }));
  add("dec", "u", "dec",
      combine<T>([](T old, T x) { return old == 0 || old > x ? x : old - 1; }));
  add("wrxchg", "b", "swap", combine<T>([](T, T x) { return x; }));
  for (const char *ldsName : {"cmpst", "cmpstore"})
    add(ldsName, "b", "cmpswap",
        {[](U64 old, U64 x, U64 compare) { return old == compare ? x : old; },
         sizeof(T) / 4, true});
}

template <typename T>
static void addFloatAtomics(OpcodeTable &table, const Twine &type) {
  addAtomic(table, "add", type, "add_" + type, combine<T>(std::plus()));
  auto addExtremum = [&](const Twine &name, const AtomicOpcode &opcode) {
    addAtomic(table, name, type, name + "_" + type, opcode);
    addMemoryAtomic(table, "f" + name + (sizeof(T) == 8 ? "_x2" : ""), opcode);
  };
  addExtremum("min", combine<T>([](T old, T x) { return std::fmin(old, x); }));
  addExtremum("max", combine<T>([](T old, T x) { return std::fmax(old, x); }));
}

static U16 addHalves(U16 a, U16 b) {
  return std::bit_cast<U16>(
      Half(std::bit_cast<Half>(a) + std::bit_cast<Half>(b)));
}

static U16 addBrainFloats(U16 a, U16 b) {
  return toBrain(toFloat({a}) + toFloat({b})).bits;
}

template <U16 (*Add)(U16, U16)>
static void addPackedAtomic(OpcodeTable &table, const Twine &type) {
  addAtomic(table, "pk_add", type, "pk_add_" + type,
            combine<U32>([](U32 old, U32 x) {
              return Add(old, x) | U32(Add(old >> 16, x >> 16)) << 16;
            }));
}

void addAtomicOpcodes(OpcodeTable &table) {
  addIntegerAtomics<U32>(table);
  addIntegerAtomics<U64>(table);
  addFloatAtomics<float>(table, "f32");
  addFloatAtomics<double>(table, "f64");
  addPackedAtomic<addHalves>(table, "f16");
  addPackedAtomic<addBrainFloats>(table, "bf16");
}

} // namespace autosched::emulator
