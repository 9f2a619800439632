//===- Builders.cpp - The pieces of IR that steps are made of -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"

#include "../Analysis/Combiner.h"
#include "../Analysis/Fragments.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

Signature::Signature(LinalgOp op)
    : operands(op->getOperands()), maps(op.getIndexingMapsArray()),
      iterators(op.getIteratorTypesArray()), numInputs(op.getNumDpsInputs()) {}

void Signature::addInput(Value value, AffineMap map) {
  operands.insert(operands.begin() + numInputs, value);
  maps.insert(maps.begin() + numInputs, map);
  ++numInputs;
}

GenericOp Signature::create(OpBuilder &builder, LinalgOp body) const {
  ValueRange inputs = ArrayRef(operands).take_front(numInputs);
  ValueRange inits = ArrayRef(operands).drop_front(numInputs);
  auto cloneBody = [&](OpBuilder &nested, Location, ValueRange arguments) {
    IRMapping mapping;
    ValueRange old = body.getBlock()->getArguments();
    unsigned oldInputs = body.getNumDpsInputs();
    mapping.map(old.take_front(oldInputs), arguments);
    mapping.map(old.drop_front(oldInputs), arguments.drop_front(numInputs));
    for (Operation &op : *body.getBlock())
      nested.clone(op, mapping);
  };
  auto op = GenericOp::create(builder, body.getLoc(), inits.getTypes(), inputs,
                              inits, maps, iterators, cloneBody);
  for (StringRef name : {kInstructionAttrName, kRunAttrName})
    if (Attribute binding = body->getAttr(name))
      op->setAttr(name, binding);
  return op;
}

Value autosched::createIota(OpBuilder &builder, Location loc, AffineExpr size) {
  Value empty = createEmpty(
      builder, loc,
      RankedTensorType::get(toShape(size), builder.getIndexType()), {size});
  auto iota = GenericOp::create(
      builder, loc, empty.getType(), ValueRange(), empty,
      builder.getDimIdentityMap(), utils::IteratorType::parallel,
      [](OpBuilder &nested, Location loc, ValueRange) {
        Value index = linalg::IndexOp::create(nested, loc, 0);
        linalg::YieldOp::create(nested, loc, index);
      });
  return iota.getResult(0);
}

GenericOp autosched::normalize(RewriterBase &rewriter, LinalgOp op) {
  rewriter.setInsertionPoint(op);
  Combiner::markPosition(op);
  Signature signature(op);
  llvm::SmallDenseMap<uint64_t, unsigned> inputOfLoop;
  op.getBlock()->walk([&](linalg::IndexOp index) {
    if (!inputOfLoop.try_emplace(index.getDim(), signature.numInputs).second)
      return;
    signature.addInput(
        createIota(rewriter, index.getLoc(),
                   getLoopExtents(op)[index.getDim()]),
        AffineMap::get(op.getNumLoops(), 0,
                       rewriter.getAffineDimExpr(index.getDim())));
  });
  if (inputOfLoop.empty() && isa<GenericOp>(*op))
    return cast<GenericOp>(*op);

  GenericOp generic = signature.create(rewriter, op);
  generic.getBody()->walk([&](linalg::IndexOp index) {
    replaceAndErase(
        rewriter, index,
        generic.getBody()->getArgument(inputOfLoop[index.getDim()]));
  });
  replaceAndErase(rewriter, op, generic.getResults());
  rewriter.setInsertionPoint(generic);
  return generic;
}

void autosched::replaceAndErase(RewriterBase &rewriter, Operation *op,
                                ValueRange values) {
  rewriter.replaceAllUsesWith(op->getResults(), values);
  rewriter.eraseOp(op);
}

Value autosched::cloneProducers(OpBuilder &builder, Region &region, Value value,
                                IRMapping &mapping) {
  Operation *producer = value.getDefiningOp();
  if (producer && !mapping.contains(value) &&
      region.isAncestor(value.getParentRegion())) {
    for (Value operand : producer->getOperands())
      cloneProducers(builder, region, operand, mapping);
    builder.clone(*producer, mapping);
  }
  return mapping.lookupOrDefault(value);
}

Value autosched::createRead(OpBuilder &builder, Location loc, Value source,
                            ArrayRef<int64_t> shape,
                            ArrayRef<AffineExpr> indices, ValueRange symbols,
                            Value fill) {
  return createRead(builder, loc, source,
                    toExtents(shape, builder.getContext()), indices, symbols,
                    fill);
}

Value autosched::createRead(OpBuilder &builder, Location loc, Value source,
                            const Extents &shape, ArrayRef<AffineExpr> indices,
                            ValueRange symbols, Value fill) {
  auto type =
      RankedTensorType::get(toShape(shape), getElementTypeOrSelf(source));
  auto map = AffineMap::get(shape.size(), symbols.size(), indices,
                            builder.getContext());
  auto read = ReadOp::create(builder, loc, type, source, map, symbols, fill,
                             /*shape=*/nullptr, /*in_bounds=*/false,
                             /*inverse=*/nullptr);
  if (isDynamic(type))
    read.setShape(getSizeMap(read, shape));
  return read;
}

Value autosched::createEmpty(OpBuilder &builder, Location loc,
                             RankedTensorType type, const Extents &shape) {
  SmallVector<Value> sizes;
  for (auto [dim, extent] : llvm::enumerate(shape))
    if (type.isDynamicDim(dim))
      sizes.push_back(createSize(builder, loc, extent));
  return tensor::EmptyOp::create(builder, loc, type, sizes);
}

void autosched::setResultLike(KernelOp kernel, unsigned number, Value model) {
  auto type = cast<ShapedType>(model.getType());
  if (isDynamic(type)) {
    Attribute shape = AffineMapAttr::get(getSizeMap(kernel, getExtents(model)));
    SmallVector<Attribute> shapes(kernel.getNumResults(), shape);
    if (kernel.getShapes())
      shapes.assign(kernel.getShapes()->getValue());
    shapes[number] = shape;
    kernel.setShapesAttr(ArrayAttr::get(kernel.getContext(), shapes));
  }
  kernel.getResult(number).setType(type);
  Value(kernel.getBuffers()[number])
      .setType(MemRefType::get(type.getShape(), type.getElementType()));
}

Value autosched::createSplat(OpBuilder &builder, Location loc,
                             const Extents &shape, TypedAttr element) {
  auto type = RankedTensorType::get(toShape(shape), element.getType());
  if (isDynamic(type))
    return linalg::FillOp::create(
               builder, loc,
               arith::ConstantOp::create(builder, loc, element).getResult(),
               createEmpty(builder, loc, type, shape))
        .getResult(0);
  return arith::ConstantOp::create(builder, loc,
                                   DenseElementsAttr::get(type, element));
}

Value autosched::allocateLds(OpBuilder &builder, Operation *user,
                             ArrayRef<int64_t> shape, Type elementType) {
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointToStart(user->getParentOfType<KernelOp>().getBody());
  return memref::AllocOp::create(
      builder, user->getLoc(),
      MemRefType::get(shape, elementType, MemRefLayoutAttrInterface(),
                      builder.getAttr<gpu::AddressSpaceAttr>(
                          gpu::AddressSpace::Workgroup)));
}
