//===- DynamicTasks.cpp - Outline ops of dynamic shape as tasks -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Describe.h"
#include "Dynamic.h"
#include "Elementwise.h"
#include "Prepare/Steps.h"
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

class DynamicOutliner {
public:
  DynamicOutliner(func::FuncOp function, SymbolTable &symbols,
                  llvm::StringMap<func::FuncOp> &tasksByHash)
      : function(function), context(function.getContext()), analysis(function),
        symbols(symbols), tasksByHash(tasksByHash) {}

  LogicalResult run(ArrayRef<int64_t> named);

private:
  LogicalResult chooseSizes(ArrayRef<int64_t> named);
  LogicalResult collect(Operation *op, Members &members);
  OwningOpRef<func::FuncOp> createTask(const Members &members,
                                       SmallVectorImpl<unsigned> &usedSymbols);
  func::FuncOp addTask(OwningOpRef<func::FuncOp> task);

  func::FuncOp function;
  MLIRContext *context;
  SizeAnalysis analysis;
  SymbolTable &symbols;
  llvm::StringMap<func::FuncOp> &tasksByHash;
  /// For each symbol.
  SmallVector<int64_t> tunedSizes;
};

} // namespace

static int64_t evaluate(AffineExpr size, ArrayRef<int64_t> values) {
  return toShape(size.replaceSymbols(toExtents(values, size.getContext())))
      .front();
}

LogicalResult DynamicOutliner::chooseSizes(ArrayRef<int64_t> named) {
  size_t argumentSymbols = analysis.getSymbols().size();
  if (named.size() > 1 && named.size() != argumentSymbols)
    return emitError(function.getLoc())
           << "sizes= has " << named.size() << " values, but the arguments of @"
           << function.getName() << " have " << argumentSymbols
           << " dynamic extents";
  Constraints constraints;
  SmallVector<AffineExpr> volumes;
  function.walk([&](Operation *op) {
    if (!isDynamicRoot(op) && !isDynamicView(op))
      return;
    constraints.add(op, analysis);
    for (Value value : getUsedValues(op))
      if (isDynamic(value.getType()))
        volumes.push_back(multiply(analysis.getExtents(value), context));
  });
  Extents meanings = constraints.unify(analysis.getSymbols().size(), context);

  // Left to us, extents are large enough for real tiles, and quick to measure.
  constexpr int64_t usualSize = 256, usualElements = 1 << 23;
  for (int64_t size = named.empty() ? usualSize : named.front();; size /= 2) {
    SmallVector<int64_t> free(meanings.size(), size);
    if (named.size() > 1)
      llvm::copy(named, free.begin());
    tunedSizes = llvm::map_to_vector(
        meanings, [&](AffineExpr meaning) { return evaluate(meaning, free); });
    if (named.size() > 1 &&
        !llvm::equal(named, ArrayRef(tunedSizes).take_front(named.size())))
      break;
    if (!named.empty() || size == 1 ||
        llvm::all_of(volumes, [&](AffineExpr volume) {
          return uint64_t(evaluate(volume, tunedSizes)) <= usualElements;
        }))
      break;
  }
  ArrayRef<int64_t> chosen = ArrayRef(tunedSizes).take_front(argumentSymbols);
  if ((named.size() > 1 && named != chosen) ||
      llvm::any_of(volumes, [&](AffineExpr volume) {
        int64_t elements = evaluate(volume, tunedSizes);
        return elements < 1 || elements > kMaxDynamicElements;
      }))
    return emitError(function.getLoc()) << "@" << function.getName()
                                        << " cannot be tuned for these sizes: "
                                           "its ops' extents must agree, and "
                                           "each tensor have from 1 to 2^30 "
                                           "elements; name others with sizes=";
  function->setAttr(kSizesAttrName, DenseI64ArrayAttr::get(context, chosen));
  return success();
}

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
    if (value.getType().isIndex() && analysis.getSize(value))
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

