//===- Errata.cpp - The table of errata, and their instructions -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The encodings are those of AMD's ISA documents for GCN 3, CDNA 4 and RDNA 3.
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Errata.h"
#include "CodeObject.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace autosched::runtime {

namespace {
/// The first three dwords from the start of an instruction.
struct Instruction {
  uint32_t get(unsigned first, unsigned count) const {
    return dwords[first / 32] >> first % 32 & ((1U << count) - 1);
  }
  bool startsWith(uint32_t prefix, unsigned count) const {
    return get(32 - count, count) == prefix;
  }

  std::array<uint32_t, 3> dwords = {};
};

struct Row {
  Erratum erratum;
  /// What the names of its chips start with.
  std::string_view chips;
  /// Those that can be seen in a code object have these too.
  std::string_view description = "";
  bool (*matches)(const Instruction &) = nullptr;
  /// A code object that holds this text is clear of the erratum.
  std::string_view mark = "";
};
} // namespace

/// Values of a source's field.
static constexpr uint32_t literal = 255, firstVgpr = 256;

static constexpr uint32_t gfx9Packed = 0b110100111, dualIssue = 0b110010;
static constexpr uint32_t dualFmaak = 1, dualFmamk = 2, dualMove = 8;

static bool readsPackedHighHalf(const Instruction &instruction) {
  constexpr uint32_t fma = 0x30, multiply = 0x31, add = 0x32;
  uint32_t opcode = instruction.get(16, 7), highHalves = instruction.get(11, 3);
  return instruction.startsWith(gfx9Packed, 9) &&
         (opcode == fma ? highHalves > 0b001
                        : (opcode == multiply || opcode == add) &&
                              highHalves % 4 == 0b10);
}

static bool isPairOfOneParity(const Instruction &instruction) {
  auto clash = [](uint32_t x, uint32_t y) {
    return x >= firstVgpr && y >= firstVgpr && x != y && x % 2 == y % 2;
  };
  // The register in the second field of `fmamk` is its third source.
  auto hasSecond = [](uint32_t opcode) {
    return opcode != dualMove && opcode != dualFmamk;
  };
  return instruction.startsWith(dualIssue, 6) &&
         (clash(instruction.get(0, 9), instruction.get(32, 9)) ||
          (hasSecond(instruction.get(22, 4)) &&
           hasSecond(instruction.get(17, 5)) &&
           clash(firstVgpr + instruction.get(9, 8),
                 firstVgpr + instruction.get(41, 8))));
}

static bool isLongMatrixWithoutNop(const Instruction &instruction) {
  constexpr uint32_t f8Of32x32x64 = 0x2e, nop = 0xbf80;
  return instruction.startsWith(gfx9Packed, 9) &&
         instruction.get(16, 7) == f8Of32x32x64 &&
         instruction.get(80, 16) != nop;
}

/// LLVM subtracts a constant by adding its negative, unless it saturates or
/// wants the borrow.
static bool subtractsLiteral(const Instruction &instruction) {
  constexpr uint32_t reversedSubtract = 0x1b;
  return instruction.startsWith(reversedSubtract, 7) &&
         instruction.get(0, 9) == literal;
}

// A number is a pull request of github.com/llvm/llvm-project, and "m001" a
// reproducer in amdgpu/known-miscompiles of github.com/SemiAnalysisAI/FuzzX.
static constexpr Row table[] = {
    // github.com/ROCm/rocMLIR/pull/2459. The forms are those that the
    // assembler of LLVM 24 refuses.
    {Erratum::PackedHighHalf, "gfx950",
     "a packed f32 instruction that may lose its low half",
     readsPackedHighHalf},
    // 220348.
    {Erratum::DualIssueParity, "gfx11",
     "a dual-issue pair that may read a register before it is written",
     isPairOfOneParity},
    // 222040.
    {Erratum::MatrixWaitStates, "gfx950",
     "a matrix instruction whose result may be read one cycle early",
     isLongMatrixWithoutNop},
    // `llc -mcpu=gfx803` shows it for `llvm.usub.sat.i32(x, 396)`.
    {Erratum::DroppedClamp, "gfx8",
     "a subtraction that may have lost its clamp", subtractsLiteral,
     keepsClampsMark},
    // 198412; m060.
    {Erratum::ByteProducts, "gfx"},
    // 198419 and 198556; m026 and m030.
    {Erratum::BitOp3, "gfx950"},
    // 198491; m001.
    {Erratum::SignedHighByte, "gfx"},
    // m039 and m041.
    {Erratum::SignBytes, "gfx"},
    // m040 and m103.
    {Erratum::ShortDivision, "gfx"},
    // m092.
    {Erratum::SelectOfNan, "gfx"},
    // m106.
    {Erratum::ZeroMinus, "gfx"},
    // m054.
    {Erratum::CutFactor, "gfx"},
    // m101.
    {Erratum::CarryOfSum, "gfx"},
    // 203256; m047.
    {Erratum::LoopExit, "gfx"},
};

