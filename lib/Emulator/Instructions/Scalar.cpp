//===- Scalar.cpp - The scalar ALU ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bits.h"
#include "Opcodes.h"

using llvm::Twine;

namespace autosched::emulator {
namespace {

/// What an instruction does beside computing its result, and how it is written.
enum Form : unsigned {
  Plain = 0,
  /// SCC becomes whether the result is not zero.
  SetsScc = 1,
  /// The destination is the first source too.
  Updates = 2,
  /// The last source is a 16-bit immediate, extended as its type says.
  ShortImmediate = 4,
  /// EXEC is the second source and gets the result; the destination gets the
  /// old EXEC.
  SavesExec = 8,
};

struct ScalarOpcode {
  U64 (*compute)(U64 a, U64 b, bool &scc);
  /// A mask stands for SCC.
  ValueType result;
  llvm::SmallVector<ValueType, 2> sources;
  unsigned form;

  Action operator()(Decoder &decoder) const;
};

/// Defines opcodes by functions of one or two integers, and perhaps of SCC.
struct ScalarOpcodes {
  OpcodeTable &table;

  template <typename Function>
  void add(const Twine &mnemonic, Function function, unsigned form = Plain) {
    ScalarOpcode opcode = describe<Function>(+function);
    opcode.form = form;
    table.add(mnemonic, opcode);
  }

  template <typename Function, typename R, typename A>
  static ScalarOpcode describe(R (*)(A)) {
    return {[](U64 a, U64, bool &) -> U64 { return Function()(a); },
            typeOf<R>,
            {typeOf<A>}};
  }
  template <typename Function, typename R, typename A, typename B>
  static ScalarOpcode describe(R (*)(A, B)) {
    return {[](U64 a, U64 b, bool &) -> U64 { return Function()(a, b); },
            typeOf<R>,
            {typeOf<A>, typeOf<B>}};
  }
  template <typename Function, typename R, typename A, typename B>
  static ScalarOpcode describe(R (*)(A, B, bool &)) {
    return {
        [](U64 a, U64 b, bool &scc) -> U64 { return Function()(a, b, scc); },
        typeOf<R>,
        {typeOf<A>, typeOf<B>}};
  }
};

} // namespace

Action ScalarOpcode::operator()(Decoder &decoder) const {
  Operand destination;
  if (!result.isMask())
    destination = decoder.takeScalar(result.getDwords());
  std::array<Operand, 2> in;
  for (auto [index, type] : llvm::enumerate(sources)) {
    if (index == 0 && form & Updates)
      in[index] = destination;
    else if (index == 1 && form & SavesExec)
      in[index] = Operand::getScalar(execIndex, type.getDwords());
    else
      in[index] = decoder.takeUniform(type);
  }
  if (form & ShortImmediate && sources.back().kind == ValueType::Kind::Signed)
    in[sources.size() - 1].constant = I16(in[sources.size() - 1].constant);

  auto evaluate = [in, compute = compute](Wave &wave) {
    return compute(wave.read(in[0]), wave.read(in[1]), wave.scc);
  };
  if (result.isMask())
    return decoder.emit([=](Wave &wave) { wave.scc = evaluate(wave); });
  if (form & SavesExec)
    return decoder.emit([=](Wave &wave) {
      U64 exec = evaluate(wave);
      wave.write(destination, wave.read(in[1]));
      wave.write(in[1], exec);
      wave.scc = exec;
    });
  return decoder.emit([=, setsScc = form & SetsScc](Wave &wave) {
    U64 value = evaluate(wave);
    wave.write(destination, value);
    if (setsScc)
      wave.scc = value;
  });
}

/// Returns the low half, and tells whether anything is lost.
template <typename T>
static T truncate(I64 exact, bool &overflows) {
  overflows = exact != T(exact);
  return exact;
}

static void addArithmetic(ScalarOpcodes ops) {
  auto addSigned = [](I32 a, I32 b, bool &scc) {
    return truncate<I32>(I64(a) + b, scc);
  };
  auto multiply = [](I32 a, I32 b) -> U32 { return U32(a) * U32(b); };
  ops.add("s_add_i32", addSigned);
  ops.add("s_addk_i32", addSigned, Updates | ShortImmediate);
  ops.add("s_mul_i32", multiply);
  ops.add("s_mulk_i32", multiply, Updates | ShortImmediate);
  ops.add("s_movk_i32", [](I32 a) { return a; }, ShortImmediate);
  ops.add(
      "s_cmovk_i32", [](I32 old, I32 a, bool &scc) { return scc ? a : old; },
      Updates | ShortImmediate);
  ops.add("s_sub_i32", [](I32 a, I32 b, bool &scc) {
    return truncate<I32>(I64(a) - b, scc);
  });
  ops.add("s_add_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) + b, scc);
  });
  ops.add("s_sub_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) - b, scc);
  });
  ops.add("s_addc_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) + b + scc, scc);
  });
  ops.add("s_subb_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) - b - scc, scc);
  });
  ops.add("s_lshl1_add_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) * 2 + b, scc);
  });
  ops.add("s_lshl2_add_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) * 4 + b, scc);
  });
  ops.add("s_lshl3_add_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) * 8 + b, scc);
  });
  ops.add("s_lshl4_add_u32", [](U32 a, U32 b, bool &scc) {
    return truncate<U32>(I64(a) * 16 + b, scc);
  });
  ops.add("s_abs_i32", [](I32 a) -> U32 { return std::abs(I64(a)); }, SetsScc);
  ops.add(
      "s_absdiff_i32",
      [](U32 a, U32 b) -> U32 { return std::abs(I64(I32(a - b))); }, SetsScc);
  ops.add("s_sext_i32_i8", [](U32 a) -> I32 { return int8_t(a); });
  ops.add("s_sext_i32_i16", [](U32 a) -> I32 { return I16(a); });
  ops.add("s_pack_ll_b32_b16",
          [](U32 a, U32 b) { return (a & 0xffff) | b << 16; });
  ops.add("s_pack_lh_b32_b16",
          [](U32 a, U32 b) { return (a & 0xffff) | (b & 0xffff0000); });
  ops.add("s_pack_hh_b32_b16",
          [](U32 a, U32 b) { return a >> 16 | (b & 0xffff0000); });
  ops.add("s_pack_hl_b32_b16", [](U32 a, U32 b) { return a >> 16 | b << 16; });
  ops.add("s_add_u64", [](U64 a, U64 b) { return a + b; });
  ops.add("s_sub_u64", [](U64 a, U64 b) { return a - b; });
  ops.add("s_mul_u64", [](U64 a, U64 b) { return a * b; });
  ops.add("s_flbit_i32", [](I32 a) { return countLeadingSignBits(a); });
  ops.add("s_flbit_i32_i64", [](I64 a) { return countLeadingSignBits(a); });
  ops.add("s_cmp_eq_u64", [](U64 a, U64 b) { return a == b; });
  ops.add("s_cmp_lg_u64", [](U64 a, U64 b) { return a != b; });
}

