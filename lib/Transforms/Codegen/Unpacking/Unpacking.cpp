//===- Unpacking.cpp - Unpacks weights in few instructions ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The emitter leaves each weight as the program computes it: shifted, masked,
// converted and rounded one by one. This gives the same values in about two
// instructions each. Where the chip has arithmetic on pairs of 16-bit floats,
// the weights that go into one register are computed together.
//
//===----------------------------------------------------------------------===//

#include "Unpacking.h"

#include "Decoder.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace autosched;

/// The ops between a code and a weight: a zero point and a scale or two, each
/// with its casts.
static constexpr unsigned kMaxDepth = 10;

static bool isArithmetic(Operation *op) {
  return isa_and_present<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op);
}

static bool isComputedFromCode(Value value, unsigned depth = 0) {
  Operation *op = value.getDefiningOp();
  if (matchCode(value))
    return true;
  return depth < kMaxDepth &&
         (isArithmetic(op) ||
          isa_and_present<arith::ExtFOp, arith::TruncFOp>(op)) &&
         llvm::any_of(
             op->getOperands(),
             [&](Value operand) {
               return isComputedFromCode(operand, depth + 1);
             });
}

namespace {
/// Computes two scalars as one vector of a 16-bit type.
class PairBuilder {
public:
  PairBuilder(ImplicitLocOpBuilder &b, const Device &device, FloatType type,
              bool mayContract)
      : b(b), decoder(b, device), type(type), mayContract(mayContract) {}

  /// Returns null for wider scalars that the type may not hold exactly.
  Value build(Value first, Value second, unsigned depth = 0);

private:
  /// Returns the results of two ops, rounded to the type, or null.
  Value buildRounded(Operation *first, Operation *second, unsigned depth);
  Value narrow(Value scalar);

  ImplicitLocOpBuilder &b;
  Decoder decoder;
  FloatType type;
  bool mayContract;
};
} // namespace

Value PairBuilder::narrow(Value scalar) {
  if (scalar.getType() == type)
    return scalar;
  std::optional<Code> code = matchCode(scalar);
  if (!(code && code->isExactIn(type)) && !matchPattern(scalar, m_Constant()))
    return nullptr;
  // A constant folds only if it is exact.
  Value narrowed = b.createOrFold<arith::TruncFOp>(type, scalar);
  return code || matchPattern(narrowed, m_Constant()) ? narrowed : nullptr;
}

Value PairBuilder::buildRounded(Operation *first, Operation *second,
                                unsigned depth) {
  if (!isArithmetic(first) || !second || first->getName() != second->getName())
    return nullptr;
  auto buildOperand = [&](Operation *one, Operation *other, unsigned number) {
    return build(one->getOperand(number), other->getOperand(number), depth);
  };
  Value lhs = buildOperand(first, second, 0),
        rhs = buildOperand(first, second, 1);
  // An f32 has so many more bits that rounding twice is rounding once. These
  // ops, unlike arith's, are never contracted.
  if (lhs && rhs) {
    if (isa<arith::MulFOp>(first))
      return LLVM::FMulOp::create(b, lhs, rhs);
    if (isa<arith::AddFOp>(first))
      return LLVM::FAddOp::create(b, lhs, rhs);
    return LLVM::FSubOp::create(b, lhs, rhs);
  }
  auto one = first->getOperand(0).getDefiningOp<arith::MulFOp>();
  auto other = second->getOperand(0).getDefiningOp<arith::MulFOp>();
  if (!mayContract || !isa<arith::AddFOp>(first) || !rhs || !one || !other)
    return nullptr;
  Value left = buildOperand(one, other, 0), right = buildOperand(one, other, 1);
  return left && right ? LLVM::FMAOp::create(b, left, right, rhs) : Value();
}

Value PairBuilder::build(Value first, Value second, unsigned depth) {
  if (first.getType() != second.getType())
    return nullptr;
  std::optional<Code> low = matchCode(first), high = matchCode(second);
  Operation *one = first.getDefiningOp(), *other = second.getDefiningOp();
  Value pair;
  if (low && high && low->isExactIn(type) && high->isExactIn(type)) {
    pair = decoder.decodePair(*low, *high, type);
  } else if (one && other && one->getName() == other->getName() &&
             one->getAttrDictionary() == other->getAttrDictionary() &&
             ++depth < kMaxDepth) {
    auto rounding = dyn_cast<arith::TruncFOp>(one);
    if (isa<arith::ExtFOp>(one))
      pair = build(one->getOperand(0), other->getOperand(0), depth);
    else if (first.getType() == type && rounding && !rounding.getRoundingmode())
      pair = buildRounded(rounding.getIn().getDefiningOp(),
                          other->getOperand(0).getDefiningOp(), depth);
    else if (first.getType() == type)
      pair = buildRounded(one, other, depth);
  }
  if (pair || (first.getType() != type &&
               first.getType().getIntOrFloatBitWidth() <= 16))
    return pair;
  first = narrow(first);
  second = narrow(second);
  if (!first || !second)
    return nullptr;
  return vector::FromElementsOp::create(b, VectorType::get(2, type),
                                        ValueRange{first, second});
}

