//===- DynamicTasks.cpp - Outline ops of dynamic shape as tasks -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Describe.h"
#include "Dynamic.h"
#include "Elementwise.h"
#include "HostSizes.h"
#include "Prepare/Rewrite.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;

namespace {

/// A root, its epilogue, and the ops that they read through, in program order.
struct Members {
  Operation *root = nullptr;
  llvm::SetVector<Operation *> ops;
  /// The tensors, scalars and sizes that they take from the host.
  llvm::SetVector<Value> inputs, sizes;
};

/// A task has its own symbols: those of the host that its members mention.
class TaskSymbols {
public:
  TaskSymbols(const Members &members, SizeAnalysis &analysis);

  /// Returns the position in the host of each of the task's symbols.
  ArrayRef<unsigned> getPositions() const { return positions; }

  /// These take the host's sizes and tensors, and answer in the task's symbols.
  AffineExpr localize(AffineExpr size) const {
    return size.replaceSymbols(meanings).replaceSymbols(renumbered);
  }
  AffineMapAttr getShape(Value tensor) const {
    return AffineMapAttr::get(AffineMap::get(
        0, positions.size(),
        llvm::map_to_vector(analysis.getExtents(tensor),
                            [&](AffineExpr size) { return localize(size); }),
        tensor.getContext()));
  }

  /// Returns the sizes that the caller must check not to be negative.
  Extents getRequirements() const;

private:
  SizeAnalysis &analysis;
  Constraints constraints;
  SmallVector<unsigned> positions;
  /// For each symbol of the host: the task's, and what the constraints make of
  /// it. Extents that must be equal so get one name, and kernels compare fewer.
  Extents renumbered, meanings;
};

class DynamicOutliner {
public:
  DynamicOutliner(func::FuncOp function, SymbolTable &symbols,
                  llvm::StringMap<func::FuncOp> &tasksByHash)
      : function(function), context(function.getContext()), analysis(function),
        symbols(symbols), tasksByHash(tasksByHash) {}

  LogicalResult run(ArrayRef<int64_t> named);

private:
  /// Adds `op` to `members`, after the ops that it reads through.
  LogicalResult collect(Operation *op, Members &members);
  OwningOpRef<func::FuncOp> createTask(const Members &members,
                                       const TaskSymbols &own);
  /// Returns an equal task of the module, or else names `task` and adds it.
  func::FuncOp addTask(OwningOpRef<func::FuncOp> task);
  func::CallOp createCall(const Members &members);

  func::FuncOp function;
  MLIRContext *context;
  SizeAnalysis analysis;
  SymbolTable &symbols;
  llvm::StringMap<func::FuncOp> &tasksByHash;
  /// For each symbol.
  SmallVector<int64_t> tunedSizes;
};

} // namespace

/// Returns the map that alone reads the one result of `root`, in order.
static Operation *findEpilogue(Operation *root) {
  if (root->getNumResults() != 1 || !root->hasOneUse() ||
      cast<linalg::LinalgOp>(root).isAllParallelLoops())
    return nullptr;
  OpOperand &use = *root->use_begin();
  auto map = dyn_cast<linalg::GenericOp>(use.getOwner());
  if (!map || map->getBlock() != root->getBlock() ||
      !map.isAllParallelLoops() || map.getNumResults() != 1 ||
      !map.getIndexingMapsArray().back().isIdentity() ||
      !map.getMatchingIndexingMap(&use).isIdentity() ||
      !llvm::all_of(*map.getBody(), isSpeculatableScalar))
    return nullptr;
  return map;
}

LogicalResult DynamicOutliner::collect(Operation *op, Members &members) {
  for (Value value : getUsedValues(op)) {
    Operation *producer = value.getDefiningOp();
    bool isTensor = isa<TensorType>(value.getType());
    bool isExtracted =
        isTensor && !llvm::is_contained(op->getOperands(), value);
    bool isLazy =
        producer && !isExtracted &&
        (isDynamicView(producer) ||
         (!isa<linalg::GenericOp>(producer) && isLazyProducer(producer)) ||
         (!isTensor && producer->getNumRegions() == 0 &&
          isSpeculatableScalar(*producer) && !isa<tensor::DimOp>(producer)));
    bool takesSizes = !isa<linalg::LinalgOp>(op) && value.getType().isIndex() &&
                      llvm::is_contained(op->getOperands(), value) &&
                      isa<TensorType>(op->getResultTypes()[0]);
    if (members.ops.contains(producer))
      continue;
    if (value.getType().isIndex() && analysis.getSize(value) &&
        (takesSizes || isExactSize(value, analysis)))
      members.sizes.insert(value);
    else if (takesSizes)
      return emitError(op->getLoc())
             << "'" << op->getName()
             << "' has a size or an offset that does not "
             << "follow from the shapes of tensors, which is not supported";
    else if (!isLazy)
      members.inputs.insert(value);
    else if (failed(collect(producer, members)))
      return failure();
  }
  members.ops.insert(op);
  return success();
}

