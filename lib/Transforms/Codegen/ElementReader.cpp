//===- ElementReader.cpp - Computes single elements of lazy tensors -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ElementReader.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace autosched;

Value ElementReader::read(Value tensor, const Element &element) {
  if (!isa<ShapedType>(tensor.getType()))
    return getScalar(tensor);
  Value &result = elements[{tensor.getAsOpaquePointer(), element}];
  if (result)
    return result;
  if (std::optional<View> view = getView(tensor))
    return result = readView(tensor, *view, element);
  if (isUniform(tensor))
    return result = readUniform(tensor);
  if (std::optional<Gather> gather = matchGather(tensor.getDefiningOp()))
    return result = read(gather->source, follow(*gather, element));
  if (linalg::LinalgOp producer = getElementwiseProducer(tensor))
    return result = readProducer(producer, element);
  return result = memory.load(tensor, values.getBuffer(tensor),
                              values.getOffset(tensor, element.indices),
                              element.guard);
}

Index ElementReader::readIndex(Value tensor, const Indices &element,
                               const Index &size, int64_t margin) {
  return indices.addLoaded(tensor, element, size, margin, [&] {
    MemoryEmitter own(builder, indices, /*maxVectorBytes=*/0);
    Value value = ElementReader(builder, values, indices, own)
                      .read(tensor, {element, {}});
    own.track(value);
    own.flush();
    return value;
  });
}

Element ElementReader::follow(Value tensor, const View &view,
                              const Element &element) {
  std::unique_ptr<Mapping> &mapping = mappings[tensor];
  if (!mapping)
    mapping = std::make_unique<Mapping>(
        indices.getAlgebra(), view.map, values.getIndices(view.symbols),
        values.getSizes().getShape(tensor),
        values.getSizes().getShape(view.source), view.isInBounds);
  return mapping->follow(view, element);
}

Element ElementReader::follow(const Gather &gather, const Element &element) {
  IndexAlgebra &algebra = indices.getAlgebra();
  Element next{{}, element.guard};
  for (auto [subscript, size] : llvm::zip(
           gather.subscripts, values.getSizes().getShape(gather.source))) {
    OpOperand *input = subscript.loaded;
    if (!input) {
      next.indices.push_back(element.indices[subscript.loop]);
      continue;
    }
    Indices place = algebra.apply(
        cast<linalg::LinalgOp>(input->getOwner()).getMatchingIndexingMap(input),
        element.indices, {});
    // The index is loaded even where the guard fails.
    if (!element.guard.empty())
      for (auto [index, extent] :
           llvm::zip(place, values.getSizes().getShape(input->get())))
        index = algebra.max(algebra.min(index, extent - 1), 0);
    next.indices.push_back(readIndex(input->get(), place, size));
  }
  return next;
}

std::optional<Place> ElementReader::locate(Value tensor,
                                           const Element &element) {
  if (std::optional<View> view = getView(tensor))
    return isZeroFill(view->fill)
               ? locate(view->source, follow(tensor, *view, element))
               : std::nullopt;
  if (!getLazySources(tensor))
    return Place{tensor, values.getOffset(tensor, element.indices),
                 element.guard};
  if (std::optional<Gather> gather = matchGather(tensor.getDefiningOp()))
    return locate(gather->source, follow(*gather, element));
  linalg::LinalgOp op = getElementwiseProducer(tensor);
  OpOperand *input = op ? getForwardedInput(op) : nullptr;
  if (!input)
    return std::nullopt;
  return locate(input->get(), {indices.getAlgebra().apply(
                                   op.getMatchingIndexingMap(input),
                                   getLoopIndices(op, element.indices), {}),
                               element.guard});
}

std::optional<Place> ElementReader::locateVector(Value tensor, Indices element,
                                                 unsigned dim, int64_t count) {
  std::optional<Place> first = locate(tensor, {element, {}});
  if (!first || first->offset.getDivisor() % count != 0)
    return std::nullopt;
  for (int64_t distance = 1; distance < count; ++distance) {
    element[dim] = element[dim] + 1;
    Place next = *locate(tensor, {element, {}});
    if (next.offset != first->offset + distance || next.guard != first->guard)
      return std::nullopt;
  }
  return first;
}

