//===- FuseEpilogue.cpp - Moves what follows a kernel into it -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// If `view` only splits, crops and permutes the dimensions of its source,
/// returns the map from the source's indices to the view's.
static AffineMap invertView(ReadOp view) {
  if (view.getInverse())
    return *view.getInverse();
  if (view.getFill() || !view.getSymbols().empty() || isDynamic(view))
    return {};
  MLIRContext *context = view.getContext();
  ArrayRef<int64_t> shape = view.getType().getShape();
  ShapedType source = view.getSource().getType();
  AffineExpr zero = getAffineConstantExpr(0, context);
  SmallVector<AffineExpr> inverse(shape.size(), zero);

  for (unsigned i = 0; i < source.getRank(); ++i) {
    AffineMap index = view.getMap().getSubMap(i);
    SmallVector<std::pair<int64_t, unsigned>> strides;
    for (unsigned dim = 0; dim < shape.size(); ++dim) {
      if (!index.isFunctionOfDim(dim))
        continue;
      SmallVector<int64_t> unit(shape.size(), 0);
      unit[dim] = 1;
      strides.emplace_back(index.compose(unit).front(), dim);
    }
    llvm::sort(strides, std::greater<>());
    SmallVector<int64_t> sizes;
    AffineExpr rowMajor = zero;
    for (unsigned dim : llvm::make_second_range(strides)) {
      sizes.push_back(shape[dim]);
      rowMajor = rowMajor * shape[dim] + getAffineDimExpr(dim, context);
    }
    // What a crop leaves out maps beyond the view, and is not written.
    bool isCrop = sizes.size() == 1 && sizes.front() < source.getDimSize(i);
    if (isCrop)
      sizes.front() = source.getDimSize(i);
    if (llvm::product_of(sizes) != source.getDimSize(i) ||
        simplifyAffineExpr(rowMajor - index.getResult(0), shape.size(), 0) != 0)
      return {};
    for (auto [stride, coordinate] :
         llvm::zip(strides, splitIndex(getAffineDimExpr(i, context),
                                       toExtents(sizes, context)))) {
      if (inverse[stride.second] != zero)
        return {};
      inverse[stride.second] = coordinate;
    }
  }
  for (auto [size, index] : llvm::zip(shape, inverse))
    if (size > 1 && index == zero)
      return {};
  return AffineMap::get(source.getRank(), 0, inverse, context);
}

namespace {

/// A result of a kernel, as its consumers see it.
struct Output {
  Output(KernelOp kernel, unsigned number)
      : result(kernel.getResult(number)), buffer(kernel.getBuffers()[number]),
        visible(result), toVisible(AffineMap::getMultiDimIdentityMap(
                             cast<ShapedType>(result.getType()).getRank(),
                             kernel.getContext())) {
    if (buffer.hasOneUse())
      write = dyn_cast<WriteOp>(*buffer.user_begin());
    if (!write || !result.hasOneUse())
      return;
    auto view = dyn_cast<ReadOp>(*result.user_begin());
    if (!view || view->getBlock() != kernel->getBlock())
      return;
    if (AffineMap inverse = invertView(view)) {
      visible = view;
      toVisible = inverse;
      symbols = view.getSymbols();
    }
  }

  void setTypeLike(Value model) {
    setResultLike(cast<KernelOp>(result.getDefiningOp()),
                  cast<OpResult>(result).getResultNumber(), model);
  }

  Value result;
  Value buffer;
  /// Null unless one op alone touches the buffer.
  WriteOp write;
  /// The result, or the view that rearranges it.
  Value visible;
  AffineMap toVisible;
  SmallVector<Value> symbols;
};

} // namespace

static void absorbView(RewriterBase &rewriter, Output &output) {
  if (output.visible == output.result)
    return;
  rewriter.modifyOpInPlace(output.write, [&] {
    output.write.setMap(output.toVisible.compose(output.write.getMap()));
    SmallVector<Value> symbols = output.symbols;
    llvm::append_range(symbols, output.write.getSymbols());
    output.write.getSymbolsMutable().assign(symbols);
  });
  output.setTypeLike(output.visible);
  replaceAndErase(rewriter, output.visible.getDefiningOp(), output.result);
}

void autosched::absorbViews(RewriterBase &rewriter, KernelOp kernel) {
  for (unsigned number = 0; number < kernel.getNumResults(); ++number) {
    Output output(kernel, number);
    absorbView(rewriter, output);
  }
}

llvm::Error autosched::fuseEpilogue(RewriterBase &rewriter, Operation *op) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return error;
  Output output(kernel, 0);
  if (kernel.getNumResults() != 1 || !output.write)
    return refuse("the kernel must write one result, once");
  linalg::LinalgOp consumer = getEpilogue(output.visible);
  if (!consumer || consumer->getBlock() != kernel->getBlock())
    return refuse("the kernel's result must be used by one elementwise op");

  GenericOp epilogue = normalize(rewriter, consumer);
  Location loc = epilogue.getLoc();
  WriteOp write = output.write;
  RankedTensorType tileType = write.getTile().getType();
  Extents shape = getExtents(write.getDest());
  rewriter.setInsertionPoint(write);

  Signature signature(epilogue);
  AffineMap identity = rewriter.getMultiDimIdentityMap(tileType.getRank());
  for (auto [operand, map] : llvm::zip(signature.operands, signature.maps)) {
    if (!isa<RankedTensorType>(operand.getType())) {
      map = identity.getSubMap({});
      continue;
    }
    if (operand == output.visible) {
      operand = write.getTile();
    } else {
      AffineMap view = map.compose(output.toVisible);
      if (!view.isIdentity() || getExtents(operand) != shape) {
        operand = createRead(rewriter, loc, operand, shape, view.getResults(),
                             output.symbols);
        operand.getDefiningOp<ReadOp>().setInBounds(!output.symbols.empty());
      }
      operand = createRead(rewriter, loc, operand, tileType.getShape(),
                           write.getMap().getResults(), write.getSymbols());
    }
    map = identity;
  }
  Value init = signature.operands.back();
  init.setType(tileType.clone(getElementTypeOrSelf(init)));
  signature.iterators.assign(tileType.getRank(), utils::IteratorType::parallel);
  GenericOp fused = signature.create(rewriter, epilogue);
  rewriter.modifyOpInPlace(
      write, [&] { write.getTileMutable().assign(fused.getResult(0)); });

  // The epilogue's other operands may be defined after the kernel.
  rewriter.moveOpBefore(kernel, epilogue);
  absorbView(rewriter, output);
  output.setTypeLike(epilogue.getResult(0));
  replaceAndErase(rewriter, epilogue, output.result);
  return llvm::Error::success();
}
