//===- Control.cpp - Branches, barriers, waits and modes ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Opcodes.h"

namespace autosched::emulator {

template <typename Condition>
static void addBranch(OpcodeTable &table, const char *mnemonic,
                      Condition condition) {
  table.add(mnemonic, [=](Decoder &decoder) {
    int16_t words = decoder.takeUniform(typeOf<int32_t>).constant;
    uint64_t target = decoder.nextAddress + int64_t(words) * 4;
    return decoder.emit([=](Wave &wave) {
      if (condition(wave))
        wave.jump(target);
    });
  });
}

static void addJumps(OpcodeTable &table) {
  addBranch(table, "s_branch", [](Wave &) { return true; });
  addBranch(table, "s_cbranch_scc0", [](Wave &wave) { return !wave.scc; });
  addBranch(table, "s_cbranch_scc1", [](Wave &wave) { return wave.scc; });
  addBranch(table, "s_cbranch_vccz",
            [](Wave &wave) { return wave.readPair(vccIndex) == 0; });
  addBranch(table, "s_cbranch_vccnz",
            [](Wave &wave) { return wave.readPair(vccIndex) != 0; });
  addBranch(table, "s_cbranch_execz",
            [](Wave &wave) { return wave.getExec() == 0; });
  addBranch(table, "s_cbranch_execnz",
            [](Wave &wave) { return wave.getExec() != 0; });

  table.add("s_getpc_b64", [](Decoder &decoder) {
    return decoder.emit(
        [result = decoder.takeScalar(2),
         next = decoder.nextAddress](Wave &wave) { wave.write(result, next); });
  });
  table.add("s_setpc_b64", [](Decoder &decoder) {
    return decoder.emit([target = decoder.takeScalar(2)](Wave &wave) {
      wave.jump(wave.read(target));
    });
  });
  table.add("s_swappc_b64", [](Decoder &decoder) {
    Operand link = decoder.takeScalar(2);
    Operand target = decoder.takeScalar(2);
    return decoder.emit([=, next = decoder.nextAddress](Wave &wave) {
      wave.jump(wave.read(target));
      wave.write(link, next);
    });
  });
}

namespace {
/// The bits of the MODE register that a `hwreg(...)` operand names.
struct ModeField {
  unsigned shift;
  uint32_t mask;
};
} // namespace

static ModeField takeModeField(Decoder &decoder) {
  constexpr unsigned modeRegister = 1;
  llvm::StringRef token = decoder.takeToken();
  unsigned shift = decoder.firstWord >> 6 & 31;
  unsigned width = (decoder.firstWord >> 11 & 31) + 1;
  if ((decoder.firstWord & 63) != modeRegister || shift + width > 8)
    decoder.reject("unsupported operand '" + token + "'");
  return {shift, llvm::maskTrailingOnes<uint32_t>(width) << shift};
}

static void addModes(OpcodeTable &table) {
  for (const char *mnemonic : {"s_setreg_b32", "s_setreg_imm32_b32"})
    table.add(mnemonic, [](Decoder &decoder) {
      ModeField field = takeModeField(decoder);
      Operand value = decoder.takeUniform(typeOf<uint32_t>);
      return decoder.emit([=](Wave &wave) {
        wave.mode.bits &= ~field.mask;
        wave.mode.bits |= wave.read(value) << field.shift & field.mask;
        if (!wave.mode.isSupported())
          wave.stop(fail(Code::LaunchFailure, "unsupported float mode {0:x}",
                         wave.mode.bits));
      });
    });
  table.add("s_getreg_b32", [](Decoder &decoder) {
    Operand result = decoder.takeScalar(1);
    ModeField field = takeModeField(decoder);
    return decoder.emit([=](Wave &wave) {
      wave.write(result, (wave.mode.bits & field.mask) >> field.shift);
    });
  });

  table.add("s_set_gpr_idx_on", [](Decoder &decoder) {
    Operand index = decoder.takeUniform(typeOf<uint32_t>);
    decoder.takeToken();
    unsigned operands = decoder.firstWord >> 8 & 15;
    return decoder.emit([=](Wave &wave) {
      uint32_t &m0 = wave.s[m0Index];
      m0 = (m0 & ~0xf0ffu) | operands << 12 | (wave.read(index) & 0xff);
      wave.indexedOperands = operands;
    });
  });
  table.add("s_set_gpr_idx_off", [](Decoder &decoder) {
    return decoder.emit([](Wave &wave) { wave.indexedOperands = 0; });
  });
}

void addControlOpcodes(OpcodeTable &table) {
  addJumps(table);
  addModes(table);

  table.add("s_endpgm", [](Decoder &decoder) {
    return decoder.emit([](Wave &wave) { wave.state = Wave::State::Ended; });
  });
  table.add("s_barrier", [](Decoder &decoder) {
    return decoder.emit(
        [](Wave &wave) { wave.state = Wave::State::AtBarrier; });
  });
  table.add("s_trap", [](Decoder &decoder) {
    decoder.takeToken();
    return decoder.emit([](Wave &wave) {
      wave.stop(fail(Code::LaunchFailure, "the kernel trapped"));
    });
  });

  // Each instruction completes before the next, and there are no caches.
  for (const char *mnemonic :
       {"s_nop", "s_waitcnt", "s_sleep", "s_setprio", "s_icache_inv",
        "s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb", "s_dcache_wb_vol",
        "v_nop", "buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_wbl2",
        "buffer_inv"})
    table.add(mnemonic, [](Decoder &decoder) {
      decoder.takeAll();
      return decoder.emit([](Wave &) {});
    });
}

} // namespace autosched::emulator