OwningOpRef<func::FuncOp>
DynamicOutliner::createTask(const Members &members,
                            SmallVectorImpl<unsigned> &usedSymbols) {
  Constraints constraints;
  for (Operation *op : members.ops)
    constraints.add(op, analysis);
  Extents mentioned = llvm::map_to_vector<4>(
      members.sizes, [&](Value size) { return analysis.getSize(size); });
  for (Value input : members.inputs)
    if (isDynamic(input.getType()))
      mentioned.append(analysis.getExtents(input));
  Extents renumbered(analysis.getSymbols().size(),
                     getAffineConstantExpr(0, context));
  for (AffineExpr size : mentioned)
    size.walk([&](AffineExpr expr) {
      auto symbol = dyn_cast<AffineSymbolExpr>(expr);
      if (symbol && !llvm::is_contained(usedSymbols, symbol.getPosition())) {
        renumbered[symbol.getPosition()] =
            getAffineSymbolExpr(usedSymbols.size(), context);
        usedSymbols.push_back(symbol.getPosition());
      }
    });
  // Extents that must be equal get one name, so that kernels compare fewer.
  Extents meanings = constraints.unify(renumbered.size(), context);
  auto localize = [&](AffineExpr size) {
    return size.replaceSymbols(meanings).replaceSymbols(renumbered);
  };
  auto getShape = [&](Value tensor) {
    return AffineMapAttr::get(AffineMap::get(
        0, usedSymbols.size(),
        llvm::map_to_vector(analysis.getExtents(tensor), localize), context));
  };

  Location loc = members.root->getLoc();
  Operation *last = members.ops.back();
  SmallVector<Type> types =
      llvm::map_to_vector(members.inputs, [](Value input) {
        Type type = input.getType();
        return isa<TensorType>(type) ? type : RankedTensorType::get({}, type);
      });
  types.append(usedSymbols.size(), IndexType::get(context));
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
      task.setArgAttr(argument.getArgNumber(), kShapeAttrName, getShape(input));
  }
  for (Value size : members.sizes)
    mapping.map(size,
                createSize(builder, loc, localize(analysis.getSize(size))));
  for (Operation *op : members.ops)
    builder.clone(*op, mapping)->removeAttr(kRootAttrName);
  mapping.lookup(members.root)->setAttr(kRootAttrName, builder.getUnitAttr());
  func::ReturnOp::create(builder, loc, mapping.lookup(last)->getResults());
  for (OpResult result : last->getResults())
    if (isDynamic(result.getType()))
      task.setResultAttr(result.getResultNumber(), kShapeAttrName,
                         getShape(result));

  for (auto [first, second] : constraints.equalities)
    constraints.nonNegatives.insert_range(
        std::array{first - second, second - first});
  Extents required;
  for (AffineExpr margin : constraints.nonNegatives) {
    margin = simplifyAffineExpr(margin.replaceSymbols(renumbered), 0,
                                usedSymbols.size());
    if (toShape(margin).front() < 0)
      required.push_back(margin);
  }
  task->setAttr(kRequiresAttrName,
                AffineMapAttr::get(getSizeMap(task, required)));
  task->setAttr(
      kSizesAttrName,
      builder.getDenseI64ArrayAttr(llvm::map_to_vector(
          usedSymbols, [&](unsigned symbol) { return tunedSizes[symbol]; })));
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
  task->setName(symbols.lookup(name) ? name + "_" + hash.substr(0, 6) : name);
  (*task)->setAttr(kTaskAttrName, TaskAttr::get(context, /*weight=*/0,
                                                countFlops(*specialized)));
  symbols.insert(task.release());
  return entry->second;
}

LogicalResult DynamicOutliner::run(ArrayRef<int64_t> named) {
  SmallVector<Operation *> roots;
  function.walk([&](Operation *op) {
    if (isDynamicRoot(op))
      roots.push_back(op);
  });
  if (roots.empty())
    return success();
  if (failed(chooseSizes(named)))
    return failure();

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
    SmallVector<unsigned> usedSymbols;
    func::FuncOp task = addTask(createTask(members, usedSymbols));

    Location loc = root->getLoc();
    OpBuilder builder(members.ops.back());
    SmallVector<Value> operands(members.inputs.getArrayRef());
    for (auto [operand, type] : llvm::zip(operands, task.getArgumentTypes()))
      if (operand.getType() != type)
        operand = tensor::FromElementsOp::create(builder, loc, type, operand);
    for (unsigned symbol : usedSymbols)
      operands.push_back(createHostSize(
          builder, loc, builder.getAffineSymbolExpr(symbol), analysis));
    calls.emplace_back(members.ops.back(),
                       func::CallOp::create(builder, loc, task, operands));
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
