//===- TileSizes.cpp - Parts that sketches share --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TileSizes.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

SmallVector<int64_t> autosched::getPowersOfTwo(int64_t first, int64_t last) {
  SmallVector<int64_t> values;
  for (int64_t value = first; value <= last; value *= 2)
    values.push_back(value);
  return values;
}

int64_t autosched::getVectorLimit(const Device &device, int64_t bytes) {
  return std::max<int64_t>(
      1, llvm::bit_floor<uint64_t>(device.maxVectorBytes /
                                   std::max<int64_t>(bytes, 1)));
}

ThreadBinding autosched::spreadOverRows(int64_t rows, int64_t columns,
                                        int64_t threads, int64_t vector) {
  int64_t vectors = columns / std::gcd(columns, vector);
  int64_t threadsN = std::gcd(vectors, threads);
  int64_t threadsM = std::min(threads / threadsN, rows);
  while (rows % threadsM != 0)
    --threadsM;
  return {{threadsM, threadsN}, {1, vectors / threadsN}};
}

bool autosched::leavesRoom(const Device &device, int64_t threads) {
  constexpr int64_t ampleWavesPerSimd = 6;
  return threads <= device.getUnits() * device.simdsPerUnit * device.waveSize *
                        ampleWavesPerSimd;
}
