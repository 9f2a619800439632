//===- ContractionSketch.h - Tiles through LDS ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A workgroup has `threads_m` x `threads_n` x `slices` threads. Each holds
// `rows` x `columns` results, and takes `depth` iterations of the reduction in
// each step of the loop.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_CONTRACTIONSKETCH_H
#define AUTOSCHED_LIB_SPACE_CONTRACTIONSKETCH_H

#include "ProductSketch.h"

namespace autosched {

struct ContractionPoint {
  int64_t getTileM() const { return rows * threadsM; }
  int64_t getTileN() const { return columns * threadsN; }
  int64_t getStep() const { return depth * slices; }
  int64_t getThreads() const { return threadsM * threadsN * slices; }
  operator Tiling() const {
    return {{getTileM(), getTileN()}, getStep(), splitK};
  }

  int64_t rows = 1, columns = 1, threadsM = 1, threadsN = 1, slices = 1;
  int64_t depth = 1, splitK = 1;
  /// Whether the left operand is k-major in LDS.
  int64_t transpose = 0;
  int64_t buffers = 1;
  /// Whether registers are limited so that one more workgroup fits.
  int64_t limitsRegisters = 0;
  int64_t unroll = 1;
  /// For Winograd: the channels that a thread transforms.
  int64_t channels = 1;
};

class ContractionSketch : public KnobSketch<ContractionPoint, ProductSketch> {
public:
  ContractionSketch(TaskView taskView, unsigned lhs, unsigned rhs,
                    const Device &device, int64_t dotLength = 1);

  KernelProfiles estimate(llvm::ArrayRef<int64_t> decisions) const override;

protected:
  using Point = ContractionPoint;

  /// Schedules `op`, which is the root or stands in for it.
  void buildProduct(SequenceBuilder &steps, mlir::Value op,
                    const Point &point) const;

private:
  void addTileKnobs();
  void addLoopKnobs();
  void buildSteps(SequenceBuilder &steps,
                  llvm::ArrayRef<int64_t> decisions) const override;

  std::array<KTileCopy, 2> getCopies(const Point &point) const;
  ThreadBinding getBinding(const Point &point) const;
  /// The neighbouring lanes that are given the same columns.
  int64_t countPairedLanes(const Point &point) const;

  KernelOutline outline(const Point &point) const;
  /// The registers with which one more workgroup would fit; 0 if they are far
  /// too few, or if no workgroup is waiting.
  int64_t findRegisterLimit(const Point &point, Footprint footprint) const;

  /// The terms that one instruction adds. If there are several, both k tiles
  /// lie along k unless the point has `transpose`.
  int64_t dotLength;
  bool pairsLanes;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_CONTRACTIONSKETCH_H
