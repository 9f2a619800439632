//===- Lanes.h - Which elements of a tile a thread holds ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LANES_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LANES_H

#include "../Analysis/Index.h"
#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/IR/BuiltinTypes.h"

namespace autosched {

/// Returns the `rank` coordinates that `digits` give to `number`.
Indices getCoordinates(IndexAlgebra &algebra, llvm::ArrayRef<Digit> digits,
                       const Index &number, size_t rank);

/// Returns the coordinates of the element in each register of `thread`, one of
/// `threads`.
std::vector<Indices> getOwnedElements(IndexAlgebra &algebra,
                                      const Layout &layout, size_t rank,
                                      const Index &thread, int64_t threads);

/// Returns indices of which none is negative just if `thread` is the first that
/// holds its elements.
llvm::SmallVector<Index, 2> getFirstHolderGuard(IndexAlgebra &algebra,
                                                const Layout &layout,
                                                const Index &thread);

/// Returns how many neighbouring registers of `tile` are best kept as a vector.
int64_t getPackWidth(mlir::Value tile, const Device &device);

/// Visits the points of `shape` in row-major order.
void forEachPoint(llvm::ArrayRef<int64_t> shape,
                  llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LANES_H
