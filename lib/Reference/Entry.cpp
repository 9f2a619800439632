//===- Entry.cpp - Calls a function with dense buffers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace autosched;

static MemRefType getDenseType(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? MemRefType::get(memref.getShape(), memref.getElementType())
                : getBufferType(type);
}

/// Returns a copy of `dense` in the layout of `type`, and adds its allocation
/// to `temporaries`. Dynamic strides step over all the others.
static Value copyToLayout(ImplicitLocOpBuilder &builder, Value dense,
                          MemRefType type, SmallVector<Value> &temporaries) {
  auto [strides, offset] = type.getStridesAndOffset();
  ArrayRef<int64_t> shape = cast<MemRefType>(dense.getType()).getShape();
  int64_t length = 1;
  for (auto [size, stride] : llvm::zip_equal(shape, strides))
    if (ShapedType::isStatic(stride))
      length += (size - 1) * stride;
  for (auto [size, stride] : llvm::reverse(llvm::zip_equal(shape, strides))) {
    if (ShapedType::isStatic(stride))
      continue;
    stride = length;
    length *= size;
  }
  offset = ShapedType::isStatic(offset) ? offset : 0;

  Type element = type.getElementType();
  temporaries.push_back(memref::AllocOp::create(
      builder,
      MemRefType::get({std::max<int64_t>(offset + length, 0)}, element)));
  Value copy = memref::ReinterpretCastOp::create(
      builder,
      MemRefType::get(shape, element,
                      builder.getAttr<StridedLayoutAttr>(offset, strides)),
      temporaries.back(), offset, shape, strides);
  memref::CopyOp::create(builder, dense, copy);
  return builder.createOrFold<memref::CastOp>(type, copy);
}

static void copyResult(ImplicitLocOpBuilder &builder, Value result,
                       Value buffer) {
  for (auto [dim, extent] :
       llvm::enumerate(cast<MemRefType>(buffer.getType()).getShape())) {
    if (!cast<MemRefType>(result.getType()).isDynamicDim(dim))
      continue;
    Value agrees =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                              memref::DimOp::create(builder, result, dim),
                              arith::ConstantIndexOp::create(builder, extent));
    cf::AssertOp::create(builder, agrees,
                         "a result has another shape than the kernels give it");
  }
  memref::CopyOp::create(builder, result, buffer);
}

static Value getAddress(ImplicitLocOpBuilder &builder, Value buffer) {
  return memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer);
}

/// Hands a dense copy of `result` to the hook, which knows `receiver`.
static void sendResult(ImplicitLocOpBuilder &builder, Value result,
                       Value receiver, func::FuncOp hook) {
  auto type = cast<MemRefType>(result.getType());
  Value extents = memref::AllocaOp::create(
      builder, MemRefType::get({type.getRank()}, builder.getIndexType()));
  for (int64_t dim : llvm::seq(type.getRank()))
    memref::StoreOp::create(
        builder, memref::DimOp::create(builder, result, dim), extents,
        ValueRange{arith::ConstantIndexOp::create(builder, dim)});
  Value dense = memref::AllocOp::create(
      builder, memref::getMixedSizes(builder, builder.getLoc(), result),
      type.getElementType());
  memref::CopyOp::create(builder, result, dense);
  func::CallOp::create(builder, hook,
                       ValueRange{getAddress(builder, receiver),
                                  getAddress(builder, extents),
                                  getAddress(builder, dense)});
  memref::DeallocOp::create(builder, dense);
}

void reference::addEntry(ModuleOp module, func::FuncOp function,
                         ArrayRef<unsigned> written,
                         ArrayRef<int64_t> extents) {
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), module.getBody());
  auto types =
      llvm::map_to_vector(llvm::concat<const Type>(function.getArgumentTypes(),
                                                   function.getResultTypes()),
                          [](Type type) -> Type { return getDenseType(type); });
  for (unsigned index : written)
    types.push_back(Type(types[index]));
  types = fillExtents(types, extents);
  SmallVector<Type> parameters =
      llvm::map_to_vector(types, [&](Type type) -> Type {
        return isDynamic(type) ? MemRefType::get({}, builder.getI8Type())
                               : type;
      });
  auto hook = func::FuncOp::create(
      builder, kResultHookName,
      builder.getFunctionType(SmallVector<Type>(3, builder.getIndexType()),
                              {}));
  hook.setPrivate();
  auto entry = func::FuncOp::create(builder, kEntryName,
                                    builder.getFunctionType(parameters, {}));
  builder.setInsertionPointToStart(entry.addEntryBlock());

  SmallVector<Value> operands, temporaries;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    Value operand = entry.getArgument(index);
    auto memref = dyn_cast<MemRefType>(type);
    if (!memref)
      operand = memref::LoadOp::create(builder, operand, ValueRange());
    else if (memref != operand.getType() || llvm::is_contained(written, index))
      operand = copyToLayout(builder, operand, memref, temporaries);
    operands.push_back(operand);
  }
  SmallVector<Value> results(
      func::CallOp::create(builder, function, operands).getResults());
  for (unsigned index : written)
    results.push_back(operands[index]);
  for (auto [result, buffer] : llvm::zip_equal(
           results, entry.getArguments().drop_front(operands.size())))
    if (isDynamic(types[buffer.getArgNumber()]))
      sendResult(builder, result, buffer, hook);
    else if (isa<MemRefType>(result.getType()))
      copyResult(builder, result, buffer);
    else
      memref::StoreOp::create(builder, result, buffer);
  for (Value temporary : temporaries)
    memref::DeallocOp::create(builder, temporary);
  func::ReturnOp::create(builder);

  // The function's own name, such as `exp`, may be one that libm defines.
  std::string name = (kEntryName + "_body").str();
  (void)SymbolTable::replaceAllSymbolUses(function, builder.getStringAttr(name),
                                          module);
  function.setName(name);
}
