//===- Outline.cpp - Copies a group of ops into a function ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Outline.h"
#include "Prepare/Rewrite.h"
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

  /// Returns the task's copy of `scatter`. `own` has those of the group's
  /// results so far.
  Value addScatter(ScatterOp scatter, IRMapping &own) {
    Value dest = scatter.getDest();
    // A tensor may be scattered into itself, and `own` then has its copy.
    if (own.contains(dest) && dest != scatter.getValues())
      dest = own.lookup(dest);
    else
      dest = dest.getDefiningOp<tensor::EmptyOp>() ? import(dest) : pass(dest);
    auto indices = llvm::map_to_vector(
        scatter.getIndices(), [&](Value tensor) { return import(tensor); });
    return ScatterOp::create(builder, scatter.getLoc(),
                             own.lookup(scatter.getValues()), dest,
                             scatter.getMap(), indices,
                             scatter.getIndexMapsArray(), scatter.getChecked());
  }

  /// Adds the root and the epilogue of `group`, and maps their results.
  void addWork(const Group &group, IRMapping &own);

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

void Outliner::addWork(const Group &group, IRMapping &own) {
  if (!group.root) {
    Value values = ScatterOp(group.scatters.front()).getValues();
    Location loc = values.getLoc();
    Value source = import(values);
    Value root =
        createMap(builder, loc, source, createEmptyLike(builder, loc, values),
                  [](ImplicitLocOpBuilder &, ValueRange elements) {
                    return elements[0];
                  });
    root.getDefiningOp()->setAttr(kRootAttrName, builder.getUnitAttr());
    return own.map(values, root);
  }
  Operation *root = copy(group.root);
  root->setAttr(kRootAttrName, builder.getUnitAttr());
  Operation *epilogue = nullptr;
  if (group.epilogue) {
    epilogue = copy(group.epilogue, group.root->getResults());
    for (auto [result, copied] :
         llvm::zip_equal(group.root->getResults(), root->getResults()))
      epilogue->replaceUsesOfWith(result, copied);
  }
  builder.insert(root);
  own.map(group.getLast()->getResults(),
          (epilogue ? builder.insert(epilogue) : root)->getResults());
}

OutlinedTask autosched::outline(const Group &group, const Grouping &grouping,
                                Invariance &invariance) {
  Operation *first = group.getOps().front();
  Location loc = first->getLoc();
  MLIRContext *context = loc.getContext();
  auto task =
      func::FuncOp::create(loc, "task", FunctionType::get(context, {}, {}));
  task.setPrivate();
  task->setAttr(kTaskAttrName,
                TaskAttr::get(context, /*weight=*/0, /*flops=*/0));
  Block &body = *task.addEntryBlock();
  Outliner outliner(body, grouping);
  OpBuilder &builder = outliner.builder;

  IRMapping own;
  outliner.addWork(group, own);
  for (ScatterOp scatter : group.scatters)
    own.map(scatter.getResult(), outliner.addScatter(scatter, own));
  auto results = llvm::map_to_vector(
      group.getResults(), [&](Value result) { return own.lookup(result); });
  func::ReturnOp::create(builder, loc, results);

  task.setType(builder.getFunctionType(body.getArgumentTypes(),
                                       ValueRange(results).getTypes()));
  auto arguments = llvm::to_vector(llvm::make_first_range(outliner.arguments));
  Shape sizes =
      declareSizes(task, arguments, first->getParentOfType<func::FuncOp>());
  for (auto [position, value] : llvm::enumerate(arguments))
    if (invariance.isInvariant(value))
      task.setArgAttr(position, kParameterAttrName, builder.getUnitAttr());
  return {task, {arguments.begin(), arguments.end()}, sizes};
}
