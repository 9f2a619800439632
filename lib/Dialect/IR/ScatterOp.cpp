//===- ScatterOp.cpp - Replaces some elements of a tensor -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Ops.h"

using namespace mlir;
using namespace autosched;

void ScatterOp::build(OpBuilder &builder, OperationState &state, Value values,
                      Value dest, AffineMap map, ValueRange indices,
                      ArrayRef<AffineMap> indexMaps, bool checked) {
  state.addOperands({values, dest});
  state.addOperands(indices);
  state.addTypes(dest.getType());
  auto &properties = state.getOrAddProperties<Properties>();
  properties.map = AffineMapAttr::get(map);
  properties.index_maps = builder.getAffineMapArrayAttr(indexMaps);
  if (checked)
    properties.checked = builder.getUnitAttr();
}

SmallVector<AffineMap> ScatterOp::getIndexMapsArray() {
  return llvm::to_vector(getIndexMaps().getAsValueRange<AffineMapAttr>());
}

unsigned ScatterOp::getIndexedDim(unsigned number) {
  ArrayRef<AffineExpr> place = getMap().getResults();
  return llvm::find(place, getAffineSymbolExpr(number, getContext())) -
         place.begin();
}

std::string ScatterOp::getMessage(unsigned number) {
  std::string message = "an index is out of range";
  if (int64_t extent = getType().getDimSize(getIndexedDim(number));
      ShapedType::isStatic(extent))
    message += " for a dimension of size " + std::to_string(extent);
  return message;
}

static ScatterOp getOnlyUser(Value tensor, unsigned operand) {
  return tensor.hasOneUse() && tensor.use_begin()->getOperandNumber() == operand
             ? dyn_cast<ScatterOp>(*tensor.user_begin())
             : nullptr;
}

ScatterOp ScatterOp::getStore(Value tensor) { return getOnlyUser(tensor, 0); }

ScatterOp ScatterOp::getNext() { return getOnlyUser(getResult(), 1); }

/// Whether `symbol` is one whole result of `map`, and a part of no other.
static bool standsAlone(AffineMap map, unsigned symbol) {
  return llvm::is_contained(map.getResults(),
                            getAffineSymbolExpr(symbol, map.getContext())) &&
         llvm::count_if(map.getResults(), [&](AffineExpr result) {
           return result.isFunctionOfSymbol(symbol);
         }) == 1;
}

LogicalResult ScatterOp::verify() {
  RankedTensorType values = getValues().getType();
  if (values.getElementType() != getType().getElementType())
    return emitOpError() << "cannot change the element type";
  auto leadsTo = [&](AffineMap map, size_t symbols, Value tensor) {
    return map.getNumDims() == values.getRank() &&
           map.getNumSymbols() == symbols && isComputable(map) &&
           map.getNumResults() == cast<ShapedType>(tensor.getType()).getRank();
  };
  if (!leadsTo(getMap(), getIndices().size(), getDest()))
    return emitOpError() << "needs an affine map from " << values.getRank()
                         << " dimensions and " << getIndices().size()
                         << " symbols to " << getType().getRank() << " indices";
  if (getIndexMaps().size() != getIndices().size())
    return emitOpError() << "needs a map for each tensor of indices";
  for (auto [number, indices, map] :
       llvm::enumerate(getIndices(), getIndexMapsArray())) {
    if (!standsAlone(getMap(), number))
      return emitOpError() << "needs s" << number << " alone as one result";
    if (!leadsTo(map, 0, indices))
      return emitOpError() << "needs an affine map from " << values << " to "
                           << indices.getType();
    for (auto [index, extent] : llvm::zip(
             map.getResults(), cast<ShapedType>(indices.getType()).getShape()))
      if (auto dim = dyn_cast<AffineDimExpr>(index);
          dim && ShapedType::isStatic(extent) &&
          values.getDimSize(dim.getPosition()) > extent)
        return emitOpError() << "has too few indices in " << indices.getType();
  }
  return success();
}
