//===- LoadsInFlight.h - The two halves of a read -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A read of a tile is its loads, and then the masks and elementwise producers
// that work on what they give. The first half runs in the read's stage of a
// pipeline, and the second in the stage that uses the tile. So a prefetch is
// waited for where it is stored, and not before the work that should hide it.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LOADSINFLIGHT_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LOADSINFLIGHT_H

#include "mlir/IR/Builders.h"

namespace autosched {

class LoadsInFlight {
public:
  /// Holds back those of a read's `ops` that its loads do not need.
  void start(llvm::iterator_range<mlir::Block::iterator> ops);

  /// Inserts what is held back of `scalars`, which may be used only afterwards.
  void finish(mlir::OpBuilder &builder, mlir::ValueRange scalars);

private:
  /// In no function. What is never finished goes with it.
  mlir::Block held;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_LOADSINFLIGHT_H
