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
            [](Wave &wave) { return wave.getVcc() == 0; });
  addBranch(table, "s_cbranch_vccnz",
            [](Wave &wave) { return wave.getVcc() != 0; });
  addBranch(table, "s_cbranch_execz",
            [](Wave &wave) { return wave.getExec() == 0; });
  addBranch(table, "s_cbranch_execnz",
            [](Wave &wave) { return wave.getExec() != 0; });

  table.add("s_getpc_b64", [](Decoder &decoder) {
    uint64_t next = decoder.nextAddress;
    if (decoder.chip.family.zeroExtendsPc)
      next &= addressMask;
    return decoder.emit([result = decoder.takeScalar(2), next](Wave &wave) {
      wave.write(result, next);
    });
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

static Action emitModeChange(Decoder &decoder, ModeField field) {
  Operand value = decoder.takeUniform(typeOf<uint32_t>);
  return decoder.emit([=](Wave &wave) {
    wave.mode.bits &= ~field.mask;
    wave.mode.bits |= wave.read(value) << field.shift & field.mask;
    if (!wave.mode.isSupported())
      wave.stop(fail(Code::LaunchFailure, "unsupported float mode {0:x}",
                     wave.mode.bits));
  });
}

static Action decodeSetRegister(Decoder &decoder) {
  // gfx10 kernels say where their scratch lies, which the emulator knows.
  for (const char *name :
       {"hwreg(HW_REG_FLAT_SCR_LO)", "hwreg(HW_REG_FLAT_SCR_HI)"})
    if (decoder.takeFlag(name))
      return emitModeChange(decoder, {0, 0});
  return emitModeChange(decoder, takeModeField(decoder));
}

static void addModes(OpcodeTable &table) {
  table.add("s_setreg_b32", decodeSetRegister);
  table.add("s_setreg_imm32_b32", decodeSetRegister);
  table.add("s_round_mode", [](Decoder &decoder) {
    return emitModeChange(decoder, {0, 0x0f});
  });
  table.add("s_denorm_mode", [](Decoder &decoder) {
    return emitModeChange(decoder, {4, 0xf0});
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
  table.add("s_trap", [](Decoder &decoder) {
    decoder.takeToken();
    return decoder.emit([](Wave &wave) {
      wave.stop(fail(Code::LaunchFailure, "the kernel trapped"));
    });
  });

  table.add("s_sendmsg", [](Decoder &decoder) {
    // Any other message is left over, and so refused.
    decoder.takeFlag("sendmsg(MSG_DEALLOC_VGPRS)");
    return decoder.emit([](Wave &) {});
  });

  // These only steer timing and caches.
  for (const char *mnemonic : {"s_nop",
                               "v_nop",
                               "s_sleep",
                               "s_setprio",
                               "s_clause",
                               "s_delay_alu",
                               "s_inst_prefetch",
                               "s_set_inst_prefetch_distance",
                               "s_icache_inv",
                               "s_dcache_inv",
                               "s_dcache_inv_vol",
                               "s_dcache_wb",
                               "s_dcache_wb_vol",
                               "s_gl1_inv",
                               "buffer_wbinvl1",
                               "buffer_wbinvl1_vol",
                               "buffer_inv",
                               "buffer_invl2",
                               "buffer_gl0_inv",
                               "buffer_gl1_inv"})
    table.add(mnemonic, [](Decoder &decoder) {
      decoder.takeAll();
      return decoder.emit([](Wave &) {});
    });
}

} // namespace autosched::emulator
