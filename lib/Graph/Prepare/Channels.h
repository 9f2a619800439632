//===- Channels.h - Pads the few channels of a first layer ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_CHANNELS_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_CHANNELS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// If `op` convolves an image whose few channels lie innermost and make no
/// vector, returns both factors with zeros for more channels.
std::optional<std::array<mlir::Value, 2>>
padChannels(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_CHANNELS_H