static void computeInPairs(vector::FromElementsOp op, const Device &device) {
  auto type = dyn_cast<FloatType>(op.getType().getElementType());
  if (!type || op.getNumOperands() % 2 != 0 ||
      !(type.isF16() || (type.isBF16() && !device.isAmd())))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  PairBuilder pairs(b, device, type, getNumerics(op).getFma());
  for (unsigned i = 0; i < op.getNumOperands(); i += 2)
    if (isComputedFromCode(op.getOperand(i)))
      op->setOperands(
          i, 2,
          vector::ToElementsOp::create(
              b, pairs.build(op.getOperand(i), op.getOperand(i + 1)))
              .getResults());
}

/// Whether the f32 `value`, if it is a NaN, has no bits that a bf16 lacks.
static bool hasShortNans(Value value, unsigned depth = 0) {
  Operation *op = value.getDefiningOp();
  if (std::optional<Code> code = matchCode(value))
    return true;
  if (isa_and_present<arith::ExtFOp>(op))
    return op->getOperand(0).getType().isBF16();
  return isArithmetic(op) && depth < 2 &&
         llvm::all_of(
             op->getOperands(),
             [&](Value operand) { return hasShortNans(operand, depth + 1); });
}

/// Returns the upper half of the f32 `value`, perhaps rounded.
static Value takeUpperHalf(ImplicitLocOpBuilder &b, Value value, bool rounds) {
  auto constant = [&](int64_t number) -> Value {
    return arith::ConstantIntOp::create(b, number, 32);
  };
  Value bits = arith::BitcastOp::create(b, b.getI32Type(), value);
  if (rounds) {
    Value isOdd = arith::AndIOp::create(
        b, arith::ShRUIOp::create(b, bits, constant(16)), constant(1));
    bits = arith::AddIOp::create(b, arith::AddIOp::create(b, bits, isOdd),
                                 constant(0x7fff));
  }
  bits = arith::TruncIOp::create(b, b.getI16Type(),
                                 arith::ShRUIOp::create(b, bits, constant(16)));
  return arith::BitcastOp::create(b, b.getBF16Type(), bits);
}

/// Returns the result of `op` in fewer instructions, or null.
static Value computeAlone(Operation *op, const Device &device) {
  Value result = op->getResult(0);
  Type type = result.getType();
  if (!type.isF32() && !type.isBF16() && !type.isF16())
    return nullptr;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (std::optional<Code> code = matchCode(result)) {
    Value wide = Decoder(b, device).decode(*code);
    if (type.isF16())
      return arith::TruncFOp::create(b, type, wide);
    return type.isF32() ? wide : takeUpperHalf(b, wide, /*rounds=*/false);
  }
  // A chip that cannot round to bf16 spends two instructions on NaNs.
  auto rounding = dyn_cast<arith::TruncFOp>(op);
  if (device.isAmd() && !hasScaledInstructions(device) && rounding &&
      type.isBF16() && !rounding.getRoundingmode() &&
      rounding.getIn().getType().isF32() && hasShortNans(rounding.getIn()) &&
      isComputedFromCode(result))
    return takeUpperHalf(b, rounding.getIn(), /*rounds=*/true);
  return nullptr;
}

void autosched::simplifyUnpacking(RewriterBase &rewriter,
                                  gpu::GPUFuncOp function,
                                  const Device &device) {
  SmallVector<vector::FromElementsOp> vectors;
  function.walk([&](vector::FromElementsOp op) { vectors.push_back(op); });
  for (vector::FromElementsOp op : vectors)
    computeInPairs(op, device);

  // Backwards, so that each code is taken in its last form, and once.
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (op->getNumResults() == 1 && op->getNumRegions() == 0)
      ops.push_back(op);
  });
  for (Operation *op : llvm::reverse(ops)) {
    if (isOpTriviallyDead(op))
      rewriter.eraseOp(op);
    else if (Value result = computeAlone(op, device))
      rewriter.replaceOp(op, result);
  }
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
}
