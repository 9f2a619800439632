//===- Task.cpp - The form of a task --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Task.h"
#include "Classify.h"
#include "Elementwise.h"
#include "Grouping.h"
#include "Unpacking.h"
#include "autosched/Graph/Subtasks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

SmallVector<func::FuncOp> autosched::getTasks(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function->hasAttr(kTaskAttrName); });
}

linalg::LinalgOp autosched::getRoot(func::FuncOp task) {
  for (auto op : task.getOps<linalg::LinalgOp>())
    if (op->hasAttr(kRootAttrName))
      return op;
  return nullptr;
}

linalg::GenericOp autosched::getEpilogue(func::FuncOp task) {
  if (linalg::LinalgOp root = getRoot(task))
    for (Operation *user : root->getUsers())
      if (auto generic = dyn_cast<linalg::GenericOp>(user))
        return generic;
  return nullptr;
}

/// Whether the operands of `view`, but for its source, are all sizes.
static bool takesOnlySizes(Operation *view) {
  return llvm::all_of(view->getOperands().drop_front(), isDynamicSize);
}

bool autosched::isLazyProducer(Operation *op) {
  if (!worksOnPlainTensors(op))
    return false;
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([](arith::ConstantOp constant) {
        return !isa<TensorType>(constant.getType()) || getSplatValue(constant);
      })
      .Case([](linalg::FillOp) { return true; })
      .Case<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(isReshape)
      .Case([](tensor::EmptyOp empty) {
        return llvm::all_of(empty.getDynamicSizes(), isDynamicSize);
      })
      .Case<tensor::ExtractSliceOp>(takesOnlySizes)
      .Case([](tensor::PadOp pad) {
        Value padding = pad.getConstantPaddingValue();
        return takesOnlySizes(pad) && padding &&
               padding.getDefiningOp<arith::ConstantOp>() &&
               llvm::none_of(llvm::concat<const int64_t>(pad.getStaticLow(),
                                                         pad.getStaticHigh()),
                             [](int64_t amount) {
                               return ShapedType::isStatic(amount) &&
                                      amount < 0;
                             });
      })
      .Case([](linalg::GenericOp map) {
        return (map.getNumResults() == 1 && asMap(map)) || isUnpacking(map);
      })
      .Default([](Operation *other) {
        return other->getNumResults() == 1 &&
               isDynamicSize(other->getResult(0));
      });
}

/// Returns the 16-bit type that the epilogue rounds to on the way to a wider
/// result. A sum that differs in its last bit may then round the other way.
static StringRef findHiddenRounding(func::FuncOp task) {
  linalg::GenericOp epilogue = getEpilogue(task);
  auto isNarrow = [](Type type) {
    return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
  };
  if (!epilogue || llvm::all_of(epilogue.getResultTypes(), isNarrow))
    return {};
  for (auto rounding : epilogue.getBody()->getOps<arith::TruncFOp>())
    if (isNarrow(rounding.getType()))
      return rounding.getType().isF16() ? "f16" : "bf16";
  return {};
}

std::string autosched::getSchedulePrecision(func::FuncOp task) {
  if (StringRef hidden = findHiddenRounding(task); !hidden.empty())
    return hidden.str();
  linalg::LinalgOp root = getRoot(task);
  if (!root || !isSumOfProducts(root))
    return {};
  Type factor = getElementTypeOrSelf(root->getOperand(0));
  if (Type narrow = findInnerRounding(root))
    return narrow.isF16() ? "f16" : "bf16";
  return factor.isF32() && getNumerics(task).getTf32() ? "tf32" : "";
}

static LogicalResult verifyTypes(Operation *op, ValueRange values) {
  for (Value value : values)
    if (!isDynamicSize(value) &&
        (!isPlainTensor(value) || countElements(value) == 0))
      return emitError(op->getLoc())
             << "a task works on tensors that have elements, and a static "
                "shape unless it has sizes, but found "
             << value.getType();
  return success();
}

/// Checks what the regions of `op` use from outside: scalar constants, sizes,
/// and arguments of the task as the source of a `tensor.extract`.
static LogicalResult verifyCaptures(Operation *op) {
  WalkResult result = op->walk([&](Operation *nested) -> WalkResult {
    if (nested == op)
      return success();
    for (Value value : nested->getOperands()) {
      if (value.getParentBlock() == op->getBlock() &&
          isa<TensorType>(value.getType()) &&
          !(isa<BlockArgument>(value) && isa<tensor::ExtractOp>(nested)))
        return emitError(nested->getLoc(), "a body may use a tensor only to "
                                           "extract from a task argument");
    }
    return success();
  });
  return failure(result.wasInterrupted());
}

static LogicalResult verifyEpilogue(linalg::GenericOp epilogue,
                                    linalg::LinalgOp root) {
  if (!asMap(epilogue))
    return emitError(epilogue.getLoc(),
                     "an epilogue must be all-parallel, with identity output "
                     "maps and a speculatable body");
  for (OpOperand &use : root->getUses())
    if (use.getOwner() != epilogue ||
        !epilogue.getMatchingIndexingMap(&use).isIdentity())
      return emitError(use.getOwner()->getLoc(),
                       "only the epilogue may read the root's result, and only "
                       "through the identity map");
  return success();
}

