//===- DualIssue.cpp - Chooses pairs that gfx11 executes safely -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM makes a dual-issue pair of two neighbours whose first sources lie in
// different banks, of four, and likewise their second ones. On gfx11 that is
// safe only if one is even and the other odd. So each instruction is given such
// a neighbour, where one is near, and the other neighbours are kept apart.
//
// Waits and hazards are dealt with later, so order is bound by registers alone.
//
//===----------------------------------------------------------------------===//

#include "Errata.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace {
/// An instruction that can be half of a pair.
struct Half {
  /// Sets of parities: 1 for an even VGPR, 2 for an odd one, and 0 for none.
  unsigned result = 0, first = 0, second = 0;
  /// A pair has room for one.
  std::optional<uint32_t> literal;
  bool canLead = true;

  bool clashesWith(const Half &other) const {
    return (first & other.first) || (second & other.second);
  }
  bool fits(const Half &other) const {
    return result != other.result && (canLead || other.canLead) &&
           (!literal || !other.literal || literal == other.literal);
  }
};

class PairArranger {
public:
  explicit PairArranger(MachineFunction &function)
      : info(*function.getSubtarget().getInstrInfo()),
        registers(*function.getSubtarget().getRegisterInfo()) {}

  void arrange(MachineBasicBlock &block) const;

private:
  std::optional<Half> getHalf(const MachineInstr &instruction) const;
  bool depends(const MachineInstr &later, const MachineInstr &earlier) const;
  bool avoidClash(MachineInstr &instruction, const Half &other) const;
  MachineInstr *findPartner(MachineInstr &instruction) const;

  const TargetInstrInfo &info;
  const TargetRegisterInfo &registers;
};
} // namespace

static bool isInlineConstant(uint32_t bits) {
  return (int32_t(bits) >= -16 && int32_t(bits) <= 64) ||
         is_contained({0.5F, 1.F, 2.F, 4.F}, std::abs(bit_cast<float>(bits)));
}

std::optional<Half>
PairArranger::getHalf(const MachineInstr &instruction) const {
  std::optional<bool> canLead =
      StringSwitch<std::optional<bool>>(info.getName(instruction.getOpcode()))
          .Cases({"V_FMAC_F32_e32", "V_FMAAK_F32", "V_FMAMK_F32",
                  "V_MUL_F32_e32", "V_MUL_LEGACY_F32_e32", "V_ADD_F32_e32",
                  "V_SUB_F32_e32", "V_SUBREV_F32_e32", "V_MAX_F32_e32",
                  "V_MIN_F32_e32", "V_MOV_B32_e32", "V_CNDMASK_B32_e32",
                  "V_DOT2C_F32_F16_e32", "V_DOT2C_F32_BF16_e32"},
                 true)
          .Cases({"V_ADD_U32_e32", "V_LSHLREV_B32_e32", "V_AND_B32_e32"}, false)
          .Default(std::nullopt);
  if (!canLead)
    return std::nullopt;
  Half half;
  half.canLead = *canLead;
  for (const MachineOperand &operand : instruction.explicit_operands()) {
    if (operand.isImm() && !isInlineConstant(operand.getImm()))
      half.literal = operand.getImm();
    if (!operand.isReg() ||
        !StringRef(registers.getName(operand.getReg())).starts_with("VGPR"))
      continue;
    unsigned &parity = operand.isDef()               ? half.result
                       : operand.getOperandNo() == 1 ? half.first
                                                     : half.second;
    // An accumulator comes last, and is the result.
    if (!parity)
      parity = 1 + registers.getEncodingValue(operand.getReg()) % 2;
  }
  return half;
}

/// Whether `later` reads or writes what `earlier` writes.
bool PairArranger::depends(const MachineInstr &later,
                           const MachineInstr &earlier) const {
  return any_of(later.operands(), [&](const MachineOperand &operand) {
    return operand.isReg() &&
           earlier.modifiesRegister(operand.getReg(), &registers);
  });
}

/// Swaps the sources of `instruction` if that is needed, and is enough.
bool PairArranger::avoidClash(MachineInstr &instruction,
                              const Half &other) const {
  Half half = *getHalf(instruction);
  if (!half.clashesWith(other))
    return true;
  std::swap(half.first, half.second);
  return half.first && half.second && !half.clashesWith(other) &&
         instruction.isCommutable() && info.commuteInstruction(instruction);
}

/// Returns the nearest instruction that can move up to pair with `instruction`.
MachineInstr *PairArranger::findPartner(MachineInstr &instruction) const {
  constexpr size_t kMaxDistance = 32;
  std::optional<Half> half = getHalf(instruction);
  SmallVector<MachineInstr *> passed;
  for (MachineInstr *next = instruction.getNextNode();
       half && next && passed.size() < kMaxDistance &&
       info.getName(next->getOpcode()).starts_with("V_") &&
       !next->hasUnmodeledSideEffects();
       next = next->getNextNode()) {
    std::optional<Half> other = getHalf(*next);
    if (other && half->fits(*other) && !depends(*next, instruction) &&
        none_of(passed,
                [&](const MachineInstr *between) {
                  return depends(*next, *between) || depends(*between, *next);
                }) &&
        avoidClash(*next, *half))
      return next;
    passed.push_back(next);
  }
  return nullptr;
}

void PairArranger::arrange(MachineBasicBlock &block) const {
  for (auto next = block.begin(); next != block.end();) {
    MachineInstr *partner = findPartner(*next++);
    if (!partner)
      continue;
    partner->clearKillInfo();
    block.splice(next, &block, partner);
    next = std::next(MachineBasicBlock::iterator(partner));
  }
  // This alone makes the pairs safe, whichever LLVM then forms.
  std::optional<Half> previous;
  for (MachineInstr &instruction : block) {
    std::optional<Half> half = getHalf(instruction);
    if (previous && half && previous->clashesWith(*half))
      BuildMI(block, instruction, {}, info.get(TargetOpcode::KILL));
    previous = half;
  }
}

void autosched::arrangePairs(MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    PairArranger(function).arrange(block);
}

void autosched::eraseSeparators(MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : make_early_inc_range(block))
      if (instruction.isKill() && instruction.getNumOperands() == 0)
        instruction.eraseFromParent();
}
