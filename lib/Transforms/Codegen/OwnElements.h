//===- OwnElements.h - Views of tiles that need no exchange ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_OWNELEMENTS_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_OWNELEMENTS_H

#include "autosched/Dialect/IR/Ops.h"

namespace autosched {

/// Whether each thread holds one element of the tile that `view` is of, and
/// reads no other through it, as with the maximum of its own row.
bool readsOwnElement(ReadOp view);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_OWNELEMENTS_H
