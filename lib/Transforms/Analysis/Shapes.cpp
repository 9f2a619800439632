//===- Shapes.cpp - Shapes, and affine expressions that index them --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Shapes.h"

#include "autosched/Transforms/Analysis.h"

using namespace mlir;
using namespace autosched;

int64_t autosched::getElementBytes(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getElementBytes(complex.getElementType());
  if (!type.isIntOrFloat())
    return IndexType::kInternalStorageBitWidth / 8;
  return llvm::PowerOf2Ceil(llvm::divideCeil(type.getIntOrFloatBitWidth(), 8));
}

SmallVector<AffineExpr> autosched::getDims(MLIRContext *context,
                                           unsigned count) {
  SmallVector<AffineExpr> dims(count);
  bindDimsList(context, MutableArrayRef(dims));
  return dims;
}

SmallVector<AffineExpr> autosched::splitIndex(AffineExpr index,
                                              ArrayRef<AffineExpr> sizes) {
  MLIRContext *context = index.getContext();
  SmallVector<AffineExpr> coordinates(sizes.size(),
                                      getAffineConstantExpr(0, context));
  const AffineExpr *outermost =
      llvm::find_if(sizes, [](AffineExpr size) { return size != 1; });
  // Constant strides are divided by at once.
  int64_t stride = 1;
  for (auto [coordinate, size] :
       llvm::reverse(llvm::zip_equal(coordinates, sizes))) {
    if (size == 1)
      continue;
    coordinate = index.floorDiv(stride);
    if (auto constant = dyn_cast<AffineConstantExpr>(size)) {
      stride *= constant.getValue();
    } else {
      index = coordinate.floorDiv(size);
      stride = 1;
    }
    if (&size != outermost)
      coordinate = coordinate % size;
  }
  return coordinates;
}
