//===- Casts.cpp - Converts tensors between float types -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Casts.h"
#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;

FloatAttr autosched::roundTo(FloatAttr value, Type type) {
  APFloat rounded = value.getValue();
  bool isInexact = false;
  rounded.convert(cast<FloatType>(type).getFloatSemantics(),
                  APFloat::rmNearestTiesToEven, &isInexact);
  return FloatAttr::get(type, rounded);
}

static Value convertScalar(OpBuilder &builder, Value value, Type type) {
  if (type.getIntOrFloatBitWidth() > value.getType().getIntOrFloatBitWidth())
    return arith::ExtFOp::create(builder, value.getLoc(), type, value);
  return arith::TruncFOp::create(builder, value.getLoc(), type, value);
}

Value autosched::convertElements(OpBuilder &builder, Value tensor,
                                 Type element) {
  if (auto splat = dyn_cast_if_present<FloatAttr>(getSplatValue(tensor)))
    return createFill(builder, tensor.getLoc(), roundTo(splat, element),
                      getSizes(tensor));
  MapBuilder map(tensor.getLoc(), getSizes(tensor));
  return map.finish(builder, convertScalar(map.getBody(),
                                           map.read(tensor, map.getIdentity()),
                                           element));
}
