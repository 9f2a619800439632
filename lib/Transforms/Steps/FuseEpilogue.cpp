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

  /// Where the write would put its tile in the visible tensor.
  AffineMap getVisibleMap() { return toVisible.compose(write.getMap()); }
  SmallVector<Value> getVisibleSymbols() {
    SmallVector<Value> all = symbols;
    llvm::append_range(all, write.getSymbols());
    return all;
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

void autosched::absorbViews(RewriterBase &rewriter, KernelOp kernel) {
  for (unsigned number = 0; number < kernel.getNumResults(); ++number) {
    Output output(kernel, number);
    if (output.visible == output.result)
      continue;
    rewriter.modifyOpInPlace(output.write, [&] {
      output.write.setMap(output.getVisibleMap());
      output.write.getSymbolsMutable().assign(output.getVisibleSymbols());
    });
    setResultLike(kernel, number, output.visible);
    replaceAndErase(rewriter, output.visible.getDefiningOp(), output.result);
  }
}

/// Whether the tiles of both have the same places in what their consumers see.
static bool areAlike(Output first, Output second) {
  return first.toVisible == second.toVisible &&
         first.symbols == second.symbols &&
         first.write->getBlock() == second.write->getBlock() &&
         first.write.getMap() == second.write.getMap() &&
         llvm::equal(first.write.getSymbols(), second.write.getSymbols()) &&
         getShape(first.write.getTile()) == getShape(second.write.getTile());
}

/// Creates `epilogue` on the tiles that `outputs` write.
static GenericOp createOnTiles(OpBuilder &builder, GenericOp epilogue,
                               MutableArrayRef<Output> outputs) {
  Location loc = epilogue.getLoc();
  const Output &model = outputs.front();
  WriteOp write = model.write;
  RankedTensorType tileType = write.getTile().getType();
  Extents shape = getExtents(write.getDest());

  Signature signature(epilogue);
  AffineMap identity = builder.getMultiDimIdentityMap(tileType.getRank());
  for (auto [operand, map] : llvm::zip(signature.operands, signature.maps)) {
    if (!isa<RankedTensorType>(operand.getType())) {
      map = identity.getSubMap({});
      continue;
    }
    Output *own = llvm::find_if(outputs, [&](const Output &output) {
      return output.visible == operand;
    });
    if (own != outputs.end()) {
      operand = own->write.getTile();
    } else {
      AffineMap view = map.compose(model.toVisible);
      if (!view.isIdentity() || getExtents(operand) != shape) {
        operand = createRead(builder, loc, operand, shape, view.getResults(),
                             model.symbols);
        operand.getDefiningOp<ReadOp>().setInBounds(!model.symbols.empty());
      }
      operand = createRead(builder, loc, operand, tileType.getShape(),
                           write.getMap().getResults(), write.getSymbols());
    }
    map = identity;
  }
  for (Value init : llvm::drop_begin(signature.operands, signature.numInputs))
    init.setType(tileType.clone(getElementTypeOrSelf(init)));
  signature.iterators.assign(tileType.getRank(), utils::IteratorType::parallel);
  return signature.create(builder, epilogue);
}

/// Gives `kernel`, whose results and buffers have no uses, one for each of
/// `models`.
static KernelOp setResultsLike(RewriterBase &rewriter, KernelOp kernel,
                               ValueRange models) {
  if (kernel.getNumResults() != models.size()) {
    KernelOp old = kernel;
    rewriter.setInsertionPoint(old);
    kernel = KernelOp::create(rewriter, old.getLoc(), models.getTypes(),
                              old.getGrid());
    kernel->setAttrs(old->getAttrDictionary());
    kernel.removeShapesAttr();
    kernel.getRegion().takeBody(old.getRegion());
    kernel.getBody()->eraseArguments(old.getGrid().size(), old.getNumResults());
    for (Value model : models)
      kernel.getBody()->addArgument(model.getType(), kernel.getLoc());
    rewriter.eraseOp(old);
  }
  for (auto [number, model] : llvm::enumerate(models))
    setResultLike(kernel, number, model);
  return kernel;
}

llvm::Error autosched::fuseEpilogue(RewriterBase &rewriter, Operation *op) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return error;
  SmallVector<Output> outputs, used;
  for (unsigned number : llvm::seq(kernel.getNumResults())) {
    const Output &output = outputs.emplace_back(kernel, number);
    if (!output.write)
      return refuse("the kernel must write each result once");
    if (!output.visible.use_empty())
      used.push_back(output);
  }
  linalg::LinalgOp consumer =
      used.empty() ? nullptr : getEpilogue(used.front().visible);
  if (!consumer || consumer->getBlock() != kernel->getBlock() ||
      !llvm::all_of(used, [&](const Output &output) {
        return getEpilogue(output.visible) == consumer &&
               areAlike(output, used.front());
      }))
    return refuse("the kernel's result must be used by one elementwise op");

  GenericOp epilogue = normalize(rewriter, consumer);
  Output &last = *llvm::max_element(used, [](const Output &a, const Output &b) {
    return a.write->isBeforeInBlock(b.write);
  });
  rewriter.setInsertionPoint(last.write);
  GenericOp fused = createOnTiles(rewriter, epilogue, used);
  AffineMap place = last.getVisibleMap();
  SmallVector<Value> symbols = last.getVisibleSymbols();
  Location loc = last.write.getLoc();

  // The epilogue's other operands may be defined after the kernel.
  rewriter.moveOpBefore(kernel, epilogue);
  // Placeholders stand for its results while the kernel's are exchanged.
  rewriter.setInsertionPoint(epilogue);
  auto results = llvm::map_to_vector(epilogue.getResults(), [&](Value result) {
    return createEmpty(rewriter, loc, cast<RankedTensorType>(result.getType()),
                       getExtents(result));
  });
  replaceAndErase(rewriter, epilogue, results);
  for (Output &output : outputs) {
    rewriter.eraseOp(output.write);
    if (output.visible != output.result)
      rewriter.eraseOp(output.visible.getDefiningOp());
  }
  kernel = setResultsLike(rewriter, kernel, results);
  rewriter.setInsertionPointAfter(fused);
  for (auto [tile, buffer, placeholder, result] :
       llvm::zip_equal(fused.getResults(), kernel.getBuffers(), results,
                       kernel.getResults())) {
    WriteOp::create(rewriter, loc, tile, buffer, place, symbols);
    replaceAndErase(rewriter, placeholder.getDefiningOp(), result);
  }
  return llvm::Error::success();
}
