//===- DerivedSizes.cpp - Sizes that no affine expression gives -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DerivedSizes.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::plan;

AffineExpr DerivedSizes::add(Entry size, MLIRContext *context) {
  size_t index = llvm::find(sizes, size) - sizes.begin();
  if (index == sizes.size())
    sizes.push_back(std::move(size));
  return getAffineSymbolExpr(firstSymbol + index, context);
}

AffineExpr DerivedSizes::isEqual(AffineExpr size, int64_t number) {
  Extents truth = toExtents({0, 1}, size.getContext());
  return add(Cases{{{size - number, number - size}, truth[1]}, {{}, truth[0]}},
             size.getContext());
}

Value plan::emitSize(ImplicitLocOpBuilder &builder, AffineExpr size,
                     ValueRange symbols) {
  return affine::expandAffineExpr(builder, builder.getLoc(), size, {}, symbols);
}

SmallVector<Value> DerivedSizes::emit(ImplicitLocOpBuilder &builder,
                                      ValueRange extents) const {
  SmallVector<Value> symbols(extents);
  if (sizes.empty())
    return symbols;
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  for (const Entry &size : sizes) {
    if (const auto *derived = std::get_if<DerivedSize>(&size)) {
      symbols.push_back(derived->emit(builder, symbols));
      continue;
    }
    ArrayRef<Case> cases = std::get<Cases>(size);
    Value rest = emitSize(builder, cases.back().value, symbols);
    for (const auto &[margins, value] : llvm::reverse(cases.drop_back())) {
      Value chosen = emitSize(builder, value, symbols);
      for (AffineExpr margin : margins) {
        Value fails =
            arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                  emitSize(builder, margin, symbols), zero);
        chosen = arith::SelectOp::create(builder, fails, rest, chosen);
      }
      rest = chosen;
    }
    symbols.push_back(rest);
  }
  return symbols;
}

FailureOr<SmallVector<Variant, 0>>
plan::readVariants(func::FuncOp task, SymbolTableCollection &symbols) {
  SmallVector<Variant, 0> variants;
  if (!task->hasAttr(kVariantsAttrName))
    return variants;
  auto names = task->getAttrOfType<ArrayAttr>(kVariantsAttrName);
  auto conditions = task->getAttrOfType<ArrayAttr>(kConditionsAttrName);
  size_t count = getSizeArguments(task).size();
  if (count > 0 && names && conditions && names.size() == conditions.size()) {
    for (auto [entry, condition] : llvm::zip_equal(names, conditions)) {
      auto name = dyn_cast<FlatSymbolRefAttr>(entry);
      auto map = dyn_cast<AffineMapAttr>(condition);
      auto variant =
          name ? symbols.lookupNearestSymbolFrom<func::FuncOp>(task, name)
               : nullptr;
      if (variant && variant->hasAttr(kTaskAttrName) &&
          variant.getFunctionType() == task.getFunctionType() && map &&
          map.getValue().getNumDims() == 0 &&
          map.getValue().getNumSymbols() == count &&
          isComputable(map.getValue()))
        variants.push_back({variant, Extents(map.getValue().getResults())});
    }
    if (!variants.empty() && variants.size() == names.size())
      return variants;
  }
  return emitError(task.getLoc())
         << kVariantsAttrName << " must name tasks of the type of the dynamic "
         << "task that has it, each with a map from its sizes in "
         << kConditionsAttrName;
}
