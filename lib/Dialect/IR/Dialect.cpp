//===- Dialect.cpp - The autosched dialect and its attributes -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

#include "autosched/Dialect/IR/Dialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "autosched/Dialect/IR/Attributes.cpp.inc"

void AutoschedDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "autosched/Dialect/IR/Attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "autosched/Dialect/IR/Ops.cpp.inc"
      >();
}

NumericsAttr autosched::getNumerics(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp())
    if (auto numerics = scope->getAttrOfType<NumericsAttr>(kNumericsAttrName))
      return numerics;
  return NumericsAttr::get(op->getContext(), /*fma=*/true, /*reorder=*/true,
                           /*flush_denormals=*/true);
}