/// Adds the operations that come signed and unsigned.
template <typename T>
static void addOrdered(ScalarOpcodes ops, const Twine &type) {
  auto addComparison = [&](const Twine &relation, auto function) {
    ops.add("s_cmp_" + relation + type, function);
    ops.add("s_cmpk_" + relation + type, function, ShortImmediate);
  };
  addComparison("eq", [](T a, T b) { return a == b; });
  addComparison("lg", [](T a, T b) { return a != b; });
  addComparison("lt", [](T a, T b) { return a < b; });
  addComparison("le", [](T a, T b) { return a <= b; });
  addComparison("gt", [](T a, T b) { return a > b; });
  addComparison("ge", [](T a, T b) { return a >= b; });
  ops.add("s_min" + type,
          [](T a, T b, bool &scc) { return (scc = a < b) ? a : b; });
  ops.add("s_max" + type,
          [](T a, T b, bool &scc) { return (scc = a > b) ? a : b; });
  ops.add("s_mul_hi" + type,
          [](T a, T b) -> T { return U64(a) * U64(b) >> 32; });
}

/// Adds the operations that come in 32 and 64 bits.
template <typename T>
static void addBitwise(ScalarOpcodes ops, const Twine &bits) {
  using Signed = std::make_signed_t<T>;
  auto addLogic = [&](const Twine &name, auto function) {
    ops.add("s_" + name + "_b" + bits, function, SetsScc);
    ops.add("s_" + name + "_saveexec_b" + bits, function, SavesExec);
  };
  addLogic("and", [](T a, T b) { return a & b; });
  addLogic("or", [](T a, T b) { return a | b; });
  addLogic("xor", [](T a, T b) { return a ^ b; });
  addLogic("nand", [](T a, T b) { return ~(a & b); });
  addLogic("nor", [](T a, T b) { return ~(a | b); });
  addLogic("xnor", [](T a, T b) { return ~(a ^ b); });
  addLogic("andn1", [](T a, T b) { return ~a & b; });
  addLogic("andn2", [](T a, T b) { return a & ~b; });
  addLogic("orn1", [](T a, T b) { return ~a | b; });
  addLogic("orn2", [](T a, T b) { return a | ~b; });

  ops.add("s_mov_b" + bits, [](T a) { return a; });
  ops.add("s_not_b" + bits, [](T a) { return ~a; }, SetsScc);
  ops.add("s_cselect_b" + bits,
          [](T a, T b, bool &scc) { return scc ? a : b; });
  ops.add(
      "s_cmov_b" + bits, [](T old, T a, bool &scc) { return scc ? a : old; },
      Updates);
  ops.add(
      "s_lshl_b" + bits, [](T a, U32 b) { return shiftLeft(a, b); }, SetsScc);
  ops.add(
      "s_lshr_b" + bits, [](T a, U32 b) { return shiftRight(a, b); }, SetsScc);
  ops.add(
      "s_ashr_i" + bits, [](Signed a, U32 b) { return shiftRight(a, b); },
      SetsScc);
  ops.add(
      "s_bfe_u" + bits,
      [](T a, U32 b) { return extractBits(a, b, b >> 16 & 127); }, SetsScc);
  ops.add(
      "s_bfe_i" + bits,
      [](Signed a, U32 b) { return extractBits(a, b, b >> 16 & 127); },
      SetsScc);
  ops.add("s_bfm_b" + bits, [](U32 a, U32 b) { return makeBitMask<T>(a, b); });
  ops.add("s_brev_b" + bits, [](T a) { return llvm::reverseBits(a); });
  ops.add(
      "s_bcnt0_i32_b" + bits, [](T a) { return llvm::popcount(~a); }, SetsScc);
  ops.add(
      "s_bcnt1_i32_b" + bits, [](T a) { return llvm::popcount(a); }, SetsScc);
  ops.add("s_ff0_i32_b" + bits, [](T a) { return findLowestOne(~a); });
  ops.add("s_ff1_i32_b" + bits, [](T a) { return findLowestOne(a); });
  ops.add("s_flbit_i32_b" + bits, [](T a) { return countLeadingZeros(a); });
  ops.add(
      "s_bitset0_b" + bits, [](T a, U32 b) { return a & ~shiftLeft<T>(1, b); },
      Updates);
  ops.add(
      "s_bitset1_b" + bits, [](T a, U32 b) { return a | shiftLeft<T>(1, b); },
      Updates);
  ops.add("s_bitcmp0_b" + bits,
          [](T a, U32 b) { return shiftRight(a, b) % 2 == 0; });
  ops.add("s_bitcmp1_b" + bits,
          [](T a, U32 b) { return shiftRight(a, b) % 2 == 1; });
}

