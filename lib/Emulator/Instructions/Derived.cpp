//===- Derived.cpp - Scalar float and dual-issue instructions -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Both compute what a vector opcode does, so they are defined by one.
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

using llvm::StringRef;
using llvm::Twine;

namespace autosched::emulator {

static const VectorOpcode &getVector(const OpcodeTable &table,
                                     const Twine &name) {
  return *table.vectorOpcodes.at(("v_" + name).str());
}

void addScalarFloatOpcodes(OpcodeTable &table) {
  auto add = [&](const Twine &prefix, const Twine &name) {
    table.add(prefix + name, getVector(table, name).with(WritesScalar));
  };
  for (const char *type : {"_f16", "_f32"}) {
    for (StringRef name : {"add", "sub", "mul", "fmac", "fmaak", "fmamk", "min",
                           "max", "min_num", "max_num", "minimum", "maximum",
                           "ceil", "floor", "trunc", "rndne"})
      add("s_", name + type);
    for (StringRef predicate : {"lt", "eq", "le", "gt", "lg", "ge", "o", "u",
                                "nge", "nlg", "ngt", "nle", "neq", "nlt"})
      add("s_", "cmp_" + predicate + type);
    for (StringRef name : {"exp", "log", "rcp", "rsq", "sqrt"})
      add("v_s_", name + type);
  }
  for (StringRef types : {"f32_i32", "f32_u32", "i32_f32", "u32_f32", "f16_f32",
                          "f32_f16", "pkrtz_f16_f32"})
    add("s_", "cvt_" + types);
  table.add("s_cvt_hi_f32_f16",
            getVector(table, "cvt_f32_f16").with(WritesScalar | ReadsHighHalf));
}

void addDualIssueOpcodes(OpcodeTable &table) {
  auto halves = std::make_shared<llvm::StringMap<VectorOpcode>>();
  for (StringRef name :
       {"fmac_f32", "fmaak_f32", "fmamk_f32", "mul_f32", "add_f32", "sub_f32",
        "subrev_f32", "mul_legacy_f32", "mov_b32", "max_f32", "min_f32",
        "max_num_f32", "min_num_f32", "dot2c_f32_f16", "add_u32", "lshlrev_b32",
        "and_b32", "cndmask_b32"})
    (*halves)[("v_dual_" + name).str()] =
        getVector(table, name).with(name == "cndmask_b32" ? ReadsVcc : Plain);

  auto decode = [halves](Decoder &decoder) {
    auto takeHalf = [&](StringRef mnemonic) -> VectorOperation {
      auto entry = halves->find(mnemonic);
      if (entry == halves->end())
        entry = halves->find(getOlderName(mnemonic));
      if (entry != halves->end())
        return entry->second.takeOperation(decoder);
      decoder.reject("unsupported opcode");
      return {};
    };
    VectorOperation first = takeHalf(decoder.getMnemonic());
    decoder.takeFlag("::");
    return emitOperationPair(decoder, first, takeHalf(decoder.takeToken()));
  };
  for (StringRef mnemonic : halves->keys())
    table.add(mnemonic, decode);
}

} // namespace autosched::emulator
