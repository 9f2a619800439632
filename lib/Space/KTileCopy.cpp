//===- KTileCopy.cpp - How a factor of a product gets to LDS --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KTileCopy.h"

#include "SequenceBuilder.h"
#include "autosched/Device/Copies.h"
#include "autosched/Device/Matrix.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

KTileCopy::KTileCopy(const KTile &tile, LdsOrder order, int64_t firstDim,
                     const Device &device)
    : KTile(tile), loadsAlongK(input.runsAlong(input.strides.size() - 1, loop)),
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
  // If waves read together, lanes take wider elements one by one anyway.
  return canTransposeFromLds(device, input.elementBytes) ||
                 (readsByWave(device) && input.elementBytes > 2)
             ? LdsOrder::AsLoaded
             : LdsOrder::AlongK;
}

void KTileCopy::suitMatrix(int64_t threads, bool swizzles, bool isAsync,
                           const Device &device) {
  int64_t bytes = input.elementBytes, widest = getVectorLimit(device, bytes);
  if (isAsync)
    promotion.vector = std::gcd(
        promotion.vector, std::max<int64_t>(device.asyncCopyBytes / bytes, 1));

  // One line meets no bank twice. A wave may have to copy it as a whole.
  if (lines == 1) {
    if (isAsync && !readsByWave(device) &&
        length < promotion.vector * device.waveSize)
      promotion.vector =
          std::gcd(promotion.vector, std::max<int64_t>(4 / bytes, 1));
    return;
  }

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
  // A transposing read takes so many rows at a time.
  if (!liesAlongK && !readsByWave(device))
    for (const WaveRead &read : getWaveReads(device, bytes))
      rows = read.rows;
  int64_t row = liesAlongK ? length : lines;
  rows = std::gcd(rows, liesAlongK ? lines : length);
  if (!liesAlongK && bytes > 2)
    promotion.pad = 8;
  else if (swizzles && llvm::isPowerOf2_64(row))
    swizzleRows = rows;
  else
    promotion.pad = widest;
}

bool KTileCopy::canBypassRegisters(const Device &device,
                                   bool fitsDescriptor) const {
  std::optional<DirectCopy> copy =
      findDirectCopy(device, promotion.vector * input.elementBytes);
  bool isTooShort = lines == 1 && length < promotion.vector * device.waveSize;
  return copy && input.isVerbatim && !transposes() &&
         !(copy->isConsecutive &&
           (promotion.pad > 0 || !fitsDescriptor || isTooShort));
}

int64_t KTileCopy::getLdsBytes() const {
  return input.elementBytes *
         (lines * length + promotion.pad * (liesAlongK ? lines : length));
}

int64_t KTileCopy::countLoads(int64_t threads) const {
  return blockRows *
         llvm::divideCeilSigned(lines * length / promotion.vector / blockRows,
                                threads);
}

void KTileCopy::outline(Stretch &step, int64_t threads, bool hasTail,
                        LdsTile reads) const {
  int64_t loads = countLoads(threads), vector = promotion.vector;
  LdsTile lds = reads;
  lds.bytes = getLdsBytes();
  lds.elementBytes = input.elementBytes;
  lds.isSwizzled = swizzleRows.has_value();
  lds.writeVector = transposes() ? blockRows : vector;
  // Without a swizzle, the threads that write one column meet in its bank.
  if (transposes() && !swizzleRows)
    lds.writeCycles =
        liesAlongK ? 4 : std::clamp<int64_t>(getNeighbours() / 2, 1, 4);
  step.inputs.push_back(
      {.loads = loads,
       .vector = vector,
       .storedBytes = input.storedBytes,
       .run = getLoadedStride().elements == 1 ? getNeighbours() * vector : 1,
       .sharers = double(loads * vector * threads) / double(lines * length),
       .checks = getStrideOfK().checks + hasTail,
       .lds = lds});
  if (blockRows > 1 && input.elementBytes < 4)
    step.arithmetic += double(loads * vector) / 2;
  // A tile that never straddles the period of a division needs it only once.
  bool dividesPerLoad = getLoadedStride().vector < 4 || hasTail;
  step.divisions +=
      double(getStrideOfK().divisions) * (dividesPerLoad ? double(loads) : 0.5);
}

void KTileCopy::build(SequenceBuilder &steps, Value op) const {
  steps.promoteToLds(op, promotion);
  if (blockRows > 1)
    steps.transposeInRegisters(op, operand, blockRows);
  if (swizzleRows > 1)
    steps.swizzleLds(op, operand, *swizzleRows);
}
