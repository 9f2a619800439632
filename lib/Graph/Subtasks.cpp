//===- Subtasks.cpp - The inner ops of a task, and cuts at them -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Subtasks.h"
#include "Classify.h"
#include "Elementwise.h"
#include "Shapes.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Softmax.h"
#include "autosched/Graph/Task.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;

static bool isReduction(Operation *op) {
  auto structured = dyn_cast<LinalgOp>(op);
  return structured && structured.getNumReductionLoops() > 0;
}

bool autosched::readsAllInOrder(LinalgOp map, Operation *op) {
  return llvm::all_of(op->getUses(), [&](OpOperand &use) {
    return use.getOwner() == map && map.isDpsInput(&use) &&
           map.getMatchingIndexingMap(&use).isIdentity();
  });
}

/// Returns the epilogue of `op` if that is a reduction and has one, or else
/// `op`.
static Operation *getLast(Operation *op) {
  linalg::GenericOp map =
      isReduction(op) && !op->use_empty() ? asMap(*op->user_begin()) : nullptr;
  return map && readsAllInOrder(map, op) ? map : op;
}

/// Returns the ops between the reductions that `last` is computed from and
/// `last`, with those reductions, in program order.
static SetVector<Operation *> findOpsAfterReductions(Operation *last) {
  SetVector<Value> reached(llvm::from_range, last->getOperands());
  DenseSet<Operation *> producers;
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *op = reached[next].getDefiningOp();
        op && op->getBlock() == last->getBlock() && producers.insert(op).second)
      reached.insert_range(op->getOperands());
  SetVector<Operation *> ops;
  auto isFound = [&](Value value) {
    return ops.contains(value.getDefiningOp());
  };
  for (Operation &op : *last->getBlock())
    if (producers.contains(&op) &&
        (isReduction(&op) || llvm::any_of(op.getOperands(), isFound)))
      ops.insert(&op);
  return ops;
}

SmallVector<LinalgOp> autosched::findInnerReductions(LinalgOp root) {
  SmallVector<LinalgOp> reductions;
  for (Operation *op : findOpsAfterReductions(getLast(root)))
    if (op != root && isReduction(op))
      reductions.push_back(cast<LinalgOp>(op));
  return reductions;
}

static Size getReducedLength(LinalgOp op) {
  Size length = 1;
  for (auto [size, iterator] :
       llvm::zip_equal(getLoopSizes(op), op.getIteratorTypesArray()))
    if (linalg::isReductionIterator(iterator))
      length = length * size;
  return length;
}

std::optional<Size> autosched::getSharedLength(LinalgOp root) {
  if (!isReduction(root) || findOpsAfterReductions(root).empty())
    return std::nullopt;
  return getReducedLength(root);
}

Type autosched::findInnerRounding(LinalgOp root) {
  if (!isReduction(root))
    return nullptr;
  return findNarrowType(findOpsAfterReductions(root).getArrayRef());
}

/// Whether `reduction` goes through as many elements as `map`, and folds some.
static bool reducesRowsOf(LinalgOp reduction, LinalgOp map) {
  Size elements = countElements(map->getResult(0));
  return countElements(getLoopSizes(reduction)) == elements &&
         countElements(reduction->getResult(0)) != elements;
}

SmallVector<Subtask> autosched::findSubtasks(LinalgOp root) {
  SetVector<Operation *> roots(llvm::from_range, findInnerReductions(root));
  if (isReduction(root))
    for (Value factor : root.getDpsInputs())
      if (LinalgOp map = asElementwise(stripReshapes(factor).getDefiningOp()))
        for (LinalgOp reduction : findInnerReductions(map))
          if (reducesRowsOf(reduction, map) && roots.remove(reduction))
            roots.insert(map);

  SmallVector<Subtask> subtasks;
  for (Operation *op : roots) {
    Operation *last = getLast(op);
    // An epilogue of several reductions is that of the last.
    if (last != op &&
        (last == root || last == getLast(root) || roots.contains(last) ||
         findInnerReductions(cast<LinalgOp>(last)).back() != op))
      last = op;
    subtasks.push_back({cast<LinalgOp>(op), last});
  }
  llvm::sort(subtasks, [](const Subtask &first, const Subtask &second) {
    return first.last->isBeforeInBlock(second.last);
  });
  return subtasks;
}

