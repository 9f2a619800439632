//===- Instructions.h - What the ops of a kernel become ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_PROFILE_INSTRUCTIONS_H
#define AUTOSCHED_LIB_TRANSFORMS_PROFILE_INSTRUCTIONS_H

#include "Wave.h"
#include "autosched/Cost/KernelProfile.h"

namespace autosched {

/// One side of an instruction that moves data.
struct Access {
  bool isInLds() const;

  mlir::Value buffer;
  /// In elements. The index is their sum.
  mlir::Value index, uniformIndex;
  int64_t bytes;
  bool isWrite = false;
  /// Whether it is a side of a copy from memory straight to LDS.
  bool isCopy = false;
  /// Whether it is a plain load or store, which the backend may merge.
  bool isPlain = false;
  /// The lanes whose index counts; none if the wave writes consecutive bytes.
  uint64_t lanes = ~uint64_t(0);
};

/// A copy gives its source, and then its destination.
llvm::SmallVector<Access, 2> getAccesses(mlir::Operation *op);

/// In bytes, for each lane.
llvm::SmallVector<int64_t, 64> getAddresses(const Access &access, Wave &wave,
                                            const Device &device);

/// The scalar unit loads whole words that all lanes share.
bool isScalarLoad(const Access &access, const Wave &wave, const Device &device);

/// Whether `op` loads the same from memory in each iteration of its loop, as
/// the prefetch of a loop of two steps does.
bool isHoisted(mlir::Operation *op, const Wave &wave);

/// The count of one kind of access.
double &getInstructions(ThreadWork &work, bool isInLds, bool isWrite);

/// Only its shape is exact: its types are just of the right class.
std::optional<MatrixInstruction> getMatrixInstruction(mlir::Operation *op);

bool isBarrier(mlir::Operation *op);

/// The bytes that a value takes in a lane's registers.
int64_t getRegisterBytes(mlir::Type type);

/// Whether `op` only names again what a register holds, or is folded into the
/// instructions that use it.
bool isFree(mlir::Operation *op);

/// Follows what `load` gives to the op that stores it to LDS, if one does, and
/// counts the iterations of a loop through which it is carried on the way.
std::pair<mlir::Operation *, int64_t> findStoreToLds(mlir::Operation *load);

/// Counts the instructions on data and on indices among the block's own ops.
void countArithmetic(mlir::Block &block, const Wave &wave, const Device &device,
                     ThreadWork &work);

/// Counts the accesses among the block's own ops, as `lanes` of `wave` make
/// them, and the barriers and shuffles. Loads that the backend takes out of the
/// block's loop go to `hoisted`. Instructions that the device merges are left
/// to Merging.h.
void countAccesses(mlir::Block &block, Wave &wave, uint64_t lanes,
                   const Device &device, ThreadWork &work, ThreadWork &hoisted);

/// The most registers that are live at once, in the emitter's order.
int64_t countLiveRegisters(mlir::gpu::GPUFuncOp kernel, const Wave &wave);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_PROFILE_INSTRUCTIONS_H
