//===- LoadStore.cpp - Loads and stores -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Addressing.h"
#include "Bits.h"
#include "Opcodes.h"
#include "Vectorized.h"

#include <cstring>

using llvm::Twine;

namespace autosched::emulator {

/// Moves one piece between memory and the registers of the active lanes.
using Mover = void (*)(const LanePointers &pointers, Lanes *registers,
                       U64 exec);

template <typename Body>
[[gnu::always_inline]] static inline void forLanes(U64 exec, Body body) {
  if (exec != allLanes)
    return forActiveLanes(exec, body);
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    body(lane);
}

template <unsigned Dwords>
static void loadDwords(const LanePointers &pointers, Lanes *registers,
                       U64 exec) {
  forLanes(exec, [&](unsigned lane) {
    const uint8_t *from = pointers[lane];
    for (size_t dword = 0; dword < Dwords; ++dword)
      std::memcpy(&registers[dword][lane], from + 4 * dword, 4);
  });
}

using Quad = U32 __attribute__((vector_size(16)));

/// Loads 16 bytes for each of four lanes at a time, and transposes them. Inner
/// loops spend more time on this than on anything but arithmetic.
static void loadQuads(const LanePointers &pointers, Lanes *registers,
                      U64 exec) {
  if (exec != allLanes)
    return loadDwords<4>(pointers, registers, exec);
  for (unsigned lane = 0; lane < maxLanes; lane += 4) {
    Quad rows[4];
    for (unsigned row = 0; row < 4; ++row)
      std::memcpy(&rows[row], pointers[lane + row], sizeof(Quad));
    auto interleave = [](Quad a, Quad b) {
      return std::pair(Quad{a[0], b[0], a[1], b[1]},
                       Quad{a[2], b[2], a[3], b[3]});
    };
    auto [evenLow, evenHigh] = interleave(rows[0], rows[2]);
    auto [oddLow, oddHigh] = interleave(rows[1], rows[3]);
    std::tie(rows[0], rows[1]) = interleave(evenLow, oddLow);
    std::tie(rows[2], rows[3]) = interleave(evenHigh, oddHigh);
    for (unsigned dword = 0; dword < 4; ++dword)
      std::memcpy(&registers[dword][lane], &rows[dword], sizeof(Quad));
  }
}

template <unsigned Dwords>
static void storeDwords(const LanePointers &pointers, Lanes *registers,
                        U64 exec) {
  forLanes(exec, [&](unsigned lane) {
    uint8_t *to = pointers[lane];
    for (size_t dword = 0; dword < Dwords; ++dword)
      std::memcpy(to + 4 * dword, &registers[dword][lane], 4);
  });
}

/// Extends a `T` to a `Part` of the register, `Shift` bits up. With ECC on, as
/// on every emulated chip that has `d16` loads, the other half becomes zero.
template <typename T, typename Part = U32, unsigned Shift = 0>
static void loadNarrow(const LanePointers &pointers, Lanes *registers,
                       U64 exec) {
  forLanes(exec, [&](unsigned lane) {
    T value;
    std::memcpy(&value, pointers[lane], sizeof(T));
    registers[0][lane] = U32(Part(value)) << Shift;
  });
}

template <typename T, unsigned Shift = 0>
static void storeNarrow(const LanePointers &pointers, Lanes *registers,
                        U64 exec) {
  forLanes(exec, [&](unsigned lane) {
    T value = registers[0][lane] >> Shift;
    std::memcpy(pointers[lane], &value, sizeof(T));
  });
}

namespace {

struct Format {
  /// How the mnemonic ends for LDS, and for the other spaces.
  const char *ldsName;
  const char *name;
  unsigned bytes;
  Mover move;

  unsigned getDwords() const { return llvm::divideCeil(bytes, 4); }
};

/// An access of up to `Count` pieces, whose addresses are all taken before any
/// register is written.
template <unsigned Count>
struct Transfer {
  Resolver resolve;
  Mover move;
  unsigned bytes;
  bool isStore;
  unsigned pieces = Count;
  std::array<U16, Count> registers;
  std::array<Address, Count> addresses;