TaskSymbols::TaskSymbols(const Members &members, SizeAnalysis &analysis)
    : analysis(analysis) {
  MLIRContext *context = members.root->getContext();
  for (Operation *op : members.ops)
    constraints.add(op, analysis);
  Extents mentioned = llvm::map_to_vector<4>(
      members.sizes, [&](Value size) { return analysis.getSize(size); });
  for (Value input : members.inputs)
    if (isDynamic(input.getType()))
      mentioned.append(analysis.getExtents(input));
  renumbered.assign(analysis.getSymbols().size(),
                    getAffineConstantExpr(0, context));
  for (AffineExpr size : mentioned)
    size.walk([&](AffineExpr expr) {
      auto symbol = dyn_cast<AffineSymbolExpr>(expr);
      if (symbol && !llvm::is_contained(positions, symbol.getPosition())) {
        renumbered[symbol.getPosition()] =
            getAffineSymbolExpr(positions.size(), context);
        positions.push_back(symbol.getPosition());
      }
    });
  meanings = constraints.unify(renumbered.size(), context);
}

Extents TaskSymbols::getRequirements() const {
  SetVector<AffineExpr> margins = constraints.nonNegatives;
  for (auto [first, second] : constraints.equalities)
    margins.insert_range(std::array{first - second, second - first});
  Extents required;
  for (AffineExpr margin : margins) {
    margin = simplifyAffineExpr(margin.replaceSymbols(renumbered), 0,
                                positions.size());
    // `kDynamic` is negative too, so this drops only what always holds.
    if (toShape(margin).front() < 0)
      required.push_back(margin);
  }
  return required;
}

OwningOpRef<func::FuncOp> DynamicOutliner::createTask(const Members &members,
                                                      const TaskSymbols &own) {
  Location loc = members.root->getLoc();
  Operation *last = members.ops.back();
  SmallVector<Type> types =
      llvm::map_to_vector(members.inputs, [](Value input) {
        Type type = input.getType();
        return isa<TensorType>(type) ? type : RankedTensorType::get({}, type);
      });
  types.append(own.getPositions().size(), IndexType::get(context));
  auto task = func::FuncOp::create(
      loc, "task", FunctionType::get(context, types, last->getResultTypes()));
  task.setPrivate();
  task->setAttr(kTaskAttrName, TaskAttr::get(context, 0, 0));
  auto builder = OpBuilder::atBlockEnd(task.addEntryBlock());
  IRMapping mapping;
  for (auto [input, argument] :
       llvm::zip(members.inputs, task.getArguments())) {
    mapping.map(input, argument);
    if (!isa<TensorType>(input.getType()))
      mapping.map(input, tensor::ExtractOp::create(builder, loc, argument,
                                                   ValueRange()));
    else if (isDynamic(input.getType()))
      task.setArgAttr(argument.getArgNumber(), kShapeAttrName,
                      own.getShape(input));
  }
  for (Value size : members.sizes)
    mapping.map(size,
                createSize(builder, loc, own.localize(analysis.getSize(size))));
  for (Operation *op : members.ops)
    builder.clone(*op, mapping)->removeAttr(kRootAttrName);
  mapping.lookup(members.root)->setAttr(kRootAttrName, builder.getUnitAttr());
  func::ReturnOp::create(builder, loc, mapping.lookup(last)->getResults());
  for (OpResult result : last->getResults())
    if (isDynamic(result.getType()))
      task.setResultAttr(result.getResultNumber(), kShapeAttrName,
                         own.getShape(result));

  task->setAttr(kRequiresAttrName,
                AffineMapAttr::get(getSizeMap(task, own.getRequirements())));
  task->setAttr(kSizesAttrName,
                builder.getDenseI64ArrayAttr(llvm::map_to_vector(
                    own.getPositions(),
                    [&](unsigned symbol) { return tunedSizes[symbol]; })));
  return task;
}

