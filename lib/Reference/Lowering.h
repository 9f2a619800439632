//===- Lowering.h - The steps from a function to the LLVM dialect ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `CpuFunction::compile` copies the function with `cloneWithCallees`, lowers
// the copy with `lowerToLLVM`, which calls most of the other steps, and hands
// it to MLIR's JIT with `optimize`.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_REFERENCE_LOWERING_H
#define AUTOSCHED_LIB_REFERENCE_LOWERING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace autosched::reference {

/// Takes a memref for each argument and then for each result of the function.
inline constexpr llvm::StringLiteral kEntryName = "autosched_cpu_entry";
/// Is called with the number of an assertion that failed, and must not return.
inline constexpr llvm::StringLiteral kAssertHookName = "autosched_cpu_assert";
/// Is given each result of dynamic shape, as three addresses: that of the
/// entry's memref for it, which has rank 0, of its extents and of its elements.
inline constexpr llvm::StringLiteral kResultHookName = "autosched_cpu_result";
/// Starts the name of each function that `outlineLoops` makes.
inline constexpr llvm::StringLiteral kLoopNamePrefix = "autosched_cpu_loop";

/// Returns a module of copies of `function` and of the symbols that it needs.
mlir::OwningOpRef<mlir::ModuleOp> cloneWithCallees(mlir::func::FuncOp function);

/// Lowers `module` to the LLVM dialect, with `kEntryName` calling `function`.
/// The final contents of the memref arguments `written` follow its results.
/// Adds a message for each assertion to `assertions`.
mlir::LogicalResult lowerToLLVM(mlir::ModuleOp module,
                                mlir::func::FuncOp function,
                                llvm::ArrayRef<unsigned> written,
                                llvm::ArrayRef<int64_t> extents,
                                std::vector<std::string> &assertions);

/// Adds `kEntryName`, which calls the bufferized `function`.
void addEntry(mlir::ModuleOp module, mlir::func::FuncOp function,
              llvm::ArrayRef<unsigned> written,
              llvm::ArrayRef<int64_t> extents);

/// Returns `op` if it is a `linalg.generic`, and else replaces it by one.
mlir::FailureOr<mlir::linalg::GenericOp>
makeGeneric(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op);

/// Rewrites each `autosched.scatter` as loops over its elements.
void expandScatters(mlir::ModuleOp module);

/// Makes the sums of floats narrower than f32 accumulate in f32.
void widenAccumulators(mlir::ModuleOp module);

/// Where it makes memory accesses contiguous, moves a parallel loop of each
/// linalg op inside its reductions. Every element is still summed in order.
void interchangeLoops(mlir::ModuleOp module);

/// Moves each outermost loop into a function, shared by loops that are equal.
/// LLVM's time grows faster than the size of a function, and networks repeat.
void outlineLoops(mlir::ModuleOp module);

/// Turns math into calls to libm and arithmetic on 8-bit floats into calls to
/// APFloat, since the CPU has instructions for neither.
mlir::LogicalResult lowerToLibraryCalls(mlir::ModuleOp module);

/// Runs LLVM's -O2 pipeline, which keeps floating-point results exact.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace autosched::reference

#endif // AUTOSCHED_LIB_REFERENCE_LOWERING_H