bool hasErratum(std::string_view chip, Erratum erratum) {
  return std::ranges::any_of(table, [&](const Row &row) {
    return row.erratum == erratum && chip.starts_with(row.chips);
  });
}

static bool isAmong(uint32_t value, std::initializer_list<uint32_t> values) {
  return std::ranges::count(values, value) > 0;
}

static bool hasScalarLiteral(const Instruction &instruction, bool isGfx11) {
  bool isFirst = instruction.get(0, 8) == literal,
       isEither = isFirst || instruction.get(8, 8) == literal;
  if (instruction.startsWith(0b101111111, 9)) // SOPP
    return false;
  if (instruction.startsWith(0b101111110, 9)) // SOPC
    return isEither;
  if (instruction.startsWith(0b101111101, 9)) // SOP1
    return isFirst;
  if (instruction.startsWith(0b1011, 4)) // SOPK, of which s_setreg_imm32_b32
    return instruction.get(23, 5) == (isGfx11 ? 19 : 20);
  // SOP2, of which s_fmaak_f32 and s_fmamk_f32 always.
  return isEither || (isGfx11 && isAmong(instruction.get(23, 7), {69, 70}));
}

/// The length of a compute kernel's instruction on gfx8, gfx9 or gfx11.
static size_t countDwords(const Instruction &instruction, bool isGfx11) {
  // A literal, SDWA and the kinds of DPP take another dword.
  auto isExtended = [](uint32_t source) {
    return isAmong(source, {literal, 249, 250, 233, 234});
  };
  if (instruction.startsWith(0b0, 1)) {
    // These multiply-adds always have a literal.
    uint32_t opcode = instruction.get(25, 6);
    return 1 + (isExtended(instruction.get(0, 9)) ||
                (isGfx11 ? isAmong(opcode, {44, 45, 55, 56})
                         : isAmong(opcode, {23, 24, 36, 37})));
  }
  if (instruction.startsWith(0b10, 2))
    return 1 + hasScalarLiteral(instruction, isGfx11);
  if (isGfx11 && instruction.startsWith(dualIssue, 6))
    return 2 + (instruction.get(0, 9) == literal ||
                instruction.get(32, 9) == literal ||
                isAmong(instruction.get(22, 4), {dualFmaak, dualFmamk}) ||
                isAmong(instruction.get(17, 5), {dualFmaak, dualFmamk}));
  if (isGfx11 && (instruction.startsWith(0b110101, 6) ||  // VOP3
                  instruction.startsWith(0b11001100, 8))) // VOP3P
    return 2 + (isExtended(instruction.get(32, 9)) ||
                instruction.get(41, 9) == literal ||
                instruction.get(50, 9) == literal);
  return 2;
}

static std::optional<size_t> findInstruction(std::string_view code,
                                             const Row &row, bool isGfx11) {
  for (size_t offset = 0; offset < code.size();) {
    Instruction instruction;
    std::memcpy(instruction.dwords.data(), code.data() + offset,
                std::min(sizeof(instruction.dwords), code.size() - offset));
    if (row.matches(instruction))
      return offset;
    offset += sizeof(uint32_t) * countDwords(instruction, isGfx11);
  }
  return std::nullopt;
}

Status checkErrata(std::string_view codeObject) {
  std::string chip = findTargetChip(codeObject);
  for (const Row &row : table) {
    if (!row.matches || !chip.starts_with(row.chips) ||
        (!row.mark.empty() && codeObject.find(row.mark) != codeObject.npos))
      continue;
    for (std::string_view code : getCodeSections(codeObject))
      if (auto offset = findInstruction(code, row, chip.starts_with("gfx11")))
        return fail("the code for ", chip, " has ", row.description,
                    ", at byte ", *offset);
  }
  return {};
}

} // namespace autosched::runtime