/// Returns a copy of `task` whose tensors have the shapes that it is tuned for.
/// It is not valid IR, and serves only to be described.
static OwningOpRef<func::FuncOp> specialize(func::FuncOp task) {
  OwningOpRef<func::FuncOp> copy = task.clone();
  SmallVector<Value> values(copy->getArguments());
  for (Operation &op : copy->front())
    llvm::append_range(values, op.getResults());
  llvm::erase_if(values,
                 [](Value value) { return !isDynamic(value.getType()); });
  auto shapes = llvm::map_to_vector(values, [&](Value value) {
    return getTunedShape(*copy, getExtents(value));
  });
  for (auto [value, shape] : llvm::zip(values, shapes))
    value.setType(cast<RankedTensorType>(value.getType()).clone(shape));
  return copy;
}

func::FuncOp DynamicOutliner::addTask(OwningOpRef<func::FuncOp> task) {
  std::string hash = getStructuralHash(*task);
  auto [entry, isNew] = tasksByHash.try_emplace(hash, *task);
  if (!isNew)
    return entry->second;
  OwningOpRef<func::FuncOp> specialized = specialize(*task);
  std::string name = "dynamic_" + describeTask(*specialized);
  task->setName(symbols.lookup(name)
                    ? name + "_" + hash.substr(0, kNameHashDigits)
                    : name);
  (*task)->setAttr(kTaskAttrName, TaskAttr::get(context, /*weight=*/0,
                                                countFlops(*specialized)));
  symbols.insert(task.release());
  return entry->second;
}

func::CallOp DynamicOutliner::createCall(const Members &members) {
  TaskSymbols own(members, analysis);
  func::FuncOp task = addTask(createTask(members, own));
  Location loc = members.root->getLoc();
  OpBuilder builder(members.ops.back());
  SmallVector<Value> operands(members.inputs.getArrayRef());
  for (auto [operand, type] : llvm::zip(operands, task.getArgumentTypes()))
    if (operand.getType() != type)
      operand = tensor::FromElementsOp::create(builder, loc, type, operand);
  for (unsigned symbol : own.getPositions())
    operands.push_back(createHostSize(
        builder, loc, builder.getAffineSymbolExpr(symbol), analysis));
  return func::CallOp::create(builder, loc, task, operands);
}

LogicalResult DynamicOutliner::run(ArrayRef<int64_t> named) {
  SmallVector<Operation *> roots = findOps(function, isDynamicRoot);
  if (roots.empty()) {
    // With nothing to tune, sizes are still the default for running and saving.
    size_t extents = analysis.getSymbols().size();
    if (extents == 0 || !function.isPublic())
      return success();
    if (named.size() != extents)
      named = named.take_front(named.size() == 1);
  }
  FailureOr<SmallVector<int64_t>> chosen =
      chooseTunedSizes(function, analysis, named);
  if (failed(chosen))
    return failure();
  tunedSizes = *chosen;

  // The analysis holds the old values, so they are replaced only at the end.
  SmallVector<std::pair<Operation *, func::CallOp>> calls;
  DenseSet<Operation *> epilogues;
  for (Operation *root : roots) {
    if (epilogues.contains(root))
      continue;
    Members members{root};
    Operation *epilogue = findEpilogue(root);
    if (failed(collect(root, members)) ||
        (epilogue && epilogues.insert(epilogue).second &&
         failed(collect(epilogue, members))))
      return failure();
    calls.emplace_back(members.ops.back(), createCall(members));
  }
  for (auto [op, call] : calls)
    op->replaceAllUsesWith(call);
  for (Operation *epilogue : epilogues)
    epilogue->erase();
  for (Operation *root : roots)
    if (!epilogues.contains(root))
      root->erase();
  eraseUnusedOps(function);
  return success();
}

LogicalResult autosched::outlineDynamicTasks(ArrayRef<func::FuncOp> functions,
                                             ArrayRef<int64_t> sizes) {
  if (functions.empty())
    return success();
  SymbolTable symbols(functions.front()->getParentOp());
  llvm::StringMap<func::FuncOp> tasksByHash;
  for (func::FuncOp function : functions)
    if (failed(DynamicOutliner(function, symbols, tasksByHash).run(sizes)))
      return failure();
  return success();
}
