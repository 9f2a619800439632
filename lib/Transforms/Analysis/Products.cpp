//===- Products.cpp - Ops with a sum of products for each result ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Transforms/Products.h"

#include "Preconditions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;

SetVector<unsigned> autosched::findArguments(LinalgOp op, Value value) {
  SetVector<unsigned> arguments;
  SetVector<Value> parts;
  parts.insert(value);
  for (size_t next = 0; next < parts.size(); ++next) {
    Value part = parts[next];
    if (!part || part.getParentBlock() != op.getBlock())
      continue;
    if (auto argument = dyn_cast<BlockArgument>(part))
      arguments.insert(argument.getArgNumber());
    else
      parts.insert_range(part.getDefiningOp()->getOperands());
  }
  return arguments;
}

static Value stripExtensions(Value value) {
  while (auto extension = value.getDefiningOp<arith::ExtFOp>())
    value = extension.getIn();
  return value;
}

/// Returns what each iteration adds to a result, or null.
static Value findTerm(LinalgOp op, unsigned result) {
  Value accumulator = op.getRegionOutputArgs()[result];
  auto sum = op.getBlock()
                 ->getTerminator()
                 ->getOperand(result)
                 .getDefiningOp<arith::AddFOp>();
  if (!sum || !sum->hasOneUse() || !accumulator.hasOneUse() ||
      !llvm::is_contained(sum->getOperands(), accumulator))
    return nullptr;
  return sum->getOperand(sum.getLhs() == accumulator);
}

static bool isIndexedBy(LinalgOp op, unsigned input, unsigned loop) {
  return op.getMatchingIndexingMap(&op->getOpOperand(input))
      .isFunctionOfDim(loop);
}

/// Takes `term` for a product of a left and a right factor, or else for one of
/// them times ones.
static std::optional<std::array<Value, 2>>
findFactors(LinalgOp op, const Product &model, Value term) {
  auto fits = [&](Value factor, unsigned side) {
    return llvm::none_of(findArguments(op, factor), [&](unsigned input) {
      return isIndexedBy(op, input, model.lines[1 - side]);
    });
  };
  SmallVector<std::array<Value, 2>, 2> candidates;
  if (auto product = term.getDefiningOp<arith::MulFOp>())
    candidates.push_back(
        {stripExtensions(product.getLhs()), stripExtensions(product.getRhs())});
  candidates.push_back({stripExtensions(term), nullptr});
  for (auto [first, second] : candidates)
    for (unsigned side : {0, 1})
      if (fits(first, side) && fits(second, 1 - side))
        return side ? std::array{second, first} : std::array{first, second};
  return std::nullopt;
}

/// Fills in the inputs and the model's factors. Fails unless each side has
/// lines, and all factors one type.
static bool findInputs(LinalgOp op, Products &products) {
  Product &model = products.model;
  SetVector<Type> types;
  SetVector<unsigned> seen;
  for (unsigned side : {0, 1}) {
    SmallVector<unsigned> &inputs = products.inputs[side];
    for (const std::array<Value, 2> &factors : products.factors) {
      if (!factors[side])
        continue;
      types.insert(factors[side].getType());
      model.factors[side].narrow = factors[side];
      for (unsigned input : findArguments(op, factors[side]))
        if (isIndexedBy(op, input, model.k) && seen.insert(input))
          inputs.push_back(input);
    }
    auto *matrix = llvm::find_if(inputs, [&](unsigned input) {
      return isIndexedBy(op, input, model.lines[side]);
    });
    if (matrix == inputs.end())
      return false;
    std::swap(*matrix, inputs.front());
    model.factors[side].input = inputs.front();
  }
  return types.size() == 1;
}

llvm::Expected<Products> autosched::matchProducts(LinalgOp op,
                                                  NumericsAttr numerics) {
  if (op->getNumResults() < 2) {
    llvm::Expected<Product> product = matchProduct(op, numerics);
    if (!product)
      return product.takeError();
    auto [left, right] = product->factors;
    return Products{*product,
                    {{left.narrow, right.narrow}},
                    {{{left.input}, {right.input}}}};
  }
  llvm::Expected<Product> model = matchProductLoops(op);
  if (!model)
    return model.takeError();
  if (!llvm::all_equal(op->getResultTypes()) || op.hasIndexSemantics() ||
      !llvm::all_of(op.getBlock()->without_terminator(), [](Operation &nested) {
        return isPure(&nested) && nested.getNumRegions() == 0;
      }))
    return refuse("its body is not a sum of products");

  Products products{*model};
  for (unsigned result : llvm::seq(op->getNumResults())) {
    Value term = findTerm(op, result);
    std::optional<std::array<Value, 2>> factors =
        term ? findFactors(op, *model, term) : std::nullopt;
    if (!factors)
      return refuse("its body is not a sum of products");
    products.factors.push_back(*factors);
  }
  if (!findInputs(op, products))
    return refuse("its factors are not m x k and k x n matrices of one type");
  if (llvm::Error error = checkSumsAtOnce(*model, numerics))
    return std::move(error);
  return products;
}
