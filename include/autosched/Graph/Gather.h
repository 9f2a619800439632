//===- Gather.h - Recognises a view at indices that are data --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_GATHER_H
#define AUTOSCHED_GRAPH_GATHER_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// A map that takes whole matrices out of a tensor, such as the weights of the
/// chosen experts or the pages of a cache. It cannot fail, so a product may
/// read through it.
struct Gather {
  struct Subscript {
    /// The op's input whose element this is, clamped to the source; or null.
    mlir::OpOperand *loaded = nullptr;
    /// Else the loop that it is.
    unsigned loop = 0;
  };

  mlir::Value source;
  llvm::SmallVector<Subscript> subscripts;
};

/// `op` may be null.
std::optional<Gather> matchGather(mlir::Operation *op);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_GATHER_H
