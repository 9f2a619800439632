//===- LoadsInFlight.cpp - The two halves of a read -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LoadsInFlight.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace autosched;

void LoadsInFlight::start(llvm::iterator_range<Block::iterator> ops) {
  auto isHeld = [&](Operation *op) { return held.findAncestorOpInBlock(*op); };
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(llvm::reverse(ops))))
    if (isMemoryEffectFree(op) && llvm::all_of(op->getUsers(), isHeld))
      op->moveBefore(&held, held.begin());
}

void LoadsInFlight::finish(OpBuilder &builder, ValueRange scalars) {
  for (Value scalar : scalars) {
    Operation *op = scalar.getDefiningOp();
    if (!op || op->getBlock() != &held)
      continue;
    op->walk([&](Operation *user) { finish(builder, user->getOperands()); });
    op->moveBefore(builder.getBlock(), builder.getInsertionPoint());
  }
}
