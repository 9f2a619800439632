//===- MemRefViews.h - Reads and writes a view of a tensor ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_MEMREFVIEWS_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_MEMREFVIEWS_H

#include "Aliases.h"
#include "mlir/IR/Builders.h"

namespace autosched {

/// Returns the type of the contents of a ranked `memref`.
mlir::RankedTensorType getContentType(mlir::Type memref);

/// Returns what the views `steps` see of a memref that holds `whole`.
mlir::Value readView(mlir::OpBuilder &builder, mlir::Value whole,
                     llvm::ArrayRef<mlir::Operation *> steps);

/// Returns what that memref holds after `part` is written through `steps`.
mlir::Value writeView(mlir::OpBuilder &builder, mlir::Value whole,
                      llvm::ArrayRef<mlir::Operation *> steps,
                      mlir::Value part);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_MEMREFVIEWS_H
