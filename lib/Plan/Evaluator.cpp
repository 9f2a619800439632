//===- Evaluator.cpp - Follow the host's arithmetic on sizes --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched::plan;

void Evaluator::set(Value value, int64_t integer) {
  integers[value] = IntegerAttr::get(value.getType(), integer);
}

std::optional<int64_t> Evaluator::get(Value value) const {
  IntegerAttr known = integers.lookup(value);
  return known ? std::optional(known.getValue().getSExtValue()) : std::nullopt;
}

bool Evaluator::step(Operation *op) {
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    auto shape = shapes.find(dim.getSource());
    std::optional<int64_t> index = get(dim.getIndex());
    if (shape == shapes.end() || !index ||
        uint64_t(*index) >= shape->second.size())
      return false;
    set(dim, shape->second[*index]);
    return true;
  }
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    integers[constant] = dyn_cast<IntegerAttr>(constant.getValue());
    return true;
  }
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return integers.lookup(operand);
  });
  if (!isa<arith::ArithDialect>(op->getDialect()) || op->getNumResults() != 1 ||
      llvm::is_contained(operands, IntegerAttr()))
    return false;

  // Folders look at their operands' producers, so a copy folds on constants.
  Block scratch;
  ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(&scratch);
  IRMapping constants;
  for (auto [operand, value] : llvm::zip(op->getOperands(), operands))
    constants.map(operand, arith::ConstantOp::create(builder, value));
  SmallVector<Value> folded;
  IntegerAttr result;
  if (failed(builder.tryFold(builder.clone(*op, constants), folded)) ||
      folded.empty() || !matchPattern(folded.front(), m_Constant(&result)))
    return false;
  integers[op->getResult(0)] = result;
  return true;
}
