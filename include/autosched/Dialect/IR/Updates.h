//===- Updates.h - Results that are new values of arguments ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_UPDATES_H
#define AUTOSCHED_DIALECT_IR_UPDATES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// On a function's result: the position of the argument whose new value it is,
/// and whose memory it takes.
inline constexpr llvm::StringLiteral kUpdatesAttrName = "autosched.updates";
/// On an argument that a result updates: a model keeps it from call to call.
inline constexpr llvm::StringLiteral kStateAttrName = "autosched.state";
/// On a kernel: the positions of the arguments that may be the same buffer.
inline constexpr llvm::StringLiteral kAliasesAttrName = "autosched.aliases";

/// The positions of an argument and of the result that updates it.
using Update = std::pair<unsigned, unsigned>;

/// Leaves out the marks that name no argument.
llvm::SmallVector<Update> getUpdates(mlir::func::FuncOp function);

/// Emits an error at `function` if one of its marks is wrong.
mlir::LogicalResult verifyUpdates(mlir::func::FuncOp function);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_UPDATES_H