/// Adds the moves whose source, or destination, is m0 registers further on.
static void addRelativeMove(OpcodeTable &table, const Twine &mnemonic,
                            ValueType type, bool indexesSource) {
  table.add(mnemonic, [=](Decoder &decoder) {
    Operand destination = decoder.takeScalar(type.getDwords());
    Operand source = decoder.takeUniform(type);
    return decoder.emit([=](Wave &wave) {
      Operand to = destination, from = source;
      Operand &indexed = indexesSource ? from : to;
      U32 index = indexed.index + wave.s[m0Index];
      // Out of range, a write is dropped and a read gives s0.
      bool inRange = index <= flatScratchIndex - indexed.dwords;
      indexed.index = inRange ? index : 0;
      if (inRange || indexesSource)
        wave.write(to, wave.read(from));
    });
  });
}

void addScalarOpcodes(OpcodeTable &table) {
  addArithmetic({table});
  addOrdered<I32>({table}, "_i32");
  addOrdered<U32>({table}, "_u32");
  addBitwise<U32>({table}, "32");
  addBitwise<U64>({table}, "64");
  for (ValueType type : {typeOf<U32>, typeOf<U64>}) {
    addRelativeMove(table, "s_movrels_b" + Twine(unsigned(type.bits)), type,
                    /*indexesSource=*/true);
    addRelativeMove(table, "s_movreld_b" + Twine(unsigned(type.bits)), type,
                    /*indexesSource=*/false);
  }
}

} // namespace autosched::emulator
