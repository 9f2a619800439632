//===- SlabCopy.cpp - How a factor of a product gets to LDS ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SlabCopy.h"

#include "SequenceBuilder.h"
#include "autosched/Device/Matrix.h"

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

LdsOrder autosched::getMatrixOrder(const InputView &input,
                                   const Device &device) {
  // On NVIDIA, wider elements are read one by one anyway.
  return canTransposeFromLds(device, input.elementBytes) ||
                 (!device.isAmd() && input.elementBytes > 2)
             ? LdsOrder::AsLoaded
             : LdsOrder::AlongK;
}

void SlabCopy::suitMatrix(int64_t threads, bool swizzles, bool isAsync,
                          const Device &device) {
  int64_t bytes = input.elementBytes, widest = getVectorLimit(device, bytes);
  if (isAsync)
    promotion.vector = std::gcd(
        promotion.vector, std::max<int64_t>(device.asyncCopyBytes / bytes, 1));

  // The chunks in a row of banks.
  int64_t radix = device.ldsBanks / 4, rows = radix;
  if (transposes()) {
    auto share = int64_t(llvm::bit_floor<uint64_t>(
        std::max<int64_t>(lines * length / threads, 1)));
    // Lanes that write at the same time must take a chunk each from `radix`
    // rows.
    promotion.vector =
        std::gcd(promotion.vector, std::max<int64_t>(lines / radix, 1));
    blockRows =
        std::gcd(length, std::clamp(share / promotion.vector,
                                    std::max<int64_t>(widest / 2, 1), widest));
    promotion.vector =
        std::gcd(promotion.vector,
                 std::max({share / blockRows, widest / 4, int64_t(1)}));
    promotion.run = std::gcd(radix, lines / promotion.vector);
    rows *= promotion.vector;
  }
  // AMD's transposing read takes four rows at a time.
  if (!liesAlongK && device.isAmd())
    rows = 4;
  int64_t row = liesAlongK ? length : lines;
  rows = std::gcd(rows, liesAlongK ? lines : length);
  if (!liesAlongK && bytes > 2)
    promotion.pad = 8;
  else if (swizzles && llvm::isPowerOf2_64(row))
    swizzleRows = rows;
  else
    promotion.pad = widest;
}

bool SlabCopy::canBypassRegisters(const Device &device) const {
  return input.isVerbatim && !transposes() &&
         !(device.isAmd() && promotion.pad > 0) &&
         canCopyToLds(device, promotion.vector * input.elementBytes);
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
