//===- Save.h - Writes a function as a model for deployment ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_RUN_SAVE_H
#define AUTOSCHED_TOOLS_AUTOSCHED_RUN_SAVE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// `parameters` are .npy files for the first parameters of `entry`.
mlir::LogicalResult saveModel(mlir::func::FuncOp entry,
                              llvm::ArrayRef<std::string> parameters,
                              const std::string &path);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_RUN_SAVE_H
