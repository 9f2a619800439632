//===- Lanes.h - Which elements of a tile a thread holds ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LANES_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LANES_H

#include "../Analysis/Index.h"
#include "autosched/Device/Matrix.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/IR/BuiltinTypes.h"

namespace autosched {

/// Returns the coordinates of the elements that `thread`, one of `threads`,
/// holds of `tile`, which has a lane layout. Each piece is contiguous in the
/// list.
std::vector<Indices> getOwnedElements(IndexAlgebra &algebra,
                                      mlir::RankedTensorType tile,
                                      const Index &thread, int64_t threads,
                                      const Device &device);

/// Returns how many neighbours in that list are best kept as one vector.
int64_t getPackWidth(mlir::RankedTensorType tile, const Device &device);

/// Returns the threads that `layout` is for, or 0 if it adapts to any number.
int64_t countHolders(mlir::Attribute layout, const Device &device);

/// Returns the device's instruction that `layout` names, or null.
const MatrixInstruction *findInstruction(MatrixAttr layout,
                                         const Device &device);

/// What a thread works on in a tile that has a matrix layout.
struct WaveBlock {
  WaveBlock(IndexAlgebra &algebra, mlir::RankedTensorType tile,
            const Index &thread, const Device &device);

  MatrixInstruction instruction;
  MatrixLanes lanes;
  Indices origin;
  /// The instructions along each dimension.
  llvm::SmallVector<int64_t> counts;
  Index lane, line, group;
};

/// Returns how many separate pieces of `tile` a thread holds in registers.
int64_t getVirtualThreads(mlir::RankedTensorType tile);

/// Returns how far apart the numbers of the threads that `shuffle` pairs are,
/// or nothing unless that is one bit.
std::optional<int64_t> getLaneMask(ShuffleOp shuffle);

/// Visits the points of `shape` in row-major order.
void forEachPoint(llvm::ArrayRef<int64_t> shape,
                  llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LANES_H
