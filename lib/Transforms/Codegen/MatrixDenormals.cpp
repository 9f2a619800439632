//===- MatrixDenormals.cpp - Products that keep their denormals -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The 16-bit matrix instructions of gfx90a read and write denormals as zero.
// They are still exact for most factors:
//
// - f16 below 64 can be multiplied by 2^10, which leaves no denormal.
// - bf16 that is zero or at least 2^-56 is a multiple of 2^-63, so no sum of
//   such products is denormal.
//
// They start from zero, and plain instructions add their result to the sum. A
// wave that holds any other factor takes the instructions for f32, which keep
// denormals at a quarter of the rate.
//
//===----------------------------------------------------------------------===//

#include "MatrixDenormals.h"
#include "autosched/Device/Matrix.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace autosched;

static constexpr double kHalfScale = 0x1p10;

static Value createSplat(ImplicitLocOpBuilder &b, Type type, auto value) {
  Type element = getElementTypeOrSelf(type);
  Attribute scalar = isa<FloatType>(element)
                         ? Attribute(b.getFloatAttr(element, value))
                         : b.getIntegerAttr(element, value);
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(cast<VectorType>(type), scalar));
}

/// Whether any lane has a factor that the 16-bit instructions cannot take.
static Value needsF32(ImplicitLocOpBuilder &b, ArrayRef<RoundOperands> rounds,
                      bool isHalf) {
  // Times 2, the bits lose their sign and rise with the magnitude. Times -2
  // they fall, but zero stays least.
  constexpr int kLargestHalf = 0x53ff, kLeastBFloat = (127 - 56) << 7;
  int multiplier = isHalf ? 2 : -2;
  auto limit = int16_t(multiplier * (isHalf ? kLargestHalf : kLeastBFloat));

  auto type = cast<VectorType>(rounds[0][0].getType()).clone(b.getI16Type());
  Value worst = createSplat(b, type, 0);
  for (const RoundOperands &round : rounds)
    for (Value fragment : round)
      worst = arith::MaxUIOp::create(
          b, worst,
          arith::MulIOp::create(b, arith::BitcastOp::create(b, type, fragment),
                                createSplat(b, type, multiplier)));
  Value isBeyond = arith::CmpIOp::create(
      b, arith::CmpIPredicate::ugt,
      vector::ReductionOp::create(b, vector::CombiningKind::MAXUI, worst),
      arith::ConstantIntOp::create(b, limit, 16));
  Value lanes =
      LLVM::CallIntrinsicOp::create(
          b, b.getI64Type(), b.getStringAttr("llvm.amdgcn.ballot"), isBeyond)
          .getResult(0);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, lanes,
                               arith::ConstantIntOp::create(b, 0, 64));
}

namespace {
struct Multiplier {
  void add(const MatrixInstruction &instruction, ArrayRef<RoundOperands> rounds,
           double scale, MutableArrayRef<Value> sums) const;
  void addInF32(MatrixInstruction instruction, const RoundOperands &round,
                MutableArrayRef<Value> sums) const;

  ImplicitLocOpBuilder &b;
  VendorEmitter &vendor;
  const Device &device;
  size_t rows, columns;
};
} // namespace

static Value rescale(ImplicitLocOpBuilder &b, Value value, double factor) {
  return b.createOrFold<arith::MulFOp>(value,
                                       createSplat(b, value.getType(), factor));
}

/// Adds the products of `rounds`, times `scale`.
void Multiplier::add(const MatrixInstruction &instruction,
                     ArrayRef<RoundOperands> rounds, double scale,
                     MutableArrayRef<Value> sums) const {
  for (auto [i, sum] : llvm::enumerate(sums)) {
    Value part = createSplat(b, sum.getType(), 0);
    for (const RoundOperands &round : rounds)
      part = vendor.emitMatrix(instruction, prefersRows(device, instruction),
                               {round[i / columns], round[rows + i % columns]},
                               part);
    sum = arith::AddFOp::create(b, sum, rescale(b, part, scale));
  }
}

/// An instruction of the same size has the same lanes, with one element each.
void Multiplier::addInF32(MatrixInstruction instruction,
                          const RoundOperands &round,
                          MutableArrayRef<Value> sums) const {
  int64_t length = cast<VectorType>(round[0].getType()).getNumElements();
  instruction.k /= length;
  instruction.input = MatrixType::F32;
  SmallVector<RoundOperands> wide(length);
  for (auto [i, elements] : llvm::enumerate(wide)) {
    for (Value fragment : round) {
      Value element = vector::ExtractOp::create(b, fragment, int64_t(i));
      elements.push_back(arith::ExtFOp::create(b, b.getF32Type(), element));
    }
  }
  add(instruction, wide, 1, sums);
}

void autosched::emitRoundsWithDenormals(Emission &emission,
                                        const MatrixInstruction &instruction,
                                        SmallVector<RoundOperands> rounds,
                                        size_t rows,
                                        MutableArrayRef<Value> sums) {
  ImplicitLocOpBuilder &b = emission.builder;
  Multiplier multiplier{b, *emission.vendor, emission.device, rows,
                        sums.size() / rows};
  bool isHalf = instruction.input == MatrixType::F16;
  SmallVector<Value> values(sums);
  for (const RoundOperands &round : rounds)
    values.append(round);

  // The branch leaves zeros for the 16-bit instructions. If those had a branch
  // of their own, LLVM would keep two copies of the sums.
  auto branch = scf::IfOp::create(
      b, needsF32(b, rounds, isHalf),
      [&](OpBuilder &, Location) {
        SmallVector<Value> results(sums);
        for (const RoundOperands &round : rounds)
          multiplier.addInF32(instruction, round, results);
        results.resize(values.size(),
                       createSplat(b, values.back().getType(), 0));
        scf::YieldOp::create(b, results);
      },
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, values); });

  double scale = isHalf ? kHalfScale : 1;
  auto result = branch.result_begin();
  for (Value &sum : sums)
    sum = *result++;
  for (RoundOperands &round : rounds)
    for (Value &fragment : round)
      fragment = rescale(b, *result++, scale);
  multiplier.add(instruction, rounds, 1 / (scale * scale), sums);
}
