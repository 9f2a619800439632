//===- RaiseMemRefs.cpp - Rewrites linalg on memrefs as linalg on tensors -===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// A walk through each block keeps the contents of buffers as tensors, like a
// write-back cache. It loads a buffer where a linalg op first needs it, and
// stores it where any other op may access it. The cache has one line for each
// owner (Aliases.h), so that memrefs which may alias evict each other.
//
//===----------------------------------------------------------------------===//

#include "MemRefSignature.h"
#include "MemRefViews.h"
#include "Prepare/Rewrite.h"
#include "Prepare/Steps.h"
#include "autosched/Graph/Functions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace autosched;

static bool isSameView(Value a, Value b) {
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  return a == b ||
         (isTracedView(first) && isTracedView(second) &&
          OperationEquivalence::isEquivalentTo(
              first, second,
              [](Value x, Value y) { return success(isSameView(x, y)); },
              /*markEquivalent=*/nullptr,
              OperationEquivalence::IgnoreLocations));
}

/// Returns whether `op` reads each element of `input` only in the one iteration
/// that writes it to `init`.
static bool updatesInPlace(linalg::LinalgOp op, OpOperand &input,
                           OpOperand &init) {
  AffineMap map = op.getMatchingIndexingMap(&init);
  return op.isDpsInput(&input) && isSameView(input.get(), init.get()) &&
         map.isPermutation() && map == op.getMatchingIndexingMap(&input);
}

/// On tensors all reads come before all writes, which must not matter.
static LogicalResult checkOverlap(linalg::LinalgOp op) {
  for (OpOperand &init : op.getDpsInitsMutable()) {
    MemRefView written(init.get());
    WalkResult result = op->walk([&](Operation *user) {
      for (OpOperand &other : user->getOpOperands())
        if (&other != &init && isa<MemRefType>(other.get().getType()) &&
            written.overlaps(MemRefView(other.get())) &&
            (user != op || !updatesInPlace(op, other, init)))
          return WalkResult::interrupt();
      return WalkResult::advance();
    });
    if (result.wasInterrupted())
      return emitError(op->getLoc())
             << "'" << op->getName() << "' writes memory that it also accesses "
             << "at other positions, so its result depends on the order of its "
             << "iterations; write to a separate buffer";
  }
  return success();
}

namespace {
class Cache {
public:
  Cache(MLIRContext *context, Owners &owners, SymbolTableCollection &symbols)
      : builder(context), owners(owners), symbols(symbols) {}

  /// Sizes come from tensors too if no memref is to remain.
  LogicalResult visit(Operation *op, bool keepsMemRefs);

private:
  struct Line {
    Value root, contents;
    bool isDirty = false;
  };

  void store(Line &line) {
    if (line.isDirty)
      bufferization::MaterializeInDestinationOp::create(
          builder, line.contents.getLoc(), Type(), line.contents, line.root,
          /*restrict=*/false, /*writable=*/true);
    line = {};
  }

  Line &load(Value root) {
    Line &line = lines[owners.lookup(root)];
    if (line.root == root)
      return line;
    store(line);
    // The copy keeps its values when fusion moves a reader past a later store.
    RankedTensorType type = getContentType(root.getType());
    Value current = bufferization::ToTensorOp::create(
        builder, root.getLoc(), type, root, /*restrict=*/true);
    line = {root, bufferization::AllocTensorOp::create(
                      builder, root.getLoc(), type, ValueRange(), current)};
    return line;
  }

  Value read(Value memref) {
    MemRefView view(memref);
    ElementsAttr constant = getConstantContents(view.root, symbols);
    Value whole =
        constant ? arith::ConstantOp::create(builder, memref.getLoc(), constant)
                 : load(view.root).contents;
    return readView(builder, whole, view.steps);
  }

  void write(Value memref, Value tensor) {
    MemRefView view(memref);
    Line &line = load(view.root);
    line.contents = writeView(builder, line.contents, view.steps, tensor);
    line.isDirty = true;
  }

  void allocate(Operation *op);
  void raise(DestinationStyleOpInterface op);
  void synchronize(Operation *op);

  OpBuilder builder;
  Owners &owners;
  SymbolTableCollection &symbols;
  llvm::MapVector<Value, Line> lines;
};
} // namespace

void Cache::allocate(Operation *op) {
  Value memref = op->getResult(0);
  if (!owners.lookup(memref))
    return;
  RankedTensorType type = getContentType(memref.getType());
  lines[memref] = {memref,
                   tensor::EmptyOp::create(
                       builder, op->getLoc(), type,
                       op->getOperands().take_front(type.getNumDynamicDims()))};
}

void Cache::raise(DestinationStyleOpInterface op) {
  op->walk([&](memref::LoadOp element) {
    if (op->isAncestor(element.getMemRef().getParentBlock()->getParentOp()))
      return;
    Value table = read(element.getMemRef());
    IRRewriter(element).replaceOpWithNewOp<tensor::ExtractOp>(
        element, table, element.getIndices());
  });
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<MemRefType>(operand.getType()) ? read(operand) : operand;
  });
  Operation *raised = clone(
      builder, op.getOperation(),
      ValueRange(operands).take_back(op.getNumDpsInits()).getTypes(), operands);
  for (auto [init, result] :
       llvm::zip_equal(op.getDpsInits(), raised->getResults()))
    write(init, result);
}

