//===- MatrixSketch.h - Contractions in matrix instructions ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A workgroup has `waves_m` x `waves_n` x `slices` waves. Each holds the
// results of `rows` x `columns` instructions, and takes `depth` iterations of
// the reduction in each step of the loop.
//
// MatrixTask.cpp has the rule, MatrixSketch.cpp the knobs, MatrixSteps.cpp the
// schedule, and MatrixProfile.cpp the costs.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_MATRIXSKETCH_H
#define AUTOSCHED_LIB_SPACE_MATRIXSKETCH_H

#include "ProductSketch.h"
#include "autosched/Device/Matrix.h"

namespace autosched {

/// A task whose root is a product that the device has instructions for.
struct MatrixTask {
  TaskView view;
  /// The inputs that are the left and the right factor.
  std::array<unsigned, 2> factors = {};
  llvm::SmallVector<MatrixInstruction> instructions;
  /// For each factor, whether the other's zero point needs its sums.
  std::array<bool, 2> needsSums = {};
};

class MatrixSketch : public ProductSketch {
public:
  MatrixSketch(MatrixTask task, const Device &device);

  llvm::SmallVector<KernelProfile, 2>
  profile(llvm::ArrayRef<int64_t> decisions) const override;

private:
  struct Point {
    int64_t getTile(unsigned side) const {
      return side ? columns * wavesN * instruction.n
                  : rows * wavesM * instruction.m;
    }
    int64_t getStep() const { return depth * slices; }
    int64_t getWaves() const { return wavesM * wavesN * slices; }
    bool foldsInLds() const { return slices > 1 || restages; }
    operator Tiling() const {
      return {{getTile(0), getTile(1)}, getStep(), ways};
    }

    MatrixInstruction instruction = {};
    int64_t rows = 1, columns = 1, wavesM = 1, wavesN = 1, slices = 1;
    int64_t depth = 1, ways = 1;
    int64_t isAsync = 0, buffers = 1;
    /// Slabs that wait in registers.
    int64_t prefetch = 1;
    /// Whether results pass through LDS, to be stored in whole rows.
    int64_t restages = 0;
    int64_t lags = 0;
    int64_t group = 1, dies = 1;
    int64_t bufferLoads = 0, swizzles = 1;
    /// Whether registers are limited to the estimated occupancy.
    int64_t squeeze = 0;
    int64_t unroll = 1;
  };

  /// Knobs that `decisions` lacks keep their defaults.
  Point getPoint(llvm::ArrayRef<int64_t> decisions) const;
  bool allows(llvm::ArrayRef<int64_t> prefix) const override;
  bool allowsTile(size_t knob, const Point &point) const;
  bool allowsLoop(size_t knob, const Point &point) const;
  /// Whether the grid gives each SIMD at most `waves`.
  bool isStarved(const Point &point, int64_t waves) const;
  /// The value of a minor knob that is best more often than not, or nothing if
  /// the knob is not worth trying at `point`.
  std::optional<int64_t> getUsualValue(size_t knob, const Point &point) const;
  void buildSteps(SequenceBuilder &steps,
                  llvm::ArrayRef<int64_t> decisions) const override;
  void buildSums(SequenceBuilder &steps, mlir::Value sums) const;

  SlabCopy getCopy(const Point &point, unsigned side) const;
  bool canCopyAsync(Point point) const;
  int64_t getThreads(const Point &point) const {
    return point.getWaves() * device.waveSize;
  }
  int64_t countAccumulators(const Point &point) const;

  Footprint getFootprint(const Point &point) const;
  /// The share of the loads that miss their die's L2.
  double getMissRate(const Point &point, int64_t resident) const;
  void addCopy(const SlabCopy &copy, const Point &point,
               ThreadWork &work) const;
  void addReads(const SlabCopy &copy, const Point &point,
                ThreadWork &work) const;
  KernelProfile profileSums(unsigned side) const;

  /// A kernel for sums has this many lines, slices, and terms in a slice's
  /// step.
  static constexpr int64_t kSumTile = 16;

  llvm::SmallVector<MatrixInstruction> instructions;
  std::array<bool, 2> needsSums;
  int64_t factorBytes;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_MATRIXSKETCH_H
