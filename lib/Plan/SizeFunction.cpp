//===- SizeFunction.cpp - Computes dynamic sizes on the host --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Functions.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::plan;

SmallVector<Value> plan::getDynamicExtents(ImplicitLocOpBuilder &builder,
                                           ValueRange memrefs) {
  SmallVector<Value> extents;
  for (Value memref : memrefs)
    if (auto type = dyn_cast<MemRefType>(memref.getType()))
      for (int64_t dim = 0; dim < type.getRank(); ++dim)
        if (type.isDynamicDim(dim))
          extents.push_back(memref::DimOp::create(builder, memref, dim));
  return extents;
}

SmallVector<Value> plan::emitSlotOffsets(ImplicitLocOpBuilder &builder,
                                         const Trace &trace,
                                         ValueRange extents) {
  SmallVector<Value> offsets = {
      arith::ConstantIndexOp::create(builder, trace.workspaceBytes)};
  for (AffineExpr bytes : trace.slotBytes)
    offsets.push_back(arith::AddIOp::create(builder, offsets.back(),
                                            emitSize(builder, bytes, extents)));
  return offsets;
}

/// The message for extents that make `margin` negative.
static std::string describe(AffineExpr margin, FunctionType signature) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "the arguments' shapes do not fit the function, which needs " << margin
     << " >= 0";
  unsigned symbol = 0;
  for (auto [argument, type] : llvm::enumerate(signature.getInputs()))
    if (auto tensor = dyn_cast<ShapedType>(type))
      for (int64_t dim = 0; dim < tensor.getRank(); ++dim)
        if (tensor.isDynamicDim(dim) && margin.isFunctionOfSymbol(symbol++))
          os << "; s" << symbol - 1 << " is dimension " << dim
             << " of argument " << argument;
  return text;
}

func::FuncOp plan::emitSizeFunction(func::FuncOp entry, const Trace &trace,
                                    SymbolTable &symbols) {
  ImplicitLocOpBuilder builder(entry.getLoc(), entry.getContext());
  SmallVector<Type> inputs(trace.numSymbols, builder.getIndexType());
  SmallVector<Type> outputs(1 + trace.resultExtents.size(),
                            builder.getIndexType());
  auto function =
      func::FuncOp::create(entry.getLoc(), (entry.getName() + "_sizes").str(),
                           builder.getFunctionType(inputs, outputs));
  function.setVisibility(entry.getVisibility());
  symbols.insert(function, entry->getIterator());
  builder.setInsertionPointToStart(function.addEntryBlock());

  SmallVector<Value> extents =
      trace.derived.emit(builder, function.getArguments());
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  auto require = [&](AffineExpr margin, StringRef message) {
    Value holds =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                              emitSize(builder, margin, extents), zero);
    cf::AssertOp::create(builder, holds, message);
  };
  for (auto [margin, message] : trace.requirements)
    require(margin, message);
  for (auto [margin, isChosen] : trace.nonNegatives)
    require(isChosen ? margin * isChosen : margin,
            describe(margin, getOriginalSignature(entry)));
  SmallVector<Value> results = {
      emitSlotOffsets(builder, trace, extents).back()};
  for (AffineExpr extent : trace.resultExtents)
    results.push_back(emitSize(builder, extent, extents));
  func::ReturnOp::create(builder, results);
  return function;
}
