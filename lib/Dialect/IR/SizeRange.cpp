//===- SizeRange.cpp - What is known of the bounds of sizes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/SizeRange.h"

#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace autosched;

/// Stands for no bound. The sum of two does not overflow.
static constexpr int64_t kBeyond = int64_t(1) << 61;

static int64_t multiplyBounds(int64_t lhs, int64_t rhs) {
  return llvm::checkedMul(lhs, rhs).value_or((lhs < 0) == (rhs < 0) ? kBeyond
                                                                    : -kBeyond);
}

static SizeRange combine(AffineExprKind kind, SizeRange lhs, SizeRange rhs) {
  if (kind == AffineExprKind::Add)
    return {lhs.low == -kBeyond || rhs.low == -kBeyond ? -kBeyond
                                                       : lhs.low + rhs.low,
            lhs.high == kBeyond || rhs.high == kBeyond ? kBeyond
                                                       : lhs.high + rhs.high};
  auto atCorners = [&](auto apply) -> SizeRange {
    auto [low, high] =
        std::minmax({apply(lhs.low, rhs.low), apply(lhs.low, rhs.high),
                     apply(lhs.high, rhs.low), apply(lhs.high, rhs.high)});
    return {low, high};
  };
  if (kind == AffineExprKind::Mul)
    return atCorners(multiplyBounds);
  // A divisor is positive.
  rhs = {std::max<int64_t>(rhs.low, 1), std::max<int64_t>(rhs.high, 1)};
  if (kind == AffineExprKind::Mod)
    return {0, lhs.low < 0 ? rhs.high - 1 : std::min(lhs.high, rhs.high - 1)};
  return atCorners([&](int64_t dividend, int64_t divisor) {
    if (std::abs(dividend) == kBeyond)
      return dividend;
    return kind == AffineExprKind::FloorDiv
               ? llvm::divideFloorSigned(dividend, divisor)
               : llvm::divideCeilSigned(dividend, divisor);
  });
}

static SizeRange findRange(AffineExpr size, ArrayRef<AffineExpr> margins) {
  SizeRange range;
  if (auto number = dyn_cast<AffineConstantExpr>(size))
    range = {number.getValue(), number.getValue()};
  else if (auto binary = dyn_cast<AffineBinaryOpExpr>(size))
    range = combine(size.getKind(), findRange(binary.getLHS(), margins),
                    findRange(binary.getRHS(), margins));
  for (AffineExpr margin :
       isa<AffineConstantExpr>(size) ? ArrayRef<AffineExpr>() : margins) {
    if (auto most = dyn_cast<AffineConstantExpr>(simplifySize(margin + size)))
      range.high = std::min(range.high, most.getValue());
    if (auto least = dyn_cast<AffineConstantExpr>(simplifySize(size - margin)))
      range.low = std::max(range.low, least.getValue());
  }
  return {std::clamp(range.low, -kBeyond, kBeyond),
          std::clamp(range.high, -kBeyond, kBeyond)};
}

/// Whether `margin` has no numbers that sums of sizes could overflow with.
static bool isModest(AffineExpr margin) {
  auto findLarge = [](AffineExpr part) {
    auto number = dyn_cast<AffineConstantExpr>(part);
    return isa<AffineDimExpr>(part) ||
                   (number && !llvm::isInt<32>(number.getValue()))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !margin.walk(findLarge).wasInterrupted();
}

SizeRange autosched::getSizeRange(Operation *op, AffineExpr size) {
  if (!isa<func::FuncOp>(op))
    op = op->getParentOfType<func::FuncOp>();
  Extents margins;
  if (auto required =
          op ? op->getAttrOfType<AffineMapAttr>(kRequiresAttrName) : nullptr)
    llvm::copy_if(required.getValue().getResults(), std::back_inserter(margins),
                  isModest);
  return findRange(simplifySize(size), margins);
}

std::optional<int64_t> autosched::evaluateSize(AffineExpr size,
                                               ArrayRef<int64_t> symbols) {
  if (auto number = dyn_cast<AffineConstantExpr>(size))
    return number.getValue();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(size))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(size);
  std::optional<int64_t> lhs = evaluateSize(binary.getLHS(), symbols),
                         rhs = evaluateSize(binary.getRHS(), symbols);
  if (!lhs || !rhs)
    return std::nullopt;
  AffineExprKind kind = size.getKind();
  if (kind == AffineExprKind::Add)
    return llvm::checkedAdd(*lhs, *rhs);
  if (kind == AffineExprKind::Mul)
    return llvm::checkedMul(*lhs, *rhs);
  if (*rhs <= 0)
    return std::nullopt;
  if (kind == AffineExprKind::Mod)
    return llvm::mod(*lhs, *rhs);
  return kind == AffineExprKind::FloorDiv ? llvm::divideFloorSigned(*lhs, *rhs)
                                          : llvm::divideCeilSigned(*lhs, *rhs);
}
