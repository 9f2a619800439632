//===- DerivedSize.cpp - A size that no affine expression gives -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/DerivedSize.h"

#include "autosched/Dialect/IR/SizeRange.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

/// A double holds every integer up to this.
static constexpr double kLargestExact = 0x1p53;

bool autosched::isFloatSizeStep(Operation *op) {
  auto isScalar = [](Type type) {
    return type.isF32() || type.isF64() || type.isInteger(64) || type.isIndex();
  };
  return isa_and_present<arith::IndexCastOp, arith::SIToFPOp, arith::FPToSIOp,
                         arith::ExtFOp, arith::TruncFOp, arith::NegFOp,
                         arith::AddFOp, arith::SubFOp, arith::MulFOp,
                         arith::DivFOp, arith::MinNumFOp, arith::MaxNumFOp,
                         math::SqrtOp, math::FloorOp, math::CeilOp,
                         math::RoundEvenOp>(op) &&
         !op->hasAttr("roundingmode") &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

Extents autosched::getExtremeParts(Operation *op,
                                   ArrayRef<AffineExpr> operands) {
  auto maximum = dyn_cast<affine::AffineMaxOp>(op);
  AffineMap map =
      maximum ? maximum.getMap() : cast<affine::AffineMinOp>(op).getMap();
  return llvm::map_to_vector<4>(map.getResults(), [&](AffineExpr part) {
    return part.replaceDimsAndSymbols(operands.take_front(map.getNumDims()),
                                      operands.drop_front(map.getNumDims()));
  });
}

bool DerivedSize::readExtreme(Operation *op, SizeAnalysis &analysis) {
  Extents operands =
      llvm::map_to_vector<4>(op->getOperands(), [&](Value operand) {
        return analysis.getSize(operand);
      });
  if (llvm::is_contained(operands, AffineExpr()))
    return false;
  OperationName name(isa<affine::AffineMaxOp>(op)
                         ? arith::MaxSIOp::getOperationName()
                         : arith::MinSIOp::getOperationName(),
                     op->getContext());
  for (AffineExpr part : getExtremeParts(op, operands)) {
    unsigned number = steps.size();
    steps.push_back({.size = part});
    if (number > 0)
      steps.push_back({.name = name,
                       .type = op->getResult(0).getType(),
                       .operands = {number - 1, number}});
  }
  return !steps.empty();
}

bool DerivedSize::readFloats(Operation *op, SizeAnalysis &analysis,
                             DenseMap<Value, unsigned> &known) {
  if (!isFloatSizeStep(op))
    return false;
  Step step{.name = op->getName(), .type = op->getResult(0).getType()};
  for (Value operand : op->getOperands()) {
    if (!known.contains(operand)) {
      bool isIndex = operand.getType().isIndex();
      if (FloatAttr constant; matchPattern(operand, m_Constant(&constant)))
        steps.push_back({.constant = constant});
      else if (AffineExpr size = isIndex ? analysis.getSize(operand) : nullptr)
        steps.push_back({.size = size});
      else if (isIndex || !readFloats(operand.getDefiningOp(), analysis, known))
        return false;
      known[operand] = steps.size() - 1;
    }
    step.operands.push_back(known[operand]);
  }
  steps.push_back(std::move(step));
  return true;
}

std::optional<DerivedSize> DerivedSize::match(Value tensor, int64_t dim,
                                              SizeAnalysis &analysis) {
  auto empty = tensor.getDefiningOp<tensor::EmptyOp>();
  Operation *op = empty && empty.getType().isDynamicDim(dim)
                      ? empty.getDynamicSize(dim).getDefiningOp()
                      : nullptr;
  DerivedSize size;
  DenseMap<Value, unsigned> known;
  if (isa_and_present<affine::AffineMinOp, affine::AffineMaxOp>(op)
          ? size.readExtreme(op, analysis)
          : size.readFloats(op, analysis, known))
    return size;
  return std::nullopt;
}

bool DerivedSize::isFunctionOfSymbol(unsigned symbol) const {
  return llvm::any_of(steps, [&](const Step &step) {
    return step.size && step.size.isFunctionOfSymbol(symbol);
  });
}

DerivedSize DerivedSize::replaceSymbols(ArrayRef<AffineExpr> meanings) const {
  DerivedSize replaced = *this;
  for (Step &step : replaced.steps)
    if (step.size)
      step.size = step.size.replaceSymbols(meanings);
  return replaced;
}

template <typename... Ops>
static bool is(OperationName name) {
  return ((name.getTypeID() == TypeID::get<Ops>()) || ...);
}

/// Returns the result before it is rounded to its type.
static double apply(OperationName name, double first, double second) {
  if (is<arith::NegFOp>(name))
    return -first;
  if (is<arith::AddFOp>(name))
    return first + second;
  if (is<arith::SubFOp>(name))
    return first - second;
  if (is<arith::MulFOp>(name))
    return first * second;
  if (is<arith::DivFOp>(name))
    return first / second;
  if (is<arith::MinNumFOp, arith::MinSIOp>(name))
    return std::fmin(first, second);
  if (is<arith::MaxNumFOp, arith::MaxSIOp>(name))
    return std::fmax(first, second);
  if (is<math::SqrtOp>(name))
    return std::sqrt(first);
  if (is<math::FloorOp>(name))
    return std::floor(first);
  if (is<math::CeilOp>(name))
    return std::ceil(first);
  if (is<math::RoundEvenOp>(name))
    return std::nearbyint(first);
  return is<arith::FPToSIOp>(name) ? std::trunc(first) : first;
}

std::optional<int64_t> DerivedSize::evaluate(ArrayRef<int64_t> symbols) const {
  SmallVector<double> values;
  for (const Step &step : steps) {
    if (step.name) {
      double value = apply(*step.name, values[step.operands.front()],
                           values[step.operands.back()]);
      values.push_back(step.type.isF32() ? float(value) : value);
    } else if (step.constant) {
      values.push_back(step.constant.getValueAsDouble());
    } else if (std::optional<int64_t> size = evaluateSize(step.size, symbols)) {
      values.push_back(double(*size));
    } else {
      return std::nullopt;
    }
  }
  if (std::abs(values.back()) <= kLargestExact)
    return int64_t(values.back());
  return std::nullopt;
}

Value DerivedSize::emit(ImplicitLocOpBuilder &builder,
                        ValueRange symbols) const {
  SmallVector<Value> values;
  for (const Step &step : steps) {
    if (step.name) {
      OperationState state(builder.getLoc(), *step.name);
      for (unsigned operand : step.operands)
        state.addOperands(values[operand]);
      state.addTypes(step.type);
      values.push_back(builder.OpBuilder::create(state)->getResult(0));
    } else if (step.constant) {
      values.push_back(arith::ConstantOp::create(builder, step.constant));
    } else {
      values.push_back(affine::expandAffineExpr(builder, builder.getLoc(),
                                                step.size, {}, symbols));
    }
  }
  return values.back();
}
