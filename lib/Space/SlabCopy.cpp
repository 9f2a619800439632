//===- SlabCopy.cpp - How a factor of a product gets to LDS ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SlabCopy.h"

#include "SequenceBuilder.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

SlabCopy::SlabCopy(const Slab &slab, LdsOrder order, int64_t firstDim,
                   const Device &device)
    : Slab(slab), loadsAlongK(input.runsAlong(input.strides.size() - 1, loop)),
      liesAlongK(order == LdsOrder::AsLoaded ? loadsAlongK
                                             : order == LdsOrder::AlongK),
      promotion{.operand = operand, .transpose = liesAlongK == isRight} {
  if (loadsAlongK == isRight)
    promotion.along = firstDim;
  promotion.vector = std::gcd(
      getLoadedExtent(), std::min(getLoadedStride().vector,
                                  getVectorLimit(device, input.storedBytes)));
}

int64_t SlabCopy::getLdsBytes() const {
  return input.elementBytes *
         (lines * length + promotion.pad * (liesAlongK ? lines : length));
}

int64_t SlabCopy::countLoads(int64_t threads) const {
  return blockRows *
         llvm::divideCeilSigned(lines * length / promotion.vector / blockRows,
                                threads);
}

double SlabCopy::countDividing(double loads, bool hasTail) const {
  constexpr int64_t instructionsPerDivision = 4;
  // Divisions are once a step if a slab never straddles their period.
  bool dividesPerLoad = getLoadedStride().vector < 4 || hasTail;
  return double(instructionsPerDivision * getStrideOfK().divisions) *
         (dividesPerLoad ? loads : 0.5);
}

void SlabCopy::build(SequenceBuilder &steps, Value op) const {
  steps.promoteToLds(op, promotion);
  if (blockRows > 1)
    steps.transposeInRegisters(op, operand, blockRows);
  if (swizzleRows > 1)
    steps.swizzleLds(op, operand, *swizzleRows);
}
