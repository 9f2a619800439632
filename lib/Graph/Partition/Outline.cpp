//===- Outline.cpp - Copies a group of ops into a function ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Outline.h"
#include "TaskSizes.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace autosched;

namespace {
/// Copies values of the host into a task. Arguments come in the order of their
/// first use, so equal structures get equal signatures.
class Outliner {
public:
  Outliner(Block &body, const Grouping &grouping)
      : builder(OpBuilder::atBlockEnd(&body)), grouping(grouping) {}

  /// Returns a copy of `op` that uses the task's values and is in no block yet.
  /// Uses of `kept` stay as they are.
  Operation *copy(Operation *op, ValueRange kept = {}) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return llvm::is_contained(kept, operand) ? operand : import(operand);
    });
    IRMapping captures;
    visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
      Value value = use->get();
      captures.map(value, isa<TensorType>(value.getType()) ? pass(value)
                                                           : import(value));
    });
    Operation *clone = op->clone(captures);
    clone->setOperands(operands);
    clone->removeAttr(kRootAttrName);
    return clone;
  }

  OpBuilder builder;
  llvm::MapVector<Value, Value> arguments;

private:
  Value pass(Value value) {
    Value &argument = arguments[value];
    if (!argument)
      argument =
          builder.getBlock()->addArgument(value.getType(), value.getLoc());
    return argument;
  }

  Value import(Value value) {
    if (!grouping.isLazy(value))
      return pass(value);
    if (Value known = imported.lookup(value))
      return known;
    Operation *producer = value.getDefiningOp();
    Value result = builder.insert(copy(producer))->getResult(0);
    // Whether the host shares these says nothing about the task.
    if (!isa<tensor::EmptyOp, linalg::FillOp>(producer))
      imported[value] = result;
    return result;
  }

  const Grouping &grouping;
  DenseMap<Value, Value> imported;
};
} // namespace

OutlinedTask autosched::outline(const Group &group, const Grouping &grouping,
                                Invariance &invariance) {
  Location loc = group.root->getLoc();
  MLIRContext *context = loc.getContext();
  auto task =
      func::FuncOp::create(loc, "task", FunctionType::get(context, {}, {}));
  task.setPrivate();
  task->setAttr(kTaskAttrName,
                TaskAttr::get(context, /*weight=*/0, /*flops=*/0));
  Block &body = *task.addEntryBlock();
  Outliner outliner(body, grouping);
  OpBuilder &builder = outliner.builder;

  Operation *root = outliner.copy(group.root);
  root->setAttr(kRootAttrName, builder.getUnitAttr());
  Operation *epilogue = nullptr;
  if (group.epilogue) {
    epilogue = outliner.copy(group.epilogue, group.root->getResults());
    for (auto [result, own] :
         llvm::zip_equal(group.root->getResults(), root->getResults()))
      epilogue->replaceUsesOfWith(result, own);
  }
  builder.insert(root);
  ValueRange results =
      (epilogue ? builder.insert(epilogue) : root)->getResults();
  func::ReturnOp::create(builder, loc, results);

  task.setType(
      builder.getFunctionType(body.getArgumentTypes(), results.getTypes()));
  auto arguments = llvm::to_vector(llvm::make_first_range(outliner.arguments));
  Shape sizes = declareSizes(task, arguments,
                             group.root->getParentOfType<func::FuncOp>());
  for (auto [position, value] : llvm::enumerate(arguments))
    if (invariance.isInvariant(value))
      task.setArgAttr(position, kParameterAttrName, builder.getUnitAttr());
  return {task, {arguments.begin(), arguments.end()}, sizes};
}
