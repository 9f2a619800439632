//===- Wave.h - Evaluates one wave's index arithmetic -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_PROFILE_WAVE_H
#define AUTOSCHED_LIB_TRANSFORMS_PROFILE_WAVE_H

#include "autosched/Device/Device.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace autosched {

/// One wave of a launch, at one iteration of each loop. It computes integers
/// on demand, and again only once something that they depend on has changed.
/// Whatever comes from memory is taken for 0.
class Wave {
public:
  /// What a value depends on: a set of these, and of `getSource(loop)`.
  using Sources = uint32_t;
  static constexpr Sources kData = 1, kThread = 2, kWorkgroup = 4;

  /// `sizes` are the values of the kernel's integer arguments.
  Wave(mlir::gpu::GPUFuncOp kernel, std::array<int64_t, 3> grid,
       llvm::ArrayRef<int64_t> sizes, const Device &device);

  int64_t countWorkgroups() const { return llvm::product_of(grid); }
  /// In one workgroup.
  int64_t countWaves() const {
    return llvm::divideCeilSigned(threads, waveSize);
  }

  void setWorkgroup(int64_t number);
  void setWave(int64_t number);
  void setIteration(mlir::scf::ForOp loop, int64_t number);

  Sources getSources(mlir::Value value) const;
  static Sources getSource(mlir::scf::ForOp loop);

  /// One value for each lane, or one for all.
  llvm::ArrayRef<int64_t> evaluate(mlir::Value value);
  /// The lanes that have a thread.
  uint64_t getLanes() const;
  /// The lanes that take `branch`. Branches on data are for rare cases, so none
  /// takes those.
  uint64_t getLanesTaking(mlir::scf::IfOp branch);
  int64_t countIterations(mlir::scf::ForOp loop);

private:
  struct Node {
    Sources sources = 0;
    /// When `lanes` were computed.
    uint64_t time = 0;
    llvm::SmallVector<int64_t, 1> lanes = {0};
  };

  void addNode(mlir::Operation *op);
  void noteChange(Sources source);
  void compute(mlir::Operation *op, Node &node);

  std::array<int64_t, 3> grid;
  int64_t threads, waveSize;
  int64_t workgroup = 0, wave = 0;
  /// For scalar integers. None is added after the constructor.
  llvm::DenseMap<mlir::Value, Node> nodes;
  uint64_t now = 1;
  /// When each source last changed.
  std::array<uint64_t, 32> changes = {};
};

/// How often an average wave runs each block of `kernel`. It is exact for few
/// workgroups and iterations, and from an even sample of more.
llvm::DenseMap<mlir::Block *, double>
countExecutions(mlir::gpu::GPUFuncOp kernel, Wave &wave);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_PROFILE_WAVE_H