  void operator()(Wave &wave) const {
    std::array<LanePointers, Count> pointers;
    uint8_t outOfRange[4] = {};
    for (unsigned piece = 0; piece < pieces; ++piece)
      if (!resolve(wave, addresses[piece], bytes, isStore ? "writes" : "reads",
                   outOfRange, pointers[piece]))
        return;
    for (unsigned piece = 0; piece < pieces; ++piece)
      move(pointers[piece], &wave.v[registers[piece]], wave.getExec());
  }
};

} // namespace

constexpr Format loads[] = {
    {"b32", "dword", 4, loadDwords<1>},
    {"b64", "dwordx2", 8, loadDwords<2>},
    {"b96", "dwordx3", 12, loadDwords<3>},
    {"b128", "dwordx4", 16, loadQuads},
    {"u8", "ubyte", 1, loadNarrow<uint8_t>},
    {"i8", "sbyte", 1, loadNarrow<int8_t>},
    {"u16", "ushort", 2, loadNarrow<U16>},
    {"i16", "sshort", 2, loadNarrow<I16>},
    {"u8_d16", "ubyte_d16", 1, loadNarrow<uint8_t, U16>},
    {"i8_d16", "sbyte_d16", 1, loadNarrow<int8_t, U16>},
    {"u16_d16", "short_d16", 2, loadNarrow<U16, U16>},
    {"u8_d16_hi", "ubyte_d16_hi", 1, loadNarrow<uint8_t, U16, 16>},
    {"i8_d16_hi", "sbyte_d16_hi", 1, loadNarrow<int8_t, U16, 16>},
    {"u16_d16_hi", "short_d16_hi", 2, loadNarrow<U16, U16, 16>},
};

constexpr Format stores[] = {
    {"b32", "dword", 4, storeDwords<1>},
    {"b64", "dwordx2", 8, storeDwords<2>},
    {"b96", "dwordx3", 12, storeDwords<3>},
    {"b128", "dwordx4", 16, storeDwords<4>},
    {"b8", "byte", 1, storeNarrow<uint8_t>},
    {"b16", "short", 2, storeNarrow<U16>},
    {"b8_d16_hi", "byte_d16_hi", 1, storeNarrow<uint8_t, 16>},
    {"b16_d16_hi", "short_d16_hi", 2, storeNarrow<U16, 16>},
};

static Action decodeTransfer(Decoder &decoder, Space space,
                             const Format &format, bool isStore) {
  Operand data;
  auto takeData = [&] { data = decoder.takeVector(format.getDwords()); };
  if (!isStore)
    takeData();
  Address address = takeAddress(decoder, space, [&] {
    if (isStore)
      takeData();
  });
  if (space != Space::Buffer || format.bytes <= 4)
    return decoder.emit(Transfer<1>{getResolver(space),
                                    format.move,
                                    format.bytes,
                                    isStore,
                                    1,
                                    {data.index},
                                    {address}});

  // A buffer checks the range of each dword on its own.
  Transfer<4> transfer = {getResolver(space),
                          isStore ? storeDwords<1> : loadDwords<1>, 4, isStore,
                          format.getDwords()};
  for (unsigned piece = 0; piece < transfer.pieces;
       ++piece, address.offset += 4) {
    transfer.registers[piece] = data.index + piece;
    transfer.addresses[piece] = address;
  }
  return decoder.emit(transfer);
}

/// Decodes `ds_read2` or `ds_write2`, whose offsets count `stride` elements.
static Action decodeLdsPair(Decoder &decoder, const Format &format,
                            unsigned stride, bool isStore) {
  Transfer<2> transfer = {getResolver(Space::Lds), format.move, format.bytes,
                          isStore};
  unsigned dwords = format.getDwords();
  if (!isStore) {
    U16 first = decoder.takeVector(2 * dwords).index;
    transfer.registers = {first, U16(first + dwords)};
  }
  transfer.addresses.fill(takeAddress(decoder, Space::Lds, [&] {
    if (isStore)
      transfer.registers = {decoder.takeVector(dwords).index,
                            decoder.takeVector(dwords).index};
  }));
  for (auto [address, name] :
       llvm::zip(transfer.addresses, std::array{"offset0", "offset1"}))
    address.offset =
        decoder.takeNumber(name).value_or(0) * stride * format.bytes;
  return decoder.emit(transfer);
}

static Action decodeScalarLoad(Decoder &decoder, unsigned dwords) {
  Operand result = decoder.takeScalar(dwords);
  Operand base = decoder.takeScalar(2);
  // A register, a constant, or a register and then `offset:`.
  llvm::StringRef token = decoder.takeToken();
  I64 offset = 0;
  Operand variable;
  if (token.getAsInteger(0, offset))
    variable = decoder.parseOperand(token, typeOf<U32>);
  offset += decoder.takeNumber("offset").value_or(0);
  takeCachePolicy(decoder);
  return decoder.emit([=](Wave &wave) {
    U64 address = wave.read(base) + wave.read(variable) + offset;
    // LLVM widens scalar loads past the end of the data, where that cannot
    // fault, so only the first byte has to exist.
    const Allocation *allocation = wave.memory->find(address, 1);
    if (allocation && address % 4 == 0)
      std::memcpy(&wave.s[result.index], allocation->at(address),
                  size_t(dwords) * 4);
    else
      wave.stop(fail(Code::IllegalAddress,
                     "the wave reads {0} bytes at global address {1:x}, {2}",
                     dwords * 4, address,
                     allocation ? "but needs a multiple of 4"
                                : wave.memory->describe(address)));
  });
}

static void addTransfers(OpcodeTable &table, llvm::ArrayRef<Format> formats,
                         bool isStore) {
  std::string ldsPrefix = isStore ? "ds_write" : "ds_read";
  for (const Format &format : formats) {
    auto add = [&](const Twine &mnemonic, Space space) {
      table.add(mnemonic, [=](Decoder &decoder) {
        return decodeTransfer(decoder, space, format, isStore);
      });
    };
    add(ldsPrefix + "_" + format.ldsName, Space::Lds);
    for (auto [prefix, space] : memorySpaces)
      add(prefix + Twine(isStore ? "_store_" : "_load_") + format.name, space);
  }
  for (const Format &format : formats.take_front(2))
    for (unsigned stride : {1, 64})
      table.add(ldsPrefix + (stride == 1 ? "2_" : "2st64_") + format.ldsName,
                [=](Decoder &decoder) {
                  return decodeLdsPair(decoder, format, stride, isStore);
                });
}

void addLoadStoreOpcodes(OpcodeTable &table) {
  addTransfers(table, loads, /*isStore=*/false);
  addTransfers(table, stores, /*isStore=*/true);
  for (unsigned dwords : {1, 2, 4, 8, 16})
    table.add(
        "s_load_dword" + (dwords == 1 ? "" : "x" + std::to_string(dwords)),
        [=](Decoder &decoder) { return decodeScalarLoad(decoder, dwords); });
}

} // namespace autosched::emulator
