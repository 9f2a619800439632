//===- DescribeBody.cpp - Counts and names the operations of a body -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Describe.h"
#include "Elementwise.h"
#include "Shapes.h"
#include "autosched/Graph/Subtasks.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace autosched;

static constexpr size_t kMaxWords = 5;

/// Returns whether `op` is arithmetic on data, rather than a constant, a cast,
/// a selection or a step towards an address.
static bool isArithmetic(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  return llvm::is_contained({"arith", "math", "complex"}, dialect) &&
         op->getNumOperands() > 0 &&
         !isa<CastOpInterface, arith::SelectOp>(op) &&
         !op->getOperand(0).getType().isIndex() &&
         !op->getOperand(0).getType().isInteger(1);
}

static int64_t countOpFlops(linalg::LinalgOp op) {
  int64_t perIteration = 0;
  op.getBlock()->walk([&](Operation *nested) {
    perIteration += isa<math::FmaOp>(nested) ? 2 : isArithmetic(nested);
  });
  if (isSumOfProducts(op))
    perIteration = 2;
  return (perIteration * countElements(getLoopSizes(op))).getTuned();
}

int64_t autosched::countFlops(func::FuncOp task) {
  linalg::LinalgOp root = getRoot(task);
  auto ops = llvm::to_vector(task.getOps<linalg::LinalgOp>());
  // Rates of these are quoted for the bare ops.
  if (isSumOfProducts(root) || !findWindows(root).empty()) {
    ops = llvm::filter_to_vector(findInnerReductions(root), isSumOfProducts);
    ops.push_back(root);
  }
  int64_t flops = 0;
  for (linalg::LinalgOp op : ops)
    flops = llvm::checkedAdd(flops, countOpFlops(op)).value_or(INT64_MAX);
  return flops;
}

static bool isZero(Value value) {
  return matchPattern(value, m_AnyZeroFloat()) || matchPattern(value, m_Zero());
}

/// Matches `x > 0`, if it only chooses between `x` and 0.
static bool isReluTest(Operation *op) {
  auto compare = dyn_cast<arith::CmpFOp>(op);
  if (!compare || !compare->hasOneUse() || !isZero(compare.getRhs()) ||
      (compare.getPredicate() != arith::CmpFPredicate::UGT &&
       compare.getPredicate() != arith::CmpFPredicate::OGT))
    return false;
  auto select = dyn_cast<arith::SelectOp>(*compare->user_begin());
  return select && select.getTrueValue() == compare.getLhs() &&
         isZero(select.getFalseValue());
}

/// Returns the name of `op` without the letters that give its type.
static std::string getMnemonic(Operation *op) {
  StringRef name = op->getName().stripDialect();
  for (StringRef stem : {"abs", "add", "and", "cmp", "div", "max", "min", "mul",
                         "neg", "or", "pow", "rem", "shl", "shr", "sub", "xor"})
    if (name.starts_with(stem))
      return stem.str();
  std::string word = name.lower();
  llvm::erase_if(word, [](char letter) { return !llvm::isAlnum(letter); });
  return word;
}

static std::string describeOp(Operation *nested, linalg::LinalgOp op,
                              bool isEpilogue) {
  std::string word = getMnemonic(nested);
  if (isReluTest(nested) ||
      (word == "max" && llvm::any_of(nested->getOperands(), isZero)))
    return "relu";

  bool readsBroadcast = false, readsWhole = false;
  for (Value operand : nested->getOperands()) {
    if (auto extension = operand.getDefiningOp<arith::ExtFOp>())
      operand = extension.getIn();
    auto argument = dyn_cast<BlockArgument>(operand);
    if (!argument || argument.getOwner() != op.getBlock())
      continue;
    OpOperand *input = op.getMatchingOpOperand(argument);
    if (mustBeRoot(input->get().getDefiningOp()))
      continue;
    bool isRepeated =
        op.getRank(input) < op.getNumLoops() ||
        isSmaller(countElements(input->get()), countElements(getLoopSizes(op)));
    (isRepeated ? readsBroadcast : readsWhole) = true;
  }
  if (word == "add" && readsBroadcast)
    return "bias";
  if (word == "add" && readsWhole && isEpilogue)
    return "residual";
  return word == "mul" && readsBroadcast ? "scale" : word;
}

SmallVector<std::string> autosched::describeBody(linalg::LinalgOp op,
                                                 bool isEpilogue) {
  SmallVector<std::string> words;
  bool casts = false;
  for (Operation &nested : *op.getBlock()) {
    casts |= isa<CastOpInterface>(nested);
    if (!isArithmetic(&nested) || words.size() == kMaxWords)
      continue;
    std::string word = describeOp(&nested, op, isEpilogue);
    if (!llvm::is_contained(words, word))
      words.push_back(word);
  }
  if (words.empty() && casts)
    words.push_back("cast");
  return words;
}