/// Stores what the host's `op` may access. At the end of a block that is all
/// but the block's own temporaries.
void Cache::synchronize(Operation *op) {
  for (Value memref : getUsedMemRefs(op)) {
    Line &line = lines[owners.lookup(memref)];
    // A function's result must come from a store, even if it is undefined.
    line.isDirty |= line.root && isa<func::ReturnOp>(op) &&
                    line.contents.getDefiningOp<tensor::EmptyOp>();
    store(line);
  }
  if (!isMemoryEffectFree(op))
    store(lines[nullptr]);
  if (op->getNextNode())
    return;
  for (auto &[owner, line] : lines)
    if (!owner || isa<BlockArgument>(owner) ||
        owner.getParentBlock() != op->getBlock() ||
        !op->getParentRegion()->hasOneBlock())
      store(line);
}

LogicalResult Cache::visit(Operation *op, bool keepsMemRefs) {
  builder.setInsertionPoint(op);
  auto copy = dyn_cast<memref::CopyOp>(op);
  auto size = dyn_cast<memref::DimOp>(op);
  if (isLinalgOnMemRefs(op)) {
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      if (failed(checkOverlap(structured)))
        return failure();
    raise(cast<DestinationStyleOpInterface>(op));
    op->erase();
  } else if (copy &&
             llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>)) {
    Value target = copy.getTarget();
    write(target, builder.createOrFold<tensor::CastOp>(
                      op->getLoc(), getContentType(target.getType()),
                      read(copy.getSource())));
    op->erase();
  } else if (size && !keepsMemRefs) {
    size.replaceAllUsesWith(builder.createOrFold<tensor::DimOp>(
        op->getLoc(), read(size.getSource()), size.getIndex()));
    op->erase();
  } else if (isAllocation(op)) {
    allocate(op);
  } else if (isa<memref::DeallocOp>(op) && owners.lookup(op->getOperand(0))) {
    lines[owners.lookup(op->getOperand(0))] = {};
  } else if (!size && !isMemRefView(op)) {
    synchronize(op);
  }
  return success();
}

/// Erases the views, globals and allocations that nothing accesses.
static void eraseUnusedMemRefs(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isAllocation(op) &&
        llvm::all_of(op->getUsers(), llvm::IsaPred<memref::DeallocOp>))
      for (Operation *release : llvm::to_vector(op->getUsers()))
        release->erase();
    if ((isAllocation(op) || isMemRefView(op) ||
         isa<memref::GetGlobalOp>(op)) &&
        op->use_empty())
      op->erase();
  });
}

/// Whether a body does more with a memref than load from it. It is refused
/// later, and needs its memref until then.
static bool hasMemRefInBody(func::FuncOp function) {
  return !findOps(function, [](Operation *op) {
            return !isa<memref::LoadOp>(op) &&
                   op->getParentOfType<linalg::LinalgOp>() &&
                   llvm::any_of(op->getOperandTypes(),
                                llvm::IsaPred<BaseMemRefType>);
          }).empty();
}

static LogicalResult raise(func::FuncOp function, bool isOnlyCalledFromOutside,
                           SymbolTableCollection &symbols) {
  // Outer blocks come first, while the ops in them still show their memrefs.
  SmallVector<Block *> blocks;
  function.walk<WalkOrder::PreOrder>([&](Block *block) {
    if (llvm::any_of(llvm::make_pointer_range(*block), isLinalgOnMemRefs))
      blocks.push_back(block);
  });
  if (blocks.empty())
    return success();

  bool keepsMemRefs = !isOnlyCalledFromOutside ||
                      !needsNoMemory(function, symbols) ||
                      hasMemRefInBody(function);
  if (!keepsMemRefs)
    markExclusiveArguments(function);
  for (Block *block : blocks) {
    Owners owners(/*argumentsAreDisjoint=*/!keepsMemRefs);
    Cache cache(function.getContext(), owners, symbols);
    for (Operation &op : llvm::make_early_inc_range(*block))
      if (failed(cache.visit(&op, keepsMemRefs)))
        return failure();
  }
  if (!keepsMemRefs) {
    function.walk([](memref::DeallocOp release) { release.erase(); });
    convertSignature(function);
  }
  eraseUnusedMemRefs(function);
  return success();
}

LogicalResult autosched::raiseMemRefs(ModuleOp module) {
  SymbolTableCollection symbols;
  SetVector<StringAttr> used = getReferencedSymbols(module);
  bool isRaised = true;
  for (func::FuncOp function : getHostFunctions(module))
    isRaised &= succeeded(raise(
        function, function.isPublic() && !used.contains(function.getNameAttr()),
        symbols));

  SetVector<StringAttr> stillUsed = getReferencedSymbols(module);
  for (auto global :
       llvm::make_early_inc_range(module.getOps<memref::GlobalOp>()))
    if (global.isPrivate() && used.contains(global.getSymNameAttr()) &&
        !stillUsed.contains(global.getSymNameAttr()))
      global.erase();
  return success(isRaised);
}
