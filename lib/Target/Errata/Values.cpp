//===- Values.cpp - Hides values from rewrites that get them wrong --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Errata.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

/// Leaves LLVM knowing nothing of an operand's value. The fence is no
/// instruction, and takes floats only.
static void hide(Use &operand) {
  IRBuilder<> builder(cast<Instruction>(operand.getUser()));
  Type *type = operand->getType();
  auto hideScalar = [&](Value *value) {
    Type *bits = builder.getIntNTy(type->getScalarSizeInBits());
    Type *fenced = type->getScalarSizeInBits() > 32 ? builder.getDoubleTy()
                                                    : builder.getFloatTy();
    Type *word = builder.getIntNTy(fenced->getScalarSizeInBits());
    Value *wide = builder.CreateBitCast(
        builder.CreateZExt(builder.CreateBitCast(value, bits), word), fenced);
    Value *hidden = builder.CreateBitCast(
        builder.CreateArithmeticFence(wide, fenced), word);
    return builder.CreateBitCast(builder.CreateTrunc(hidden, bits),
                                 value->getType());
  };
  if (type->getScalarSizeInBits() > 64)
    return;
  auto *vector = dyn_cast<FixedVectorType>(type);
  if (!vector)
    return operand.set(hideScalar(operand));
  Value *result = PoisonValue::get(type);
  for (unsigned i = 0; i < vector->getNumElements(); ++i)
    result = builder.CreateInsertElement(
        result, hideScalar(builder.CreateExtractElement(operand, i)), i);
  operand.set(result);
}

static void hideSignBytesUnder(Instruction &user, unsigned depth) {
  for (Use &operand : user.operands()) {
    auto *source = dyn_cast<Instruction>(operand);
    if (!source || depth == 0)
      continue;
    const APInt *amount = nullptr;
    if (isa<SExtInst>(source)
            ? source->getOperand(0)->getType()->getScalarSizeInBits() >= 8
            : match(source, m_AShr(m_Value(), m_APInt(amount))) &&
                  amount->urem(8) == 0)
      hide(operand);
    else if (isa<ZExtInst, TruncInst>(source) ||
             match(source, m_And(m_Value(), m_Constant())) ||
             match(source, m_LogicalShift(m_Value(), m_Constant())))
      hideSignBytesUnder(*source, depth - 1);
  }
}

/// Where an `or` gathers bytes, LLVM takes one that only repeats a sign for
/// zero, or for a byte of the extended value.
void autosched::hideSignBytes(Function &function) {
  // As far as LLVM follows a byte.
  constexpr unsigned kDepth = 6;
  for (Instruction &instruction : instructions(function))
    if (instruction.getOpcode() == Instruction::Or)
      hideSignBytesUnder(instruction, kDepth);
}

/// LLVM divides numbers of up to 24 bits in f32, which is exact for 22. And it
/// gives a quotient its operands' width, which the least over -1 exceeds.
void autosched::hideShortDividends(Function &function) {
  const DataLayout &layout = function.getDataLayout();
  for (Instruction &division : instructions(function)) {
    if (!division.isIntDivRem() || isa<Constant>(division.getOperand(1)))
      continue;
    // With the sign.
    unsigned bits = ComputeMaxSignificantBits(division.getOperand(0), layout,
                                              nullptr, &division);
    bool mayOverflow =
        division.getOpcode() == Instruction::SDiv && bits <= 32 &&
        bits < division.getType()->getScalarSizeInBits() &&
        none_of(
            division.operands(),
            [&](Value *operand) {
              return isKnownNonNegative(operand, {layout, &division});
            });
    if (bits == 24 || bits == 25 || mayOverflow)
      hide(division.getOperandUse(0));
  }
}

/// LLVM selects x in place of a constant that x is compared with, although x
/// may be NaN.
void autosched::hideSelectedConstants(Function &function) {
  for (Instruction &select : instructions(function)) {
    CmpPredicate predicate;
    Constant *constant = nullptr;
    if (!match(&select,
               m_Select(m_FCmp(predicate, m_Value(), m_Constant(constant)),
                        m_Value(), m_Value())) ||
        !is_contained({CmpInst::FCMP_ONE, CmpInst::FCMP_UEQ},
                      CmpInst::Predicate(predicate)))
      continue;
    for (Use &operand : select.operands())
      if (operand == constant)
        hide(operand);
  }
}

/// LLVM takes 0 - x for -x, which differs for x = 0.
void autosched::hideZeroMinuends(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (match(&instruction, m_FSub(m_PosZeroFP(), m_Value())))
      hide(instruction.getOperandUse(0));
}
