//===- CanonicalText.cpp - The identity of a task -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;
using namespace autosched;

namespace {
/// Prints a task from its results backwards, each op just before its first use,
/// so that the order of independent ops does not show. Constants are printed
/// where they are used.
class CanonicalPrinter {
public:
  explicit CanonicalPrinter(raw_ostream &os) : os(os) {}

  void printTask(func::FuncOp task) {
    os << "task";
    // The marks only guide the search, and stored dynamic tasks have none.
    bool showsParameters = !task->hasAttr(kSizesAttrName);
    for (BlockArgument argument : task.getArguments()) {
      define(argument);
      if (showsParameters &&
          task.getArgAttr(argument.getArgNumber(), kParameterAttrName))
        os << " parameter";
      if (Attribute shape =
              task.getArgAttr(argument.getArgNumber(), kShapeAttrName))
        os << " " << shape;
    }
    for (StringRef name : {kSizesAttrName, kRequiresAttrName})
      if (Attribute value = task->getAttr(name))
        os << " " << value;
    os << "\n";
    for (Block &block : task.getBody())
      printBlock(block);
  }

private:
  void define(Value value) {
    unsigned number = numbers.size();
    numbers[value] = number;
    os << " %" << number << ":" << value.getType();
  }

  void printBlock(Block &block) {
    for (Operation &op : block)
      if (&op == &block.back() || !isMemoryEffectFree(&op))
        printWithProducers(&op);
  }

  /// A body can be too long a chain for recursion.
  void printWithProducers(Operation *last) {
    SmallVector<std::pair<Operation *, bool>> stack = {{last, false}};
    while (!stack.empty()) {
      auto [op, isReady] = stack.pop_back_val();
      if (isReady) {
        printOp(op);
      } else if (!isa<arith::ConstantOp>(op) && printed.insert(op).second) {
        stack.emplace_back(op, true);
        SetVector<Value> inputs = getUsedValues(op);
        for (Value input : llvm::reverse(inputs))
          if (Operation *producer = input.getDefiningOp())
            stack.emplace_back(producer, false);
      }
    }
  }

  void printOp(Operation *op) {
    os << op->getName();
    for (Value operand : op->getOperands()) {
      if (auto constant = operand.getDefiningOp<arith::ConstantOp>())
        os << " (" << constant.getValue() << ")";
      else
        os << " %" << numbers.lookup(operand);
    }
    printAttributes(op);
    os << " ->";
    for (Value result : op->getResults())
      define(result);
    os << "\n";
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        os << "{";
        for (Value argument : block.getArguments())
          define(argument);
        os << "\n";
        printBlock(block);
        os << "}\n";
      }
    }
  }

  /// A linalg op has many spellings for the same maps, and its body shows what
  /// its other attributes mean.
  void printAttributes(Operation *op) {
    if (op->hasAttr(kRootAttrName))
      os << " root";
    if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
      for (AffineMap map : structured.getIndexingMapsArray())
        os << " " << map;
      for (utils::IteratorType type : structured.getIteratorTypesArray())
        os << " " << utils::stringifyIteratorType(type);
    } else if (Attribute properties = op->getPropertiesAsAttribute()) {
      os << " " << properties;
    }
  }

  raw_ostream &os;
  DenseMap<Value, unsigned> numbers;
  DenseSet<Operation *> printed;
};
} // namespace

std::string autosched::getCanonicalText(func::FuncOp task) {
  std::string text;
  llvm::raw_string_ostream os(text);
  CanonicalPrinter(os).printTask(task);
  return text;
}

std::string autosched::getStructuralHash(func::FuncOp task) {
  std::string text = getCanonicalText(task);
  return llvm::toHex(llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(text)),
                     /*LowerCase=*/true);
}
