//===- Convention.h - The calling convention of a lowered module ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A function `@f` that only launches kernels becomes three:
//
//   @f(arguments...) -> results...                           host memory
//   @f_once(parameters..., <state>)                          device memory
//   @f_run(arguments..., results..., <state>)                device memory
//
// where <state> is one buffer for each `StateBuffer`. With dynamic shapes there
// is a fourth, `@f_sizes`. docs/running.md has the
// rest. A lowered module is a stored format, so a change here needs a new
// `kFormatVersion`.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_CONVENTION_H
#define AUTOSCHED_PLAN_CONVENTION_H

#include "autosched/Runtime/Tensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// Version 2 has results that update arguments. A module without any is of
/// version 1.
inline constexpr int64_t kFormatVersion = 2;
inline constexpr int64_t kBufferAlignmentBytes = 256;

/// On the module.
inline constexpr llvm::StringLiteral kVersionAttrName = "autosched.version";
inline constexpr llvm::StringLiteral kChipAttrName = "autosched.chip";
/// On `@f`: its original type, and then either its two device functions or the
/// name of the first op that makes it host code.
inline constexpr llvm::StringLiteral kSignatureAttrName = "autosched.signature";
inline constexpr llvm::StringLiteral kOnceAttrName = "autosched.once";
inline constexpr llvm::StringLiteral kRunAttrName = "autosched.run";
inline constexpr llvm::StringLiteral kSizeFunctionAttrName =
    "autosched.size_function";
inline constexpr llvm::StringLiteral kHostOpAttrName = "autosched.host_op";
/// On `@f` if it has memrefs: the function that does its work on dense copies.
inline constexpr llvm::StringLiteral kBodyAttrName = "autosched.body";
/// On an argument of `@f` whose values decide which elements a kernel
/// accesses.
inline constexpr llvm::StringLiteral kIndicesAttrName = "autosched.indices";
/// On an argument of `@f`: the least and the greatest integer to draw for it.
inline constexpr llvm::StringLiteral kRangeAttrName = "autosched.range";

/// The last arguments of `@f_once` and `@f_run`, in order.
enum class StateBuffer : uint8_t { Constants, Persistent, Workspace, Status };
inline constexpr unsigned kNumStateBuffers = 4;

/// Whether `type` is a number, or a ranked, dense tensor of numbers.
bool isBufferType(mlir::Type type);

/// The type that holds `type` in memory. A scalar gets rank 0.
mlir::MemRefType getBufferType(mlir::Type type);

/// An element takes the next power of two bytes. Empty if the size overflows.
std::optional<int64_t> getSizeBytes(mlir::MemRefType type);

/// Emits an error at `loc` if the runtime has no such tensors.
mlir::FailureOr<runtime::TensorSpec> getTensorSpec(mlir::Type type,
                                                   mlir::Location loc);

/// Likewise, but keeps dynamic extents: those of the results of host code are
/// known only after it has run.
mlir::FailureOr<runtime::TensorSpec> getResultSpec(mlir::Type type,
                                                   mlir::Location loc);

/// Returns the chip that `module` was lowered for. Emits an error if it was not
/// lowered, or is of a newer format.
mlir::FailureOr<llvm::StringRef> getLoweredChip(mlir::ModuleOp module);

/// The public functions of the original module, in order.
llvm::SmallVector<mlir::func::FuncOp> getEntryFunctions(mlir::ModuleOp module);

/// Emits an error, which lists the choices, if there is no such function.
mlir::FailureOr<mlir::func::FuncOp> findEntryFunction(mlir::ModuleOp module,
                                                      llvm::StringRef name);

/// Gives the dynamic extents of `types` the first of `extents`, and drops
/// those.
llvm::SmallVector<mlir::Type> fillExtents(mlir::TypeRange types,
                                          llvm::ArrayRef<int64_t> &extents);

/// The type that `entry` had before planning; null if it is not an entry.
mlir::FunctionType getOriginalSignature(mlir::func::FuncOp entry);

/// The positions of the memref arguments that `function` is marked to write.
llvm::SmallVector<unsigned> getWrittenArguments(mlir::func::FuncOp function);

/// The values that a call of `function` takes and gives. A memref counts as a
/// tensor, and each written argument as one more result.
mlir::FunctionType getValueSignature(mlir::func::FuncOp function);

} // namespace autosched

#endif // AUTOSCHED_PLAN_CONVENTION_H