static void replaceByArgument(func::FuncOp task, Value tensor) {
  NamedAttrList attributes;
  if (isDynamic(tensor.getType()))
    attributes.set(kShapeAttrName,
                   AffineMapAttr::get(getSizeMap(task, getExtents(tensor))));
  unsigned position = task.getNumArguments();
  std::ignore = task.insertArgument(position, tensor.getType(),
                                    attributes.getDictionary(task.getContext()),
                                    task.getLoc());
  tensor.replaceAllUsesWith(task.getArgument(position));
}

/// Leaves of `task` only the subtask with this `number`, or after the last one
/// the rest.
static void isolate(func::FuncOp task, size_t number) {
  LinalgOp root = getRoot(task);
  SmallVector<Subtask> subtasks = findSubtasks(root);
  Block &body = task.front();
  if (number < subtasks.size()) {
    auto [own, last] = subtasks[number];
    own->setAttr(kRootAttrName, root->removeAttr(kRootAttrName));
    body.getTerminator()->setOperands(last->getResults());
    task.removeResAttrsAttr();
    task.setType(FunctionType::get(task.getContext(), body.getArgumentTypes(),
                                   last->getResultTypes()));
  }
  for (const Subtask &earlier : ArrayRef(subtasks).take_front(number))
    for (Value result : earlier.last->getResults())
      replaceByArgument(task, result);

  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (op.use_empty() && !isa<func::ReturnOp>(op))
      op.erase();
  llvm::BitVector unused;
  for (BlockArgument argument : body.getArguments()) {
    unused.push_back(argument.use_empty() && !argument.getType().isIndex());
    task.removeArgAttr(argument.getArgNumber(), kParameterAttrName);
  }
  std::ignore = task.eraseArguments(unused);
}

SmallVector<OwningOpRef<func::FuncOp>> autosched::cutTask(func::FuncOp task) {
  SmallVector<OwningOpRef<func::FuncOp>> tasks;
  for (size_t number : llvm::seq(findSubtasks(getRoot(task)).size() + 1)) {
    func::FuncOp copy = *tasks.emplace_back(task.clone());
    copy->setAttr(kNumericsAttrName, getNumerics(task));
    isolate(copy, number);
  }
  return tasks;
}

bool autosched::isSmallToStore(Value tensor, ValueRange operands) {
  constexpr double kAlwaysSmall = 1 << 22, kMaxGrowth = 3;
  double given = 0;
  for (Value operand : operands)
    given += double(countElements(operand).getTuned());
  return double(countElements(tensor).getTuned()) <=
         std::max(kAlwaysSmall, kMaxGrowth * given);
}

bool autosched::mayGainFromCut(LinalgOp root) {
  // A map's kernel saves launches and traffic while its rows fit in registers.
  // A variant of a dynamic task may be for longer ones.
  if (!isReduction(root))
    return llvm::any_of(findInnerReductions(root), [](LinalgOp reduction) {
      return getReducedLength(reduction).getTuned() > kMaxRowLength;
    });
  SetVector<Operation *> inner = findOpsAfterReductions(getLast(root));
  inner.insert(root);
  SmallVector<Value> operands(root->getResults());
  for (Operation *op : inner)
    if (isReduction(op))
      for (Value input : cast<LinalgOp>(op).getDpsInputs())
        if (!inner.contains(input.getDefiningOp()))
          operands.push_back(input);
  return llvm::all_of(findSubtasks(root), [&](const Subtask &subtask) {
    return isSmallToStore(subtask.last->getResult(0), operands);
  });
}
