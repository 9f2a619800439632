//===- Marks.h - What the prepare stage tells later ones --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_MARKS_H
#define AUTOSCHED_GRAPH_MARKS_H

#include "llvm/ADT/StringRef.h"

namespace autosched {

/// On the module: its sums of narrow floats accumulate in f32, as must those of
/// the reference that it is checked against.
inline constexpr llvm::StringLiteral kWideSumsAttrName = "autosched.wide_sums";

/// On an elementwise op: it unpacks the weights of a product, and is computed
/// wherever it is read. It may extract from tensors, at indices that are known
/// to be inside.
inline constexpr llvm::StringLiteral kUnpacksAttrName = "autosched.unpacks";

/// On a function that had memrefs: its original type. It now takes tensors, and
/// returns the final contents of the arguments that it writes after its own
/// results. Planning restores the signature.
inline constexpr llvm::StringLiteral kMemRefsAttrName = "autosched.memrefs";
/// On a memref argument that the function may write to.
inline constexpr llvm::StringLiteral kWrittenAttrName = "autosched.written";
/// On a written argument that must overlap no other, since one is accessed
/// after the write.
inline constexpr llvm::StringLiteral kExclusiveAttrName = "autosched.exclusive";
/// On a result that is a memref argument: the argument's position.
inline constexpr llvm::StringLiteral kArgumentAttrName = "autosched.argument";

} // namespace autosched

#endif // AUTOSCHED_GRAPH_MARKS_H
