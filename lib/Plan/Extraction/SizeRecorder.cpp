//===- SizeRecorder.cpp - Writes the size expressions of a launch plan ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SizeRecorder.h"

using namespace autosched::plan;
using namespace autosched::runtime;

Size SizeRecorder::addExtent(DynamicExtent place, int64_t value) {
  sizes.extents.push_back(place);
  return {value, sizes.extents.size() - 1};
}

uint32_t SizeRecorder::intern(const SizeExpression &expression) {
  auto [known, isNew] = numbers.try_emplace(
      expression, sizes.extents.size() + sizes.expressions.size());
  if (isNew)
    sizes.expressions.push_back(expression);
  return known->second;
}

Size SizeRecorder::compute(SizeExpression::Kind kind,
                           llvm::ArrayRef<Size> operands) {
  SizeExpression expression{kind};
  std::array<int64_t, 3> values = {};
  for (auto [value, operand] : llvm::zip(values, operands))
    value = operand.value;
  Size result{expression.compute(values).value_or(0)};
  if (llvm::none_of(operands, [](Size operand) { return operand.number; }))
    return result;
  for (auto [number, operand] : llvm::zip(expression.operands, operands))
    number = operand.number ? *operand.number
                            : intern({SizeExpression::Constant, operand.value});
  result.number = intern(expression);
  return result;
}

Size SizeRecorder::multiply(llvm::ArrayRef<Size> factors) {
  Size product = factors.front();
  for (Size factor : factors.drop_front())
    product = compute(SizeExpression::Multiply, {product, factor});
  return product;
}

void SizeRecorder::require(Size condition, std::string message) {
  if (condition.number)
    sizes.checks.push_back({*condition.number, std::move(message)});
}

int64_t SizeRecorder::use(Size size, SizeUse::Field field, uint32_t item,
                          uint32_t part) {
  if (size.number)
    sizes.uses.push_back({field, item, part, *size.number});
  return size.value;
}
