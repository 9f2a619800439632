//===- Ops.cpp - Operations of the autosched dialect ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace autosched;

#define GET_OP_CLASSES
#include "autosched/Dialect/IR/Ops.cpp.inc"

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(*this, getKernel());
  if (!kernel || !kernel.isKernel())
    return emitOpError() << getKernel() << " is not a gpu.func kernel";
  if (!kernel.getKnownGridSize() || !kernel.getKnownBlockSize())
    return emitOpError() << getKernel()
                         << " needs known_grid_size and known_block_size";

  SmallVector<Type> expected(getOperandTypes());
  llvm::append_range(expected, getResultTypes());
  for (Type &type : expected) {
    auto tensor = cast<ShapedType>(type);
    type = MemRefType::get({tensor.getNumElements()}, tensor.getElementType());
  }
  if (kernel.getArgumentTypes() != ArrayRef<Type>(expected))
    return emitOpError() << "needs a kernel that takes (" << expected << ")";
  return success();
}
