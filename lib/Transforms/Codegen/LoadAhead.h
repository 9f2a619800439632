//===- LoadAhead.h - Starts loads an iteration early ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LOADAHEAD_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LOADAHEAD_H

#include "KernelValues.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace autosched {

/// Marks the loads in `emitted` that serve the views which `load_ahead` has
/// marked in `loop`.
void markLoadsAhead(mlir::scf::ForOp loop, mlir::scf::ForOp emitted,
                    KernelValues &values);

/// Moves each marked load to the iteration before its own.
void moveLoadsAhead(mlir::RewriterBase &rewriter, mlir::gpu::GPUFuncOp function,
                    const Device &device);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LOADAHEAD_H
