//===- Product.cpp - Ops that are sums of products ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Transforms/Product.h"

#include "Preconditions.h"
#include "ScaledProduct.h"
#include "autosched/Device/Matrix.h"
#include "autosched/Transforms/Products.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/TargetParser/TargetParser.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;

template <typename CastOp>
static Value strip(Value value) {
  while (auto cast = value.getDefiningOp<CastOp>())
    value = cast.getIn();
  return value;
}

static std::optional<Factor> matchFactor(LinalgOp op, Value value) {
  Factor factor;
  if (auto difference = value.getDefiningOp<arith::SubIOp>()) {
    value = difference.getLhs();
    factor.zeroPoint = difference.getRhs();
  }
  value = strip<arith::ExtSIOp>(strip<arith::ExtFOp>(value));
  factor.narrow = strip<arith::ExtUIOp>(value);
  factor.isUnsigned = factor.narrow != value;

  // These keep a zero, so that the reduction can be padded.
  value = factor.narrow;
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp,
                         arith::ExtUIOp, arith::SIToFPOp, arith::UIToFPOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getOwner() != op.getBlock() ||
      argument.getArgNumber() >= op.getNumDpsInputs())
    return std::nullopt;
  factor.input = argument.getArgNumber();
  return factor;
}

/// Returns what each iteration of `op` adds to its one result, or null.
static Value findTerm(LinalgOp op) {
  Operation *sum =
      op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  Value accumulator = op.getRegionOutputArgs().front();
  if (op->getNumResults() != 1 || !accumulator.hasOneUse() ||
      !isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !llvm::is_contained(sum->getOperands(), accumulator))
    return nullptr;
  return strip<arith::ExtFOp>(
      sum->getOperand(sum->getOperand(0) == accumulator));
}

llvm::Expected<Product> autosched::matchProductLoops(LinalgOp op) {
  if (llvm::Error error = checkTileable(op))
    return std::move(error);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  unsigned rank = maps.back().getNumResults();
  if (rank < 2 || op.getNumReductionLoops() != 1)
    return refuse("the op must have rows, columns and one reduction; use "
                  "view_as_contraction first");
  if (!isMemoryEffectFree(op) ||
      !llvm::all_of(op.getBlock()->getArgumentTypes(),
                    [](Type type) { return type.isIntOrFloat(); }))
    return refuse("its body is not a sum of products");

  Product product;
  product.accumulator = op.getRegionOutputArgs().front().getType();
  product.lines = {maps.back().getDimPosition(rank - 2),
                   maps.back().getDimPosition(rank - 1)};
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  product.k = reductions.front();
  return product;
}

llvm::Error autosched::checkSumsAtOnce(const Product &product,
                                       NumericsAttr numerics) {
  if (isa<FloatType>(product.accumulator) &&
      !(numerics.getReorder() && numerics.getFma()))
    return refuse("{0}=false forbids summing several products at once",
                  numerics.getReorder() ? "fma" : "reorder");
  return llvm::Error::success();
}

llvm::Expected<Product> autosched::matchProduct(LinalgOp op,
                                                NumericsAttr numerics) {
  Product product;
  if (llvm::Error error = matchProductLoops(op).moveInto(product))
    return std::move(error);
  Value term = findTerm(op);
  if (term && matchScaledFactors(op, term, product)) {
    if (llvm::Error error = checkSumsAtOnce(product, numerics))
      return std::move(error);
    return product;
  }
  Operation *multiplication = term ? term.getDefiningOp() : nullptr;
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(multiplication) ||
      !multiplication->getResult(0).getType().isIntOrFloat())
    return refuse("its body is not a sum of products");

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (Value operand : multiplication->getOperands()) {
    std::optional<Factor> factor = matchFactor(op, operand);
    if (!factor)
      return refuse("a factor of its product is computed, and not just cast");
    AffineMap map = maps[factor->input];
    bool isRight = map.isFunctionOfDim(product.lines[1]);
    if (isRight == map.isFunctionOfDim(product.lines[0]) ||
        !map.isFunctionOfDim(product.k) || product.factors[isRight].narrow)
      return refuse("its factors are not one m x k and one k x n matrix");
    product.factors[isRight] = *factor;
  }

  if (llvm::Error error = checkSumsAtOnce(product, numerics))
    return std::move(error);
  // Floats of two kinds can still be multiplied as the body widens them.
  auto &[lhs, rhs] = product.factors;
  if (isa<arith::MulFOp>(multiplication) &&
      getMatrixType(lhs.narrow.getType()) !=
          getMatrixType(rhs.narrow.getType()))
    for (Value operand : multiplication->getOperands())
      (matchFactor(op, operand)->input == lhs.input ? lhs : rhs).narrow =
          operand;
  return product;
}

llvm::Expected<SmallVector<MatrixInstruction>>
autosched::findMatrixInstructions(const Product &product, const Device &device,
                                  NumericsAttr numerics) {
  if (device.matrixInstructions.empty())
    return refuse("{0} has none", device.chip);
  Type left = product.factors[0].narrow.getType(),
       right = product.factors[1].narrow.getType();
  auto find = [&](std::optional<MatrixType> input) {
    return llvm::filter_to_vector(
        device.matrixInstructions, [&](const MatrixInstruction &instruction) {
          return instruction.input == input &&
                 instruction.accumulator == getMatrixType(product.accumulator);
        });
  };
  std::optional<MatrixType> input = getMatrixType(left);
  // Memory holds an i4 in a byte, and sums in 16 bits would round at each step.
  bool isUsable = input == getMatrixType(right) && input != MatrixType::I4 &&
                  input != MatrixType::TF32 &&
                  product.accumulator.getIntOrFloatBitWidth() >= 32;
  bool hasTf32 = input == MatrixType::F32 && !find(MatrixType::TF32).empty();
  if (product.factors[0].scales) {
    auto scaled = find(getScaledType(left, right));
    if (scaled.empty())
      return refuse("{0} has none that scales its factors", device.chip);
    return scaled;
  }
  SmallVector<MatrixInstruction> found;
  if (isUsable)
    found = find(hasTf32 && numerics.getTf32() ? MatrixType::TF32 : input);
  if (!found.empty())
    return found;

  std::string advice;
  if (input == MatrixType::F32 && isUsable)
    advice = hasTf32 ? "; tf32=true or precision=f16 would allow them"
                     : "; precision=f16 would allow them";
  for (MatrixType other : {MatrixType::F8, MatrixType::F8FNUZ})
    if (isa<FloatType>(left) && left.getIntOrFloatBitWidth() == 8 &&
        !find(other).empty())
      advice = ("; its 8-bit floats are " + stringify(other)).str();
  return refuse("{0} has none that adds {1} times {2} to {3}{4}", device.chip,
                left, right, product.accumulator, advice);
}

int64_t autosched::getDotLength(const Product &product, const Device &device) {
  Type type = product.factors[0].narrow.getType();
  if (!device.matrixInstructions.empty() || product.isQuantized() ||
      product.factors[0].scales || type != product.factors[1].narrow.getType())
    return 1;
  // Chips that share a row of the table differ in this.
  llvm::StringMap<bool> features;
  llvm::AMDGPU::fillAMDGPUFeatureMap(
      device.chip, llvm::Triple("amdgcn-amd-amdhsa"), features);
  if (type.isF16() && product.accumulator.isF32())
    return features.lookup("dot10-insts") ? 2 : 1;
  if (type.isInteger(8) && product.accumulator.isInteger(32))
    return features.lookup("dot1-insts") ? 4 : 1;
  return 1;
}
