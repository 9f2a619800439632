//===- CrossLane.cpp - Moves between lanes --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

namespace autosched::emulator {

/// Gives the lane from which a lane reads.
using LaneMap = std::function<int(int lane)>;

/// Takes the DPP control, if there is one. A row is 16 lanes.
static LaneMap takeLaneMap(Decoder &decoder) {
  constexpr int none = LanePermutation::none;
  if (auto quad = decoder.takeList("quad_perm", 2))
    return [=](int lane) { return (lane & ~3) | (*quad >> lane % 4 * 2 & 3); };
  if (auto n = decoder.takeNumber("row_shl"))
    return [=](int lane) { return lane % 16 + *n < 16 ? lane + *n : none; };
  if (auto n = decoder.takeNumber("row_shr"))
    return [=](int lane) { return lane % 16 >= *n ? lane - *n : none; };
  if (auto n = decoder.takeNumber("row_ror"))
    return [=](int lane) { return (lane & ~15) | ((lane - *n) & 15); };
  if (auto n = decoder.takeNumber("row_newbcast"))
    return [=](int lane) { return (lane & ~15) | (*n & 15); };
  if (auto n = decoder.takeNumber("row_share"))
    return [=](int lane) { return (lane & ~15) | (*n & 15); };
  if (auto n = decoder.takeNumber("row_xmask"))
    return [=](int lane) { return lane ^ (*n & 15); };
  if (auto eight = decoder.takeList("dpp8", 3))
    return [=](int lane) { return (lane & ~7) | (*eight >> lane % 8 * 3 & 7); };
  if (decoder.takeFlag("row_mirror"))
    return [](int lane) { return lane ^ 15; };
  if (decoder.takeFlag("row_half_mirror"))
    return [](int lane) { return lane ^ 7; };
  if (decoder.takeFlag("row_bcast:15"))
    return [](int lane) { return lane >= 16 ? (lane & ~15) - 1 : none; };
  if (decoder.takeFlag("row_bcast:31"))
    return [](int lane) { return lane >= 32 ? 31 : none; };
  if (decoder.takeFlag("wave_shl:1"))
    return [](int lane) { return lane < 63 ? lane + 1 : none; };
  if (decoder.takeFlag("wave_shr:1"))
    return [](int lane) { return lane > 0 ? lane - 1 : none; };
  if (decoder.takeFlag("wave_rol:1"))
    return [](int lane) { return (lane + 1) & 63; };
  if (decoder.takeFlag("wave_ror:1"))
    return [](int lane) { return (lane - 1) & 63; };
  return nullptr;
}

const LanePermutation *takePermutation(Decoder &decoder) {
  LaneMap map = takeLaneMap(decoder);
  if (!map)
    return nullptr;
  std::optional<I64> rowMask = decoder.takeNumber("row_mask");
  I64 rows = rowMask.value_or(15);
  I64 banks = decoder.takeNumber("bank_mask").value_or(15);
  LanePermutation permutation = {
      // DPP8 has neither masks nor a choice here.
      .readsZero = decoder.takeFlag("bound_ctrl:1") || !rowMask,
      .readsInactive = decoder.takeFlag("fi:1")};
  for (unsigned lane = 0; lane < maxLanes; ++lane) {
    permutation.sourceLane[lane] = map(lane);
    permutation.writtenLanes |=
        U64(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
  }
  return decoder.store(permutation);
}

static void addLaneAccesses(OpcodeTable &table) {
  table.add("v_readfirstlane_b32", [](Decoder &decoder) {
    Operand result = decoder.takeScalar(1);
    Operand source = decoder.takeVector(1);
    return decoder.emit([=](Wave &wave) {
      wave.write(result, wave.v[source.index][wave.getFirstLane()]);
    });
  });
  table.add("v_readlane_b32", [](Decoder &decoder) {
    Operand result = decoder.takeScalar(1);
    Operand source = decoder.takeVector(1);
    Operand lane = decoder.takeUniform(typeOf<U32>);
    return decoder.emit([=](Wave &wave) {
      wave.write(result, wave.v[source.index][wave.read(lane) % wave.size]);
    });
  });
  table.add("v_writelane_b32", [](Decoder &decoder) {
    Operand result = decoder.takeVector(1);
    Operand source = decoder.takeUniform(typeOf<U32>);
    Operand lane = decoder.takeUniform(typeOf<U32>);
    return decoder.emit([=](Wave &wave) {
      wave.v[result.index][wave.read(lane) % wave.size] = wave.read(source);
    });
  });
  table.add("v_swap_b32", [](Decoder &decoder) {
    Operand a = decoder.takeVector(1);
    Operand b = decoder.takeVector(1);
    return decoder.emit([=](Wave &wave) {
      forActiveLanes(wave.getExec(), [&](unsigned lane) {
        std::swap(wave.v[a.index][lane], wave.v[b.index][lane]);
      });
    });
  });
}

/// Counts the set bits, in the half of a mask that starts at `FirstLane`, of
/// the lanes below each lane.
template <unsigned FirstLane>
static VectorOpcode countLowerLanes() {
  static constexpr ValueType sources[] = {typeOf<U32>, typeOf<U32>};
  auto count = [](const LaneArguments &arguments) {
    for (unsigned lane = 0; lane < maxLanes; ++lane) {
      U32 lower = llvm::maskTrailingOnes<U64>(lane) >> FirstLane;
      (*arguments.result)[lane] =
          llvm::popcount((*arguments.sources[0])[lane] & lower) +
          (*arguments.sources[1])[lane];
    }
  };
  return {.function = count, .sources = sources};
}

/// Gives each active lane the value of lane `getSource(lane)`, or zero if that
/// one is inactive.
template <typename GetSource>
static void gather(Wave &wave, Operand result, Operand data,
                   GetSource getSource) {
  U64 exec = wave.getExec();
  Lanes gathered;
  for (unsigned lane = 0; lane < maxLanes; ++lane) {
    unsigned from = getSource(lane) % maxLanes;
    gathered[lane] = exec >> from & 1 ? wave.v[data.index][from] : 0;
  }
  copyLanes(gathered, wave.v[result.index], exec);
}

/// These instructions touch no LDS, but answer in order with those that do.
static Operand takeLdsResult(Decoder &decoder) {
  Operand result = decoder.takeVector(1);
  decoder.loadLastOperand();
  decoder.setQueue(Queue::Lds);
  return result;
}

static Action decodePermute(Decoder &decoder, bool isBackward) {
  Operand result = takeLdsResult(decoder);
  Operand address = decoder.takeVector(1);
  Operand data = decoder.takeVector(1);
  U32 offset = decoder.takeNumber("offset").value_or(0);
  unsigned reach = decoder.chip.family.permutesWithin32 ? 32 : decoder.waveSize;
  return decoder.emit([=](Wave &wave) {
    auto getPartner = [&](unsigned lane) {
      return (lane & -reach) |
             ((wave.v[address.index][lane] + offset) / 4 & (reach - 1));
    };
    if (isBackward)
      return gather(wave, result, data, getPartner);
    Lanes scattered = {};
    forActiveLanes(wave.getExec(), [&](unsigned lane) {
      scattered[getPartner(lane)] = wave.v[data.index][lane];
    });
    copyLanes(scattered, wave.v[result.index], wave.getExec());
  });
}

static Action decodeSwizzle(Decoder &decoder) {
  Operand result = takeLdsResult(decoder);
  Operand data = decoder.takeVector(1);
  decoder.takeModifier("offset");
  unsigned pattern = decoder.firstWord & 0xffff;
  if (pattern >= 0xc000)
    decoder.reject("unsupported swizzle mode");
  return decoder.emit([=](Wave &wave) {
    gather(wave, result, data, [&](unsigned lane) {
      if (pattern & 0x8000)
        return (lane & ~3u) | (pattern >> lane % 4 * 2 & 3);
      // Three masks of five bits act on the lane's number among 32.
      return (lane & 32) |
             ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
    });
  });
}

/// Each lane reads the lane of its row, or of the neighbouring row, that four
/// bits of two scalars, or a VGPR, name.
static Action decodeRowPermute(Decoder &decoder, unsigned rowFlip,
                               bool isVariable) {
  Operand result = decoder.takeVector(1);
  Operand data = decoder.takeVector(1);
  Operand low =
      isVariable ? decoder.takeVector(1) : decoder.takeUniform(typeOf<U32>);
  Operand high = isVariable ? low : decoder.takeUniform(typeOf<U32>);
  unsigned controls = decoder.takeList("op_sel").value_or(0);
  bool readsInactive = controls & 1, readsZero = controls & 2;
  return decoder.emit([=](Wave &wave) {
    U64 exec = wave.getExec();
    Lanes before = wave.v[data.index];
    forActiveLanes(exec, [&](unsigned lane) {
      U32 choice = isVariable
                       ? wave.v[low.index][lane]
                       : wave.read(lane & 8 ? high : low) >> lane % 8 * 4;
      unsigned from = ((lane & ~15u) ^ rowFlip) | (choice & 15);
      if (readsInactive || exec >> from & 1)
        wave.v[result.index][lane] = before[from];
      else if (readsZero)
        wave.v[result.index][lane] = 0;
    });
  });
}

/// Swaps the odd groups of `width` lanes of one register with the even groups
/// of another.
static Action decodeGroupSwap(Decoder &decoder, unsigned width) {
  Operand odd = decoder.takeVector(1);
  Operand even = decoder.takeVector(1);
  // These matter only to inactive lanes.
  decoder.takeFlag("bound_ctrl:1");
  decoder.takeFlag("fi:1");
  return decoder.emit([=](Wave &wave) {
    if (!wave.isFull())
      return wave.stop(
          fail(Code::LaunchFailure, "unsupported with inactive lanes"));
    for (unsigned lane = 0; lane < maxLanes; ++lane)
      if (lane & width)
        std::swap(wave.v[odd.index][lane], wave.v[even.index][lane - width]);
  });
}

static Action decodeHalfWavePermute(Decoder &decoder) {
  Operand result = decoder.takeVector(1);
  Operand data = decoder.takeVector(1);
  return decoder.emit([=](Wave &wave) {
    if (wave.size == 32)
      return;
    Lanes before = wave.v[data.index];
    forActiveLanes(wave.getExec(), [&](unsigned lane) {
      wave.v[result.index][lane] = before[lane ^ 32];
    });
  });
}

static Action decodeHalfSwap(Decoder &decoder) {
  auto takeHalf = [&] {
    llvm::StringRef token = decoder.takeToken();
    bool high = Decoder::consumeHalf(token).value_or(false);
    unsigned index = decoder.parseOperand(token, typeOf<U16>).index;
    decoder.narrowLastOperand(high);
    return std::array{index, high ? 16u : 0u};
  };
  std::array a = takeHalf(), b = takeHalf();
  return decoder.emit([=](Wave &wave) {
    forActiveLanes(wave.getExec(), [&](unsigned lane) {
      U32 &x = wave.v[a[0]][lane], &y = wave.v[b[0]][lane];
      U32 difference = U16(x >> a[1] ^ y >> b[1]);
      x ^= difference << a[1];
      y ^= difference << b[1];
    });
  });
}

static void addRowPermutes(OpcodeTable &table) {
  for (unsigned rowFlip : {0, 16})
    for (bool isVariable : {false, true})
      table.add(llvm::Twine(rowFlip ? "v_permlanex16" : "v_permlane16") +
                    (isVariable ? "_var_b32" : "_b32"),
                [=](Decoder &decoder) {
                  return decodeRowPermute(decoder, rowFlip, isVariable);
                });
  for (unsigned width : {16, 32})
    table.add(
        "v_permlane" + llvm::Twine(width) + "_swap_b32",
        [=](Decoder &decoder) { return decodeGroupSwap(decoder, width); });
  table.add("v_permlane64_b32", decodeHalfWavePermute);
}

void addCrossLaneOpcodes(OpcodeTable &table) {
  addRowPermutes(table);
  table.add("v_swap_b16", decodeHalfSwap);
  addLaneAccesses(table);
  table.add("v_mbcnt_lo_u32_b32", countLowerLanes<0>());
  table.add("v_mbcnt_hi_u32_b32", countLowerLanes<32>());
  table.add("ds_bpermute_b32", [](Decoder &decoder) {
    return decodePermute(decoder, /*isBackward=*/true);
  });
  table.add("ds_permute_b32", [](Decoder &decoder) {
    return decodePermute(decoder, /*isBackward=*/false);
  });
  table.add("ds_swizzle_b32", decodeSwizzle);
}

} // namespace autosched::emulator
