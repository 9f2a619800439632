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

class ContractionSketch : public ProductSketch {
public:
  ContractionSketch(TaskView taskView, unsigned lhs, unsigned rhs,
                    const Device &device, int64_t dotLength = 1);

  llvm::SmallVector<KernelProfile, 2>
  profile(llvm::ArrayRef<int64_t> decisions) const override;

protected:
  /// Schedules `op`, which is the root or stands in for it.
  void buildProduct(SequenceBuilder &steps, mlir::Value op,
                    llvm::ArrayRef<int64_t> decisions) const;

private:
  struct Point {
    /// Knobs that `decisions` lacks keep their defaults.
    explicit Point(llvm::ArrayRef<int64_t> decisions);

    int64_t getTileM() const { return rows * threadsM; }
    int64_t getTileN() const { return columns * threadsN; }
    int64_t getStep() const { return depth * slices; }
    int64_t getThreads() const { return threadsM * threadsN * slices; }
    operator Tiling() const {
      return {{getTileM(), getTileN()}, getStep(), ways};
    }

    int64_t rows = 1, columns = 1, threadsM = 1, threadsN = 1, slices = 1;
    int64_t depth = 1, ways = 1;
    /// Whether the left operand is k-major in LDS.
    int64_t transpose = 0;
    int64_t buffers = 1;
    /// Whether registers are limited so that one more workgroup fits.
    int64_t squeeze = 0;
    int64_t unroll = 1;
  };

  bool allows(llvm::ArrayRef<int64_t> prefix) const override;
  void buildSteps(SequenceBuilder &steps,
                  llvm::ArrayRef<int64_t> decisions) const override;

  std::array<SlabCopy, 2> getCopies(const Point &point) const;
  ThreadBinding getBinding(const Point &point) const;

  Footprint getFootprint(const Point &point) const;
  /// The registers with which one more workgroup would fit; 0 if they are far
  /// too few, or if none is waiting.
  int64_t getSqueezedRegisters(const Point &point) const;
  void addCopy(const SlabCopy &copy, const Point &point,
               ThreadWork &work) const;
  void addReads(const SlabCopy &copy, const Point &point,
                ThreadWork &work) const;

  /// The terms that one instruction adds. If there are several, both slabs lie
  /// along k unless the point has `transpose`.
  int64_t dotLength;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_CONTRACTIONSKETCH_H
