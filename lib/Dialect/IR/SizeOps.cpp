//===- SizeOps.cpp - Ops that state dynamic sizes on the host -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/SizeOps.h"

#include "autosched/Dialect/IR/Sizes.h"

using namespace mlir;
using namespace autosched;

#define GET_OP_CLASSES
#include "autosched/Dialect/IR/SizeOps.cpp.inc"

static LogicalResult verifySymbols(Operation *op, AffineMap map) {
  auto function = op->getParentOfType<func::FuncOp>();
  auto symbols =
      function ? function->getAttrOfType<DenseI64ArrayAttr>(kSymbolsAttrName)
               : nullptr;
  if (!symbols || map.getNumDims() != 0 ||
      map.getNumSymbols() != symbols.size())
    return op->emitOpError("needs a map from the symbols that its function's ")
           << kSymbolsAttrName << " lists";
  return success();
}

LogicalResult BindOp::verify() {
  if (failed(verifySymbols(*this, getShape())))
    return failure();
  RankedTensorType type = getResult().getType();
  if (type.getShape() != ArrayRef(toShape(getShape().getResults())) ||
      getFirst() + type.getNumDynamicDims() > getShape().getNumSymbols())
    return emitOpError("needs a shape like its type's, and a symbol for each "
                       "dynamic extent");
  return success();
}

LogicalResult SizeOp::verify() {
  if (getValue().getNumResults() != 1)
    return emitOpError("needs a map with one result");
  return verifySymbols(*this, getValue());
}
