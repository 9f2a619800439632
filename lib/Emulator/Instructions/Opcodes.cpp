//===- Opcodes.cpp - The table of instructions ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Opcodes.h"

#include <map>
#include <mutex>

namespace autosched::emulator {

static const OpcodeTable &getTable(const Chip &chip) {
  static std::mutex mutex;
  static std::map<const Chip *, OpcodeTable> tables;
  std::lock_guard lock(mutex);
  auto [entry, isNew] = tables.try_emplace(&chip, OpcodeTable{chip.family});
  if (isNew)
    for (auto addOpcodes :
         {addControlOpcodes, addSynchronizationOpcodes, addScalarOpcodes,
          addIntegerOpcodes, addFloatOpcodes, addExtremumOpcodes,
          addDivisionOpcodes, addConversionOpcodes, addSmallFloatOpcodes,
          addComparisonOpcodes, addCrossLaneOpcodes, addLoadStoreOpcodes,
          addAtomicOpcodes, addMatrixOpcodes, addScalarFloatOpcodes,
          addDualIssueOpcodes})
      addOpcodes(entry->second);
  return entry->second;
}

/// Parts of mnemonics that gfx10 to gfx12 renamed without changing their
/// meaning, with their older forms. They are replaced in this order.
constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> renamings[] = {
    {"_nc_", "_"},
    {"_num_", "_"},
    {"v_add_co_ci_", "v_addc_co_"},
    {"v_sub_co_ci_", "v_subb_co_"},
    {"v_subrev_co_ci_", "v_subbrev_co_"},
    {"v_mad_co_", "v_mad_"},
    {"s_add_co_ci_", "s_addc_"},
    {"s_sub_co_ci_", "s_subb_"},
    {"s_add_co_", "s_add_"},
    {"s_addk_co_", "s_addk_"},
    {"s_sub_co_", "s_sub_"},
    {"_not0_", "n1_"},
    {"_not1_", "n2_"},
    {"v_clz_i32_u32", "v_ffbh_u32"},
    {"v_ctz_i32_b32", "v_ffbl_b32"},
    {"v_cls_i32", "v_ffbh_i32"},
    {"s_clz_i32_u", "s_flbit_i32_b"},
    {"s_ctz_", "s_ff1_"},
    {"s_cls_", "s_flbit_"},
    {"cvt_pk_rtz_", "cvt_pkrtz_"},
    {"cvt_floor_", "cvt_flr_"},
    {"cvt_nearest_", "cvt_rpi_"},
    {"_dx9_zero_", "_legacy_"},
    {"dot2acc_", "dot2c_"},
    {"_t_f", "_tru_f"},
    {"ds_load", "ds_read"},
    {"ds_storexchg", "ds_wrxchg"},
    {"ds_store", "ds_write"},
    {"_2addr_stride64_", "2st64_"},
    {"_2addr_", "2_"},
};

std::string getOlderName(llvm::StringRef mnemonic) {
  std::string name = mnemonic.str();
  for (auto [newer, older] : renamings)
    if (size_t place = name.find(newer); place != std::string::npos)
      name.replace(place, newer.size(), older);
  return name;
}

Action decodeInstruction(Decoder &decoder) {
  const OpcodeTable &table = getTable(decoder.chip);
  auto entry = table.decoders.find(decoder.getMnemonic());
  if (entry == table.decoders.end())
    entry = table.decoders.find(getOlderName(decoder.getMnemonic()));
  if (entry != table.decoders.end())
    return decoder.finish(entry->second(decoder));
  decoder.reject("unsupported opcode");
  return decoder.finish({});
}

} // namespace autosched::emulator
