//===- DotStep.cpp - A step of a product, in dot instructions -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "autosched/Transforms/Analysis.h"
#include "autosched/Transforms/Product.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace autosched;

static Value applyCasts(OpBuilder &builder, Value result, Value argument) {
  Operation *cast = result.getDefiningOp();
  if (!cast)
    return argument;
  IRMapping mapping;
  mapping.map(cast->getOperand(0),
              applyCasts(builder, cast->getOperand(0), argument));
  return builder.clone(*cast, mapping)->getResult(0);
}

/// Reads the factor of `op` at the iteration `loops`, before it is widened.
static Value readFactor(Emission &emission, ElementReader &reader,
                        linalg::GenericOp op, const Factor &factor,
                        ArrayRef<Index> loops) {
  OpOperand *input = op.getDpsInputOperand(factor.input);
  Indices element =
      emission.algebra.apply(op.getMatchingIndexingMap(input), loops, {});
  return applyCasts(emission.builder, factor.narrow,
                    emission.read(reader, input->get(), element));
}

bool autosched::emitDotStep(Emission &emission, linalg::GenericOp op,
                            MutableArrayRef<Value> sums) {
  if (op.getNumReductionLoops() != 1 ||
      !emission.device.matrixInstructions.empty())
    return false;
  std::optional<Product> product =
      llvm::expectedToOptional(matchProduct(op, getNumerics(op)));
  int64_t length = product ? getDotLength(*product, emission.device) : 1;
  if (length == 1 || op.getStaticLoopRanges()[product->k] % length != 0)
    return false;

  ImplicitLocOpBuilder &b = emission.builder;
  ElementReader reader = emission.createReader();
  bool isFloat = product->accumulator.isF32();
  auto readRegister = [&](const Factor &factor, Indices loops, int64_t first) {
    SmallVector<Value> scalars;
    for (int64_t k = first; k < first + length; ++k) {
      loops[product->k] = k;
      scalars.push_back(readFactor(emission, reader, op, factor, loops));
    }
    Value packed = pack(b, scalars);
    if (isFloat)
      return packed;
    packed = vector::BitCastOp::create(b, VectorType::get(1, b.getI32Type()),
                                       packed);
    return vector::ExtractOp::create(b, packed, 0).getResult();
  };
  std::vector<Indices> owned = emission.getOwned(op.getResult(0));
  Value saturates = arith::ConstantIntOp::create(b, 0, 1);
  StringAttr name =
      b.getStringAttr(isFloat ? "llvm.amdgcn.fdot2" : "llvm.amdgcn.sdot4");
  for (int64_t k = 0; k < op.getStaticLoopRanges()[product->k]; k += length) {
    for (auto [element, sum] : llvm::zip_equal(owned, sums)) {
      Indices loops = getLoopIndices(op, element);
      SmallVector<Value> operands;
      for (const Factor &factor : product->factors)
        operands.push_back(readRegister(factor, loops, k));
      operands.append({sum, saturates});
      sum =
          LLVM::CallIntrinsicOp::create(b, product->accumulator, name, operands)
              .getResult(0);
    }
  }
  return true;
}
