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

#include "Profiling.h"
#include "autosched/Space/Sketch.h"
#include "autosched/Transforms/Schedule.h"

namespace autosched {

class ContractionSketch : public Sketch {
public:
  ContractionSketch(TaskView taskView, unsigned lhs, unsigned rhs,
                    const Device &device);

  llvm::SmallVector<KernelProfile, 2>
  profile(llvm::ArrayRef<int64_t> decisions) const override;

protected:
  /// Schedules `op`, which is the root or stands in for it.
  void buildProduct(SequenceBuilder &steps, mlir::Value op,
                    llvm::ArrayRef<int64_t> decisions) const;

  TaskView view;
  Device device;
  unsigned lhs, rhs;
  /// Loops of the view.
  unsigned m, n, k;
  int64_t batches;

private:
  struct Point {
    /// Knobs that `decisions` lacks keep their defaults.
    explicit Point(llvm::ArrayRef<int64_t> decisions);

    int64_t getTileM() const { return rows * threadsM; }
    int64_t getTileN() const { return columns * threadsN; }
    int64_t getStep() const { return depth * slices; }
    int64_t getThreads() const { return threadsM * threadsN * slices; }

    int64_t rows = 1, columns = 1, threadsM = 1, threadsN = 1, slices = 1;
    int64_t depth = 1, ways = 1;
    /// Whether the left operand is k-major in LDS.
    int64_t transpose = 0;
    int64_t buffers = 1;
    /// Whether registers are limited so that one more workgroup fits.
    int64_t squeeze = 0;
    int64_t unroll = 1;
  };

  /// How one operand's slab gets to LDS.
  struct Copy {
    const InputView &input;
    Promotion promotion;
    /// The operand's own loop, m or n, and the tile's size along it.
    unsigned loop;
    int64_t size;
    bool isAlongK;
    bool isKMajor;
  };

  bool allows(llvm::ArrayRef<int64_t> prefix) const override;
  void buildSteps(SequenceBuilder &steps,
                  llvm::ArrayRef<int64_t> decisions) const override;

  std::array<Copy, 2> getCopies(const Point &point) const;
  ThreadBinding getBinding(const Point &point) const;
  int64_t countWorkgroups(const Point &point) const;
  int64_t countSteps(const Point &point) const;

  Footprint getFootprint(const Point &point) const;
  /// The registers with which one more workgroup would fit; 0 if they are far
  /// too few, or if none is waiting.
  int64_t getSqueezedRegisters(const Point &point) const;
  void addCopy(const Copy &copy, const Point &point, ThreadWork &work) const;
  void addReads(const Copy &copy, const Point &point, ThreadWork &work) const;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_CONTRACTIONSKETCH_H
