//===- Values.cpp - Hides values from rewrites that get them wrong --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Errata.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

/// Returns `value` with each of its 32-bit words passed through `change`.
static Value *changeWords(IRBuilder<> &builder, Value *value,
                          function_ref<Value *(Value *)> change) {
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  Type *type = value->getType();
  Type *exact = builder.getIntNTy(layout.getTypeSizeInBits(type));
  unsigned count = divideCeil(exact->getIntegerBitWidth(), 32);
  Type *padded = builder.getIntNTy(32 * count);
  Value *words = builder.CreateBitCast(
      builder.CreateZExt(builder.CreateBitOrPointerCast(value, exact), padded),
      FixedVectorType::get(builder.getInt32Ty(), count));
  for (unsigned i = 0; i < count; ++i)
    words = builder.CreateInsertElement(
        words, change(builder.CreateExtractElement(words, i)), i);
  return builder.CreateBitOrPointerCast(
      builder.CreateTrunc(builder.CreateBitCast(words, padded), exact), type);
}

/// Leaves LLVM knowing nothing of an operand's value. The fence is no
/// instruction, and takes floats only.
static void hide(Use &operand) {
  IRBuilder<> builder(cast<Instruction>(operand.getUser()));
  operand.set(changeWords(builder, operand, [&](Value *word) {
    Value *real = builder.CreateBitCast(word, builder.getFloatTy());
    return builder.CreateBitCast(
        builder.CreateArithmeticFence(real, real->getType()), word->getType());
  }));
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

/// LLVM drops what cuts a factor to 24 bits, for a multiplication that reads no
/// more, and then takes one that reads 32.
void autosched::hideCutFactors(Function &function) {
  for (Instruction &product : instructions(function)) {
    if (product.getOpcode() != Instruction::Mul ||
        product.getType()->getScalarSizeInBits() <= 32)
      continue;
    auto countBits = [&](unsigned operand) {
      return ComputeMaxSignificantBits(product.getOperand(operand),
                                       function.getDataLayout());
    };
    if (std::max(countBits(0), countBits(1)) > 25 ||
        countBits(0) + countBits(1) <= 32)
      continue;
    for (Use &factor : product.operands())
      if (match(factor.get(),
                m_ZExtOrSExtOrSelf(m_CombineOr(
                    m_And(m_Value(), m_Constant()),
                    m_AShr(m_Shl(m_Value(), m_Value()), m_Constant())))))
        hide(factor);
  }
}

/// LLVM adds x + y and a carry at once, although the carry out is asked of the
/// second addition alone.
void autosched::hideSumsBeforeCarries(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *carrying = dyn_cast<WithOverflowInst>(&instruction))
      for (Use &operand : carrying->args())
        if (match(operand.get(), m_CombineOr(m_Add(m_Value(), m_Value()),
                                             m_Sub(m_Value(), m_Value()))))
          hide(operand);
}

/// After a loop that lanes leave at different times, LLVM may read a scalar
/// register or a mask, which has the last iteration's value for all. So each
/// lane gets a copy in the loop.
void autosched::copyValuesBeforeExits(const UniformityInfo &uniformity) {
  DenseMap<Instruction *, Value *> copies;
  for (auto [constant, user, loop] : uniformity.getTemporalDivergenceList()) {
    auto *value = cast<Instruction>(const_cast<Value *>(constant));
    Type *type = value->getType();
    if (!type->isSingleValueType() ||
        (uniformity.isDivergent(value) && !type->isIntOrIntVectorTy(1)))
      continue;
    Value *&copy = copies[value];
    if (!copy) {
      IRBuilder<> builder(value->getParent(),
                          *value->getInsertionPointAfterDef());
      Type *word = builder.getInt32Ty();
      InlineAsm *toVector =
          InlineAsm::get(FunctionType::get(word, word, /*isVarArg=*/false), "",
                         "=v,0", /*hasSideEffects=*/true);
      copy = changeWords(builder, value, [&](Value *scalar) {
        return builder.CreateCall(toVector, scalar);
      });
    }
    user->replaceUsesOfWith(value, copy);
  }
}
