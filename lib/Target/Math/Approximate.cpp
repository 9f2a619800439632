//===- Approximate.cpp - Cheap functions for results of 16 bits -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The chips have instructions for 2^x and 1/x that are good to an ulp or two,
// and flush denormals. What is built on them here has a relative error under
// 1e-5, and erfc under 1e-4: both are lost in a rounding to 16 bits.
//
//===----------------------------------------------------------------------===//

#include "../Stages.h"
#include "Scalar.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace autosched;

/// A minimax fit of erfc(a) e^(a^2) / t in t = 1 / (1 + 0.415 a), up to a = 10.
static constexpr double kErfcSlope = 0.415;
static constexpr double kErfc[] = {0.235777063,  0.211898307, 0.330745993,
                                   -0.129783124, 0.521894101, -0.170532501};
/// Below this, erf and tanh take two terms of their series, to keep their
/// relative error.
static constexpr double kSmall = 0.0625;

namespace {
class Approximations {
public:
  explicit Approximations(const Device &device) : isAmd(device.isAmd()) {}

  /// The instruction, which gives 0 for a denormal.
  Scalar exp2(Scalar x) const {
    return call(isAmd ? "llvm.amdgcn.exp2" : "llvm.nvvm.ex2.approx.ftz", x);
  }

  /// 2^(x * factor). As the square of a root, it reaches the denormals.
  Scalar power(Scalar x, double factor) const {
    Scalar root = exp2(x * (factor / 2));
    return root * root;
  }

  Scalar exp(Scalar x) const { return power(x, std::numbers::log2e); }

  /// For a divisor of at least 1, whose quarter has a normal inverse.
  Scalar divide(Scalar x, Scalar divisor) const {
    return x * (invert(divisor * 0.25) * 0.25);
  }

  Scalar erfc(Scalar x) const {
    Scalar tail = erfcOfMagnitude(x);
    return select(x < 0, 2 - tail, tail);
  }

  Scalar erf(Scalar x) const {
    double slope = 2 * std::numbers::inv_sqrtpi;
    return select(abs(x) < kSmall, x * multiplyAdd(x * x, -slope / 3, slope),
                  copySign(1 - erfcOfMagnitude(x), x));
  }

  Scalar tanh(Scalar x) const {
    Scalar inverse = invert(power(x, 2 * std::numbers::log2e) + 1);
    return select(abs(x) < kSmall, x * multiplyAdd(x * x, -1.0 / 3, 1),
                  multiplyAdd(inverse, -2, 1));
  }

private:
  static Scalar call(StringRef name, Scalar x) {
    ImplicitLocOpBuilder &b = x.getBuilder();
    return x.wrap(LLVM::CallIntrinsicOp::create(
                      b, x.getType(), b.getStringAttr(name), x.getValue())
                      .getResult(0));
  }

  Scalar invert(Scalar x) const {
    return call(isAmd ? "llvm.amdgcn.rcp" : "llvm.nvvm.rcp.approx.ftz.f", x);
  }

  Scalar erfcOfMagnitude(Scalar x) const {
    Scalar t = invert(multiplyAdd(abs(x), kErfcSlope, 1));
    return t * sumSeries(t, std::size(kErfc), [](int n) { return kErfc[n]; }) *
           power(x * x, -std::numbers::log2e);
  }

  bool isAmd;
};
} // namespace

/// Returns the values that reach memory only through plain arithmetic and a
/// rounding to at most 16 bits.
static DenseSet<Value> findRounded(Operation *root) {
  DenseSet<Value> rounded;
  auto hidesError = [&](Operation *user) {
    if (auto rounding = dyn_cast<arith::TruncFOp>(user))
      return getElementTypeOrSelf(rounding).getIntOrFloatBitWidth() <= 16;
    return isa<arith::AddFOp, arith::DivFOp, arith::MaximumFOp,
               arith::MinimumFOp, arith::MulFOp, arith::NegFOp, arith::SelectOp,
               arith::SubFOp, math::FmaOp>(user) &&
           rounded.contains(user->getResult(0));
  };
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op->getNumResults() == 1 && llvm::all_of(op->getUsers(), hidesError))
      rounded.insert(op->getResult(0));
  });
  return rounded;
}

/// Whether `value` is 1 + e^x, as in a sigmoid.
static bool isOnePlusExp(Value value) {
  auto sum = value.getDefiningOp<arith::AddFOp>();
  return sum && sum.getLhs().getDefiningOp<math::ExpOp>() &&
         matchPattern(sum.getRhs(), m_OneFloat());
}

static bool asksForApproximation(Operation *op) {
  auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
  return flags &&
         arith::bitEnumContainsAll(flags.getFastMathFlagsAttr().getValue(),
                                   arith::FastMathFlags::afn);
}

void autosched::approximateMath(Operation *root, const Device &device) {
  DenseSet<Value> rounded = findRounded(root);
  SmallVector<Operation *> chosen;
  root->walk([&](Operation *op) {
    bool isKnown =
        isa<math::ErfOp, math::ErfcOp, math::ExpOp, math::Exp2Op, math::TanhOp>(
            op) ||
        (isa<arith::DivFOp>(op) && isOnePlusExp(op->getOperand(1)));
    if (isKnown && op->getResultTypes()[0].isF32() &&
        (rounded.contains(op->getResult(0)) || asksForApproximation(op)))
      chosen.push_back(op);
  });

  Approximations fast(device);
  IRRewriter rewriter(root->getContext());
  for (Operation *op : chosen) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Scalar x(builder, op->getOperand(0));
    Scalar result =
        llvm::TypeSwitch<Operation *, Scalar>(op)
            .Case([&](math::ErfOp) { return fast.erf(x); })
            .Case([&](math::ErfcOp) { return fast.erfc(x); })
            .Case([&](math::ExpOp) { return fast.exp(x); })
            .Case([&](math::Exp2Op) {
              return asksForApproximation(op) ? fast.exp2(x) : fast.power(x, 1);
            })
            .Case([&](math::TanhOp) { return fast.tanh(x); })
            .Default([&](Operation *) {
              return fast.divide(x, x.wrap(op->getOperand(1)));
            });
    rewriter.replaceOp(op, result.getValue());
  }
}
