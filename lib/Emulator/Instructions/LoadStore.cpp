//===- LoadStore.cpp - Loads and stores -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Addressing.h"
#include "Bits.h"
#include "Monitor/Monitor.h"
#include "Opcodes.h"
#include "Vectorized.h"

#include <cstring>

using llvm::Twine;

namespace autosched::emulator {

/// Moves one piece between memory and the registers of the active lanes.
using Mover = void (*)(const LanePointers &pointers, Lanes *registers,
                       U64 exec);

/// Returns 32 or 64 if just that many first lanes are active, and else 0.
static unsigned countDenseLanes(U64 exec) {
  return exec == allLanes ? 64 : exec == UINT32_MAX ? 32 : 0;
}

template <typename Body>
[[gnu::always_inline]] static inline void forLanes(U64 exec, Body body) {
  unsigned count = countDenseLanes(exec);
  if (!count)
    return forActiveLanes(exec, body);
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < count; ++lane)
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
  unsigned count = countDenseLanes(exec);
  if (!count)
    return loadDwords<4>(pointers, registers, exec);
  for (unsigned lane = 0; lane < count; lane += 4) {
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

/// Extends a `T` to a `Part` of the register, `Shift` bits up. The `Kept` bits
/// of the register stay.
template <typename T, typename Part = U32, unsigned Shift = 0, U32 Kept = 0>
static void loadNarrow(const LanePointers &pointers, Lanes *registers,
                       U64 exec) {
  forLanes(exec, [&](unsigned lane) {
    T value;
    std::memcpy(&value, pointers[lane], sizeof(T));
    registers[0][lane] =
        U32(Part(value)) << Shift | (registers[0][lane] & Kept);
  });
}

/// Each 16 lanes load a matrix of `T`, 8 bytes each, and get its transpose.
template <typename T>
static void loadTransposed(const LanePointers &pointers, Lanes *registers,
                           U64 exec) {
  constexpr unsigned count = 8 / sizeof(T), lanesPerRow = 16 / count;
  forLanes(exec, [&](unsigned lane) {
    U64 column = 0;
    for (unsigned row = 0; row < count; ++row) {
      unsigned from = (lane & ~15u) + row * lanesPerRow + lane % 16 / count;
      T element = T(poison);
      if (exec >> from & 1)
        std::memcpy(&element, pointers[from] + lane % count * sizeof(T),
                    sizeof(T));
      column |= U64(element) << row * bitWidth<T>;
    }
    registers[0][lane] = column;
    registers[1][lane] = column >> 32;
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
  /// How the mnemonic ends for LDS, and for the other spaces before and since
  /// gfx11.
  const char *ldsName;
  const char *name;
  const char *newerName;
  unsigned bytes;
  Mover move;
  /// Set if only one half of the register is touched: whether the high one.
  std::optional<bool> half;
  /// With ECC on, a load into one half makes the other zero.
  Mover moveWithEcc = nullptr;

  unsigned getDwords() const { return llvm::divideCeil(bytes, 4); }
};

/// An access of up to `Count` pieces, whose addresses are all taken before any
/// register is written.
template <unsigned Count>
struct Transfer {
  Resolver resolve;
  Mover move;
  unsigned bytes;
  AccessKind kind;
  unsigned pieces = Count;
  std::array<U16, Count> registers;
  std::array<Address, Count> addresses;

  void operator()(Wave &wave) const { run(wave, wave.v.data()); }
  /// `registers` count from `file`.
  void run(Wave &wave, Lanes *file) const {
    std::array<LanePointers, Count> pointers;
    uint8_t outOfRange[4] = {};
    for (unsigned piece = 0; piece < pieces; ++piece)
      if (!resolve(wave, addresses[piece], bytes, kind, outOfRange,
                   pointers[piece]))
        return;
    for (unsigned piece = 0; wave.monitor && piece < pieces; ++piece)
      wave.monitor->observe(wave,
                            {kind, bytes, pointers[piece], wave.getExec()});
    for (unsigned piece = 0; piece < pieces; ++piece)
      move(pointers[piece], file + registers[piece], wave.getExec());
  }
};

} // namespace

template <typename T, bool High>
static constexpr Format loadHalf(const char *ldsName, const char *name,
                                 const char *newerName) {
  constexpr unsigned shift = High ? 16 : 0;
  return {ldsName,
          name,
          newerName,
          sizeof(T),
          loadNarrow<T, U16, shift, ~(0xffffu << shift)>,
          High,
          loadNarrow<T, U16, shift>};
}

constexpr Format loads[] = {
    {"b32", "dword", "b32", 4, loadDwords<1>},
    {"b64", "dwordx2", "b64", 8, loadDwords<2>},
    {"b96", "dwordx3", "b96", 12, loadDwords<3>},
    {"b128", "dwordx4", "b128", 16, loadQuads},
    {"u8", "ubyte", "u8", 1, loadNarrow<uint8_t>},
    {"i8", "sbyte", "i8", 1, loadNarrow<int8_t>},
    {"u16", "ushort", "u16", 2, loadNarrow<U16>},
    {"i16", "sshort", "i16", 2, loadNarrow<I16>},
    loadHalf<uint8_t, false>("u8_d16", "ubyte_d16", "d16_u8"),
    loadHalf<int8_t, false>("i8_d16", "sbyte_d16", "d16_i8"),
    loadHalf<U16, false>("u16_d16", "short_d16", "d16_b16"),
    loadHalf<uint8_t, true>("u8_d16_hi", "ubyte_d16_hi", "d16_hi_u8"),
    loadHalf<int8_t, true>("i8_d16_hi", "sbyte_d16_hi", "d16_hi_i8"),
    loadHalf<U16, true>("u16_d16_hi", "short_d16_hi", "d16_hi_b16"),
};

constexpr Format transposingLoads[] = {
    {"b64_tr_b8", "", "", 8, loadTransposed<uint8_t>},
    {"b64_tr_b16", "", "", 8, loadTransposed<U16>},
};

constexpr Format stores[] = {
    {"b32", "dword", "b32", 4, storeDwords<1>},
    {"b64", "dwordx2", "b64", 8, storeDwords<2>},
    {"b96", "dwordx3", "b96", 12, storeDwords<3>},
    {"b128", "dwordx4", "b128", 16, storeDwords<4>},
    {"b8", "byte", "b8", 1, storeNarrow<uint8_t>, false},
    {"b16", "short", "b16", 2, storeNarrow<U16>, false},
    {"b8_d16_hi", "byte_d16_hi", "d16_hi_b8", 1, storeNarrow<uint8_t, 16>,
     true},
    {"b16_d16_hi", "short_d16_hi", "d16_hi_b16", 2, storeNarrow<U16, 16>, true},
};

static AccessKind getKind(bool isStore) {
  return isStore ? AccessKind::Write : AccessKind::Read;
}

/// Makes a piece of each dword, since a buffer checks their ranges one by one.
static Transfer<4> splitIntoDwords(Address address, unsigned firstRegister,
                                   unsigned dwords, bool isStore) {
  Transfer<4> transfer = {getResolver(address.space),
                          isStore ? storeDwords<1> : loadDwords<1>, 4,
                          getKind(isStore), dwords};
  for (unsigned piece = 0; piece < dwords; ++piece, address.offset += 4) {
    transfer.registers[piece] = firstRegister + piece;
    transfer.addresses[piece] = address;
  }
  return transfer;
}

/// Decodes a load whose lanes' data go side by side into LDS, from m0 on.
static Action decodeLoadToLds(Decoder &decoder, Space space,
                              const Format &format) {
  if (format.bytes != 4 && format.bytes != 16)
    decoder.reject("only 4 and 16 bytes can be loaded into LDS");
  Address address = takeAddress(decoder, space, [] {});
  setQueue(decoder, space, /*returnsData=*/true);
  Transfer<4> load =
      splitIntoDwords(address, 0, format.getDwords(), /*isStore=*/false);
  return decoder.emit([=, bytes = format.bytes](Wave &wave) {
    Lanes data[4];
    load.run(wave, data);
    LanePointers pointers = {};
    forActiveLanes(wave.getExec(), [&](unsigned lane) {
      U64 at = U64(wave.s[m0Index] + address.offset) + U64(lane) * bytes;
      if (at + bytes <= wave.lds.size())
        pointers[lane] = &wave.lds[at];
      else
        wave.stop(
            fail(Code::IllegalAddress,
                 "lane {0} writes {1} bytes at LDS address {2:x}, but the "
                 "workgroup has {3} bytes",
                 lane, bytes, at, wave.lds.size()),
            lane);
    });
    if (wave.state == Wave::State::Faulted)
      return;
    if (wave.monitor)
      wave.monitor->observe(
          wave, {AccessKind::Write, bytes, pointers, wave.getExec()});
    (bytes == 4 ? storeDwords<1> : storeDwords<4>)(pointers, data,
                                                   wave.getExec());
  });
}

static Action decodeTransfer(Decoder &decoder, Space space,
                             const Format &format, bool isStore) {
  if (!isStore && (decoder.takeFlag("lds") ||
                   decoder.getMnemonic().starts_with("global_load_lds")))
    return decodeLoadToLds(decoder, space, format);
  bool zeroesHalf = format.moveWithEcc && decoder.chip.hasEcc();
  Operand data;
  auto takeData = [&] {
    data = decoder.takeVector(format.getDwords());
    if (format.half && !zeroesHalf)
      decoder.narrowLastOperand(*format.half);
  };
  if (!isStore) {
    takeData();
    decoder.loadLastOperand();
  }
  Address address = takeAddress(decoder, space, [&] {
    if (isStore)
      takeData();
  });
  setQueue(decoder, space, /*returnsData=*/!isStore);
  if (space != Space::Buffer || format.bytes <= 4)
    return decoder.emit(
        Transfer<1>{getResolver(space),
                    zeroesHalf ? format.moveWithEcc : format.move,
                    format.bytes,
                    getKind(isStore),
                    1,
                    {data.index},
                    {address}});
  return decoder.emit(
      splitIntoDwords(address, data.index, format.getDwords(), isStore));
}

/// Decodes `ds_read2` or `ds_write2`, whose offsets count `stride` elements.
static Action decodeLdsPair(Decoder &decoder, const Format &format,
                            unsigned stride, bool isStore) {
  Transfer<2> transfer = {getResolver(Space::Lds), format.move, format.bytes,
                          getKind(isStore)};
  setQueue(decoder, Space::Lds, /*returnsData=*/!isStore);
  unsigned dwords = format.getDwords();
  if (!isStore) {
    U16 first = decoder.takeVector(2 * dwords).index;
    decoder.loadLastOperand();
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

static Action decodeScalarLoad(Decoder &decoder, unsigned bytes,
                               bool isSigned) {
  Operand result = decoder.takeScalar(llvm::divideCeil(bytes, 4));
  decoder.loadLastOperand();
  decoder.setQueue(Queue::Scalar);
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
    unsigned alignment = std::min(bytes, 4u);
    if (!allocation || address % alignment)
      return wave.stop(fail(
          Code::IllegalAddress,
          "the wave reads {0} bytes at global address {1:x}, {2}", bytes,
          address,
          allocation ? "but needs a multiple of " + std::to_string(alignment)
                     : wave.memory->describe(address)));
    if (wave.monitor)
      wave.monitor->observeScalarLoad(wave, *allocation, address, bytes);
    U32 &first = wave.s[result.index];
    std::memcpy(&first, allocation->at(address), bytes);
    first = isSigned ? extractBits<I32>(first, 0, 8 * bytes)
                     : extractBits(first, 0, 8 * bytes);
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
      for (const char *name : {format.name, format.newerName})
        add(prefix + Twine(isStore ? "_store_" : "_load_") + name, space);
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
  for (const char *name : {"dword", "dwordx4"})
    table.add(Twine("global_load_lds_") + name,
              table.decoders.at(std::string("global_load_") + name));
  for (const Format &format : transposingLoads)
    table.add(Twine("ds_read_") + format.ldsName, [&format](Decoder &decoder) {
      return decodeTransfer(decoder, Space::Lds, format, /*isStore=*/false);
    });

  auto addScalarLoad = [&](const Twine &name, unsigned bytes, bool isSigned) {
    table.add("s_load_" + name, [=](Decoder &decoder) {
      return decodeScalarLoad(decoder, bytes, isSigned);
    });
  };
  for (unsigned dwords : {1, 2, 3, 4, 8, 16}) {
    addScalarLoad(dwords == 1 ? "dword" : "dwordx" + std::to_string(dwords),
                  4 * dwords, /*isSigned=*/false);
    addScalarLoad("b" + Twine(32 * dwords), 4 * dwords, /*isSigned=*/false);
  }
  for (unsigned bytes : {1, 2})
    for (bool isSigned : {false, true})
      addScalarLoad((isSigned ? "i" : "u") + Twine(8 * bytes), bytes, isSigned);
}

} // namespace autosched::emulator
