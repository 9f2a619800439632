//===- Evaluator.cpp - Follows the host's arithmetic on sizes -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evaluator.h"

#include "autosched/Dialect/IR/DerivedSize.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched::plan;
using Kind = autosched::runtime::SizeExpression::Kind;

InFlightDiagnostic autosched::plan::refuse(Operation *op) {
  return emitError(op->getLoc())
         << "a launch plan cannot express this '" << op->getName() << "': ";
}

std::optional<Size> Evaluator::get(Value value) const {
  auto known = integers.find(value);
  return known == integers.end() ? std::nullopt : std::optional(known->second);
}

static int64_t toBits(double value) { return llvm::bit_cast<int64_t>(value); }

/// Folders look at their operands' producers, so a copy folds on constants.
static std::optional<Size> fold(Operation *op, ArrayRef<Size> operands) {
  Block scratch;
  ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(&scratch);
  IRMapping constants;
  for (auto [operand, size] : llvm::zip(op->getOperands(), operands))
    constants.map(
        operand, arith::ConstantOp::create(
                     builder, IntegerAttr::get(operand.getType(), size.value)));
  SmallVector<Value> folded;
  APInt result;
  if (failed(builder.tryFold(builder.clone(*op, constants), folded)) ||
      folded.empty() || !matchPattern(folded.front(), m_ConstantInt(&result)))
    return std::nullopt;
  return Size{result.getSExtValue()};
}

/// Knows the ops that upstream expands affine expressions to.
std::optional<Size> Evaluator::record(Operation *op, ArrayRef<Size> operands) {
  auto apply = [&](Kind kind) { return recorder.compute(kind, operands); };
  auto isLess = [&](unsigned first) {
    return recorder.compute(Kind::Less, {operands[first], operands[1 - first]});
  };
  auto negate = [&](Size condition) {
    return recorder.compute(Kind::Select, {condition, Size{0}, Size{1}});
  };
  using Predicate = arith::CmpIPredicate;
  auto compare = [&](arith::CmpIOp test) -> std::optional<Size> {
    switch (test.getPredicate()) {
    case Predicate::slt:
      return isLess(0);
    case Predicate::sgt:
      return isLess(1);
    case Predicate::sge:
      return negate(isLess(0));
    case Predicate::sle:
      return negate(isLess(1));
    default:
      return std::nullopt;
    }
  };
  // Narrower arithmetic would wrap where the plan's does not.
  if (!op->getOperands().back().getType().isIndex())
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<Size>>(op)
      .Case([&](arith::AddIOp) { return apply(Kind::Add); })
      .Case([&](arith::SubIOp) { return apply(Kind::Subtract); })
      .Case([&](arith::MulIOp) { return apply(Kind::Multiply); })
      .Case([&](arith::DivSIOp) { return apply(Kind::Divide); })
      .Case([&](arith::RemSIOp) { return apply(Kind::Remainder); })
      .Case([&](arith::SelectOp) { return apply(Kind::Select); })
      .Case([&](arith::MaxSIOp) {
        return recorder.compute(Kind::Select,
                                {isLess(1), operands[0], operands[1]});
      })
      .Case([&](arith::MinSIOp) {
        return recorder.compute(Kind::Select,
                                {isLess(0), operands[0], operands[1]});
      })
      // The plan checks the range where the value is used.
      .Case([&](arith::IndexCastOp) { return operands[0]; })
      .Case(compare)
      .Default(std::nullopt);
}

Size Evaluator::recordFloats(Operation *op, ArrayRef<Size> operands) {
  auto apply = [&](Kind kind) { return recorder.compute(kind, operands); };
  Size result =
      llvm::TypeSwitch<Operation *, Size>(op)
          .Case([&](arith::SIToFPOp) { return apply(Kind::ToFloat); })
          .Case([&](arith::FPToSIOp) { return apply(Kind::ToInteger); })
          .Case([&](arith::AddFOp) { return apply(Kind::FloatAdd); })
          .Case([&](arith::SubFOp) { return apply(Kind::FloatSubtract); })
          .Case([&](arith::MulFOp) { return apply(Kind::FloatMultiply); })
          .Case([&](arith::DivFOp) { return apply(Kind::FloatDivide); })
          .Case([&](arith::MinNumFOp) { return apply(Kind::FloatMinimum); })
          .Case([&](arith::MaxNumFOp) { return apply(Kind::FloatMaximum); })
          .Case([&](math::SqrtOp) { return apply(Kind::SquareRoot); })
          .Case([&](math::FloorOp) { return apply(Kind::Floor); })
          .Case([&](math::CeilOp) { return apply(Kind::Ceil); })
          .Case([&](math::RoundEvenOp) { return apply(Kind::RoundEven); })
          .Case([&](arith::NegFOp) {
            return recorder.compute(Kind::FloatMultiply,
                                    {operands[0], {toBits(-1)}});
          })
          .Default([&](Operation *) { return operands[0]; });
  // A double has enough bits that these ops may round twice.
  return op->getResult(0).getType().isF32()
             ? recorder.compute(Kind::RoundToSingle, result)
             : result;
}

bool Evaluator::step(Operation *op) {
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    auto shape = shapes.find(dim.getSource());
    std::optional<Size> index = get(dim.getIndex());
    if (shape == shapes.end() || !index || index->number ||
        uint64_t(index->value) >= shape->second.size())
      return false;
    set(dim, shape->second[index->value]);
    return true;
  }
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    if (auto integer = dyn_cast<IntegerAttr>(constant.getValue()))
      if (std::optional<int64_t> value = integer.getValue().trySExtValue())
        set(constant, {*value});
    if (auto number = dyn_cast<FloatAttr>(constant.getValue()))
      set(constant, {toBits(number.getValueAsDouble())});
    return true;
  }
  bool isFloatStep = isFloatSizeStep(op);
  if (!isFloatStep &&
      (!isa_and_present<arith::ArithDialect>(op->getDialect()) ||
       op->getNumResults() != 1 ||
       llvm::any_of(op->getOperandTypes(), llvm::IsaPred<FloatType>)))
    return false;
  SmallVector<Size> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Size> size = get(operand);
    if (!size)
      return false;
    operands.push_back(*size);
  }
  if (isFloatStep) {
    set(op->getResult(0), recordFloats(op, operands));
    return true;
  }
  bool varies = llvm::any_of(operands, [](Size size) { return size.number; });
  std::optional<Size> result =
      varies ? record(op, operands) : fold(op, operands);
  if (result)
    set(op->getResult(0), *result);
  return result.has_value();
}