/// `last` is the epilogue, or else the root.
static LogicalResult verifyScatter(ScatterOp scatter, Operation *last) {
  Value dest = scatter.getDest();
  auto previous = dest.getDefiningOp<ScatterOp>();
  if (scatter.getValues().getDefiningOp() != last ||
      !ScatterOp::getStore(scatter.getValues()) ||
      !(isa<BlockArgument>(dest) || dest.getDefiningOp<tensor::EmptyOp>() ||
        (previous && previous.getNext())))
    return emitError(scatter.getLoc(),
                     "a task may scatter only a result that nothing else uses, "
                     "into an argument, an empty tensor or another scatter");
  SetVector<Value> reached(llvm::from_range, scatter.getIndices());
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *op = reached[next].getDefiningOp()) {
      if (op == last || op->hasAttr(kRootAttrName) || !isLazyProducer(op))
        return emitError(scatter.getLoc(), "the indices of a scatter must come "
                                           "from arguments and lazy producers");
      reached.insert_range(op->getOperands());
    }
  return success();
}

/// Checks that the plain schedule can run each op, and that the results need
/// each one that does work.
static LogicalResult verifyOps(func::FuncOp task) {
  DenseSet<Operation *> needed = {task.front().getTerminator()};
  for (Operation &op : llvm::reverse(task.front())) {
    if (needed.contains(&op)) {
      for (Value operand : op.getOperands())
        needed.insert(operand.getDefiningOp());
    } else if (mustBeRoot(&op)) {
      return emitError(op.getLoc()) << "no result of the task depends on this '"
                                    << op.getName() << "'";
    }
    if (!isa<linalg::LinalgOp, ScatterOp, func::ReturnOp>(op) &&
        !isLazyProducer(&op))
      return emitError(op.getLoc())
             << "a task holds only linalg ops, lazy producers and scatters, "
                "but found '"
             << op.getName() << "'";
  }
  return success();
}

/// Checks that every extent in `task` is known in terms of its sizes.
static LogicalResult verifySizes(func::FuncOp task) {
  auto sizes = task->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName);
  size_t count = getSizeArguments(task).size();
  if (!sizes || size_t(sizes.size()) != count)
    return emitError(task.getLoc())
           << "a dynamic task needs in " << kSizesAttrName
           << " a number for each index argument";
  for (BlockArgument argument : task.getArguments()) {
    auto shape = task.getArgAttrOfType<AffineMapAttr>(argument.getArgNumber(),
                                                      kShapeAttrName);
    if (isDynamic(argument.getType()) &&
        (!shape || shape.getValue().getNumDims() != 0 ||
         shape.getValue().getNumSymbols() != count ||
         shape.getValue().getNumResults() !=
             cast<ShapedType>(argument.getType()).getRank()))
      return emitError(argument.getLoc())
             << "a dynamic argument of a task needs " << kShapeAttrName
             << ", a map from its sizes to its extents";
  }
  SizeAnalysis analysis(task);
  for (Operation &op : task.front()) {
    for (Value result : op.getResults())
      if (isDynamic(result.getType()))
        analysis.getExtents(result);
    if (!analysis.getSymbols().empty())
      return emitError(op.getLoc(),
                       "the shape does not follow from the task's sizes");
  }
  return success();
}

LogicalResult autosched::verifyTask(func::FuncOp task) {
  if (!task->hasAttrOfType<TaskAttr>(kTaskAttrName))
    return emitError(task.getLoc())
           << "a task needs the attribute " << kTaskAttrName;
  if (!task.isPrivate() || !task.getBody().hasOneBlock())
    return emitError(task.getLoc(), "a task must be private, with one block");
  if (((task->hasAttr(kSizesAttrName) || !getSizeArguments(task).empty()) &&
       failed(verifySizes(task))) ||
      failed(verifyTypes(task, task.getArguments())))
    return failure();

  linalg::LinalgOp root = getRoot(task);
  if (!root)
    return emitError(task.getLoc())
           << "a task needs a linalg op with the attribute " << kRootAttrName;
  linalg::GenericOp epilogue = getEpilogue(task);
  if (epilogue && failed(verifyEpilogue(epilogue, root)))
    return failure();

  Group group{root, epilogue, llvm::to_vector<2>(task.getOps<ScatterOp>())};
  for (ScatterOp scatter : group.scatters)
    if (failed(verifyScatter(scatter, group.getLast())))
      return failure();
  for (Operation &op : task.front().without_terminator()) {
    if (&op != root && op.hasAttr(kRootAttrName))
      return emitError(op.getLoc(), "a task must have only one root");
    if (!isa<arith::ConstantOp>(op) &&
        failed(verifyTypes(&op, op.getResults())))
      return failure();
    if (failed(verifyCaptures(&op)))
      return failure();
  }

  Operation *terminator = task.front().getTerminator();
  if (!llvm::equal(terminator->getOperands(), group.getResults()))
    return emitError(terminator->getLoc())
           << "a task must return the results of its "
           << (epilogue ? "epilogue" : "root");
  return verifyOps(task);
}
