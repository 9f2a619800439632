//===- Bounds.cpp - Records the user's range of sizes ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Parts.h"
#include "Prepare/Steps.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched;

/// On an argument: a number for each of its dynamic extents.
static constexpr llvm::StringLiteral kMinSizesAttrName = "autosched.min_sizes",
                                     kMaxSizesAttrName = "autosched.max_sizes";

/// Has each call of `function` check that `margin` is not negative.
static LogicalResult addRequirement(func::FuncOp function, AffineExpr margin,
                                    StringRef message) {
  unsigned count = countArgumentSymbols(function);
  Extents margins;
  SmallVector<Attribute> messages;
  if (function->hasAttr(kRequiresAttrName)) {
    auto map = function->getAttrOfType<AffineMapAttr>(kRequiresAttrName);
    auto texts = function->getAttrOfType<ArrayAttr>(kMessagesAttrName);
    if (!map || !texts || map.getValue().getNumDims() != 0 ||
        map.getValue().getNumSymbols() != count ||
        map.getValue().getNumResults() != texts.size())
      return emitError(function.getLoc())
             << kRequiresAttrName << " must be a map of " << count
             << " symbols, with a string in " << kMessagesAttrName
             << " for each result";
    margins.assign(map.getValue().getResults());
    messages.assign(texts.getValue());
  }
  if (llvm::is_contained(margins, margin))
    return success();
  Builder builder(function);
  margins.push_back(margin);
  messages.push_back(builder.getStringAttr(message));
  function->setAttr(kRequiresAttrName,
                    AffineMapAttr::get(AffineMap::get(0, count, margins,
                                                      function.getContext())));
  function->setAttr(kMessagesAttrName, builder.getArrayAttr(messages));
  return success();
}

/// Adds the lower or upper bounds of an option and of the attributes.
static LogicalResult requireBounds(func::FuncOp function,
                                   ArrayRef<int64_t> option, bool isUpper) {
  unsigned count = countArgumentSymbols(function), symbol = 0;
  if (option.size() > 1 && option.size() != count)
    return emitError(function.getLoc())
           << (isUpper ? "max" : "min") << "-sizes= has " << option.size()
           << " values, but the arguments of @" << function.getName()
           << " have " << count << " dynamic extents";
  StringRef name = isUpper ? kMaxSizesAttrName : kMinSizesAttrName;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    SmallVector<int64_t> dims;
    if (isDynamic(type))
      for (auto [dim, extent] :
           llvm::enumerate(cast<ShapedType>(type).getShape()))
        if (ShapedType::isDynamic(extent))
          dims.push_back(int64_t(dim));
    auto own = function.getArgAttrOfType<DenseI64ArrayAttr>(index, name);
    if (function.getArgAttr(index, name) &&
        (!own || own.size() != std::ssize(dims)))
      return emitError(function.getArgument(index).getLoc())
             << name << " must be an array<i64> with a number for each of the "
             << dims.size() << " dynamic extents";
    for (auto [place, dim] : llvm::enumerate(dims)) {
      AffineExpr size = getAffineSymbolExpr(symbol++, function.getContext());
      SmallVector<int64_t, 2> bounds;
      if (own)
        bounds.push_back(own[place]);
      if (!option.empty())
        bounds.push_back(option[option.size() > 1 ? symbol - 1 : 0]);
      for (int64_t bound : bounds) {
        if (bound < 0 || bound > kMaxDynamicElements)
          return emitError(function.getLoc(),
                           "the bounds of sizes must be from 0 to 2^30");
        std::string message = llvm::formatv(
            "dimension {0} of argument {1} must be at {2} {3}, the bound that "
            "@{4} was compiled for",
            dim, index, isUpper ? "most" : "least", bound, function.getName());
        if (failed(addRequirement(
                function, isUpper ? bound - size : size - bound, message)))
          return failure();
      }
    }
  }
  return success();
}

LogicalResult autosched::stateBounds(func::FuncOp function,
                                     ArrayRef<int64_t> least,
                                     ArrayRef<int64_t> most,
                                     ArrayRef<int64_t> typical) {
  size_t count = countArgumentSymbols(function);
  if (count == 0 || function.isExternal())
    return success();
  if (failed(requireBounds(function, least, /*isUpper=*/false)) ||
      failed(requireBounds(function, most, /*isUpper=*/true)))
    return failure();
  if (typical.size() % count != 0)
    return emitError(function.getLoc())
           << "typical-sizes= has " << typical.size()
           << " values, but each set needs one for each of the " << count
           << " dynamic extents of @" << function.getName();
  Extents symbols = getSymbolList(count, function.getContext());
  for (auto [index, size] : llvm::enumerate(typical))
    if (auto [low, high] = getSizeRange(function, symbols[index % count]);
        size < low || size > high)
      return emitError(function.getLoc())
             << "the typical size " << size << " is outside its bounds, " << low
             << " to " << high;
  if (!typical.empty())
    function->setAttr(kTypicalSizesAttrName,
                      DenseI64ArrayAttr::get(function.getContext(), typical));
  return success();
}
