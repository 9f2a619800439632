//===- Updates.cpp - Results that are new values of arguments -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Updates.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace autosched;

static std::optional<unsigned> getUpdated(func::FuncOp function,
                                          unsigned result) {
  auto position =
      function.getResultAttrOfType<IntegerAttr>(result, kUpdatesAttrName);
  if (!position || position.getValue().uge(function.getNumArguments()))
    return std::nullopt;
  return position.getValue().getZExtValue();
}

SmallVector<Update> autosched::getUpdates(func::FuncOp function) {
  SmallVector<Update> updates;
  for (unsigned result : llvm::seq(function.getNumResults()))
    if (std::optional<unsigned> argument = getUpdated(function, result))
      updates.emplace_back(*argument, result);
  return updates;
}

LogicalResult autosched::verifyUpdates(func::FuncOp function) {
  llvm::BitVector isUpdated(function.getNumArguments());
  for (auto [result, type] : llvm::enumerate(function.getResultTypes())) {
    if (!function.getResultAttr(result, kUpdatesAttrName))
      continue;
    auto refuse = [&, number = result] {
      return emitError(function.getLoc())
             << kUpdatesAttrName << " of result " << number << " must name ";
    };
    std::optional<unsigned> argument = getUpdated(function, result);
    if (!argument)
      return refuse() << "an argument by its position";
    if (!isa<RankedTensorType>(type) ||
        type != function.getArgumentTypes()[*argument])
      return refuse() << "a tensor of the result's type";
    if (function.getArgAttr(*argument, kParameterAttrName))
      return refuse() << "no parameter; mark the argument " << kStateAttrName;
    if (isUpdated[*argument])
      return refuse() << "an argument that no other result does";
    isUpdated.set(*argument);
  }
  for (unsigned argument : llvm::seq(function.getNumArguments()))
    if (function.getArgAttr(argument, kStateAttrName) && !isUpdated[argument])
      return emitError(function.getLoc())
             << "argument " << argument << " is marked " << kStateAttrName
             << ", but no result updates it";
  return success();
}
