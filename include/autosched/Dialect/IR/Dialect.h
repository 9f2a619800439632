//===- Dialect.h - The autosched dialect and its attributes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_DIALECT_H
#define AUTOSCHED_DIALECT_IR_DIALECT_H

#include "autosched/Dialect/IR/Layout.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "autosched/Dialect/IR/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "autosched/Dialect/IR/Attributes.h.inc"

namespace autosched {

inline constexpr llvm::StringLiteral kDeviceAttrName = "autosched.device";
inline constexpr llvm::StringLiteral kNumericsAttrName = "autosched.numerics";
inline constexpr llvm::StringLiteral kPrecisionAttrName = "autosched.precision";
inline constexpr llvm::StringLiteral kParameterAttrName = "autosched.parameter";
inline constexpr llvm::StringLiteral kTaskAttrName = "autosched.task";
inline constexpr llvm::StringLiteral kRootAttrName = "autosched.root";
/// On a sum of products in a kernel: the m, n and k of the matrix instruction
/// that computes it.
inline constexpr llvm::StringLiteral kInstructionAttrName =
    "autosched.instruction";
/// On a kernel: the most separate pieces of a tile that a thread holds.
inline constexpr llvm::StringLiteral kVirtualThreadsAttrName =
    "autosched.virtual_threads";
/// An optional i64 on a kernel: the compiler limits its registers so that this
/// many workgroups fit on a unit.
inline constexpr llvm::StringLiteral kMinWorkgroupsAttrName =
    "autosched.min_workgroups_per_unit";

/// Returns the numerics of `op` or of the nearest op around it that has any,
/// else the defaults.
NumericsAttr getNumerics(mlir::Operation *op);

/// Returns the name of the precision that the module around `op` records, such
/// as `f16`, or nothing.
std::string getPrecisionName(mlir::Operation *op);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_DIALECT_H
