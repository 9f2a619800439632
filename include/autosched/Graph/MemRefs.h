//===- MemRefs.h - Attributes of functions that had memrefs -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// A public function that uses its memrefs only through linalg is prepared as a
// function on tensors, which returns the final contents of the arguments that
// it writes after its own results. Planning restores the signature.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_MEMREFS_H
#define AUTOSCHED_GRAPH_MEMREFS_H

#include "llvm/ADT/StringRef.h"

namespace autosched {

/// On such a function: its original type.
inline constexpr llvm::StringLiteral kMemRefsAttrName = "autosched.memrefs";
/// On a memref argument that the function may write to.
inline constexpr llvm::StringLiteral kWrittenAttrName = "autosched.written";
/// On a written argument that must overlap no other, since one is accessed
/// after the write.
inline constexpr llvm::StringLiteral kExclusiveAttrName = "autosched.exclusive";
/// On a result that is a memref argument: the argument's position.
inline constexpr llvm::StringLiteral kArgumentAttrName = "autosched.argument";

} // namespace autosched

#endif // AUTOSCHED_GRAPH_MEMREFS_H