Value ElementReader::readView(Value tensor, const View &view,
                              const Element &element) {
  Element next = follow(tensor, view, element);
  ArrayRef<Index> added = ArrayRef(next.guard).drop_front(element.guard.size());
  if (llvm::is_contained(added, Index(-1)))
    return getScalar(view.fill);
  Value inside = values.getElement(tensor);
  if (!inside)
    inside = read(view.source, next);
  if (added.empty() || (memory.isZeroOutside(inside) && isZeroFill(view.fill)))
    return inside;
  Value holds = indices.emitGuard(added);
  return arith::SelectOp::create(builder, holds, inside, getScalar(view.fill));
}

Value ElementReader::readProducer(linalg::LinalgOp op, const Element &element) {
  Indices loops = getLoopIndices(op, element.indices);
  SmallVector<Value> arguments;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    arguments.emplace_back();
    if (op.payloadUsesValueFromOperand(operand))
      arguments.back() = read(
          operand->get(), {indices.getAlgebra().apply(
                               op.getMatchingIndexingMap(operand), loops, {}),
                           element.guard});
  }
  return emitBody(*op.getBlock(), arguments, loops).front();
}

Value ElementReader::readUniform(Value tensor) {
  if (auto splat = tensor.getDefiningOp<tensor::SplatOp>())
    return getScalar(splat.getInput());
  Type type = getElementTypeOrSelf(tensor);
  SplatElementsAttr splat;
  Attribute value = matchPattern(tensor, m_Constant(&splat))
                        ? splat.getSplatValue<Attribute>()
                        : builder.getZeroAttr(type);
  if (!value)
    return ub::PoisonOp::create(builder, type);
  if (auto parts = dyn_cast<ArrayAttr>(value))
    return complex::ConstantOp::create(builder, type, parts);
  return arith::ConstantOp::create(builder, cast<TypedAttr>(value));
}

Value ElementReader::getScalar(Value scalar) {
  if (isa<BlockArgument>(scalar) ||
      scalar.getDefiningOp<affine::AffineApplyOp>())
    return indices.emit(values.getIndex(scalar));
  if (!scalars.contains(scalar))
    emitCopy(*scalar.getDefiningOp(), scalars, {});
  return scalars.lookup(scalar);
}

/// A lane that is masked off may hold any index, and one whose assertion has
/// failed runs on. So each is clamped: a kernel never reads outside its
/// buffers.
Value ElementReader::emitExtract(tensor::ExtractOp extract) {
  ImplicitLocOpBuilder b(extract.getLoc(), extract);
  Value offset = arith::ConstantIndexOp::create(b, 0);
  for (auto [index, size] :
       llvm::zip(extract.getIndices(),
                 values.getSizes().getShape(extract.getTensor()))) {
    Value last = indices.emit(indices.getAlgebra().max(size - 1, 0));
    Value inside = arith::MinUIOp::create(b, index, last);
    Value stride = indices.emit(size);
    offset = arith::AddIOp::create(b, arith::MulIOp::create(b, offset, stride),
                                   inside);
  }
  return memref::LoadOp::create(
      b, values.getBuffer(extract.getTensor()), offset, /*nontemporal=*/false,
      llvm::Align(std::min<int64_t>(getElementBytes(extract.getType()), 16)));
}

void ElementReader::emitCopy(Operation &op, IRMapping &mapping,
                             ArrayRef<Index> loops) {
  auto mapCaptured = [&](Value value) {
    if (!mapping.contains(value) && !isa<TensorType>(value.getType()))
      mapping.map(value, getScalar(value));
  };
  llvm::for_each(op.getOperands(), mapCaptured);
  visitUsedValuesDefinedAbove(op.getRegions(),
                              [&](OpOperand *use) { mapCaptured(use->get()); });

  Operation *copy = builder.clone(op, mapping);
  copy->walk([&](Operation *nested) {
    Value replacement;
    if (auto extract = dyn_cast<tensor::ExtractOp>(nested))
      replacement = emitExtract(extract);
    else if (auto index = dyn_cast<linalg::IndexOp>(nested))
      replacement = indices.emit(loops[index.getDim()]);
    else
      return;
    if (nested == copy)
      mapping.map(op.getResult(0), replacement);
    nested->getResult(0).replaceAllUsesWith(replacement);
    nested->erase();
  });
}

SmallVector<Value> ElementReader::emitBody(Block &body, ValueRange arguments,
                                           ArrayRef<Index> loops) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &nested : body.without_terminator())
    emitCopy(nested, mapping, loops);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(), [&](Value yielded) {
        return mapping.contains(yielded) ? mapping.lookup(yielded)
                                         : getScalar(yielded);
      });
}
