//===- Grouping.cpp - Decides which ops share a task ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// Epilogues are claimed first, since they cost nothing. Then a walk from the
// results backwards sums up how each tensor is read, and makes its producer
// lazy where that beats a round trip through memory. A reduction joins a later
// op whose rows it shares: a map that reads it back, or a product whose loop
// can compute it a block at a time (ProductChain.h).
//
//===----------------------------------------------------------------------===//

#include "Grouping.h"
#include "Classify.h"
#include "Elementwise.h"
#include "ProductChain.h"
#include "Shapes.h"
#include "Unpacking.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Gather.h"
#include "autosched/Graph/Task.h"
#include "autosched/Support/Remarks.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace autosched;

/// The most reads that may each repeat a producer.
static constexpr int64_t kMaxReaders = 4;
/// The most ops that may be repeated where an element is read many times, as
/// in a contraction: enough for a cast, a scale and an activation.
static constexpr int64_t kMaxOpsUnderReuse = 4;
/// The most lazy generics in a row.
static constexpr int64_t kMaxLazyDepth = 3;
/// The same between a map and the reductions of its rows, which share a kernel.
static constexpr int64_t kMaxLazyDepthInRows = 9;
/// The most tensors that a tree of lazy generics may bring into a task.
static constexpr int64_t kMaxTaskInputs = 64;

namespace {
/// How the tasks read a tensor.
struct Demand {
  /// The places that read it, and the elements that they read in all.
  int64_t readers = 0;
  double reads = 0;
  /// The lazy generics, and the ops in them, between it and a root or epilogue.
  int64_t depth = 0;
  int64_t ops = 0;
  /// The inputs that a task would have if each were read as this one is.
  int64_t inputs = 1;
  bool inEveryCall = false;
  /// Something needs it in memory.
  bool escapes = false;
  /// A sum of products reads it.
  bool isFactor = false;
  /// A large convolution reads it as its filter, in vectors of channels.
  bool isPackedFilter = false;

  /// The map that is the root of the only task that reads it, if there is one.
  Operation *map = nullptr;
  /// Cut into this many equal rows, or any divisor, each row of that map reads
  /// only the same row of the tensor.
  Size alignedRows = 0;
  /// Whether a reduction inside that task reads it.
  bool feedsRowReduction = false;

  void add(const Demand &other) {
    map = readers == 0 || map == other.map ? other.map : nullptr;
    alignedRows = gcd(alignedRows, other.alignedRows);
    feedsRowReduction |= other.feedsRowReduction;
    readers += other.readers;
    reads += other.reads;
    depth = std::max(depth, other.depth);
    ops = std::max(ops, other.ops);
    inputs = std::max(inputs, other.inputs);
    inEveryCall |= other.inEveryCall;
    escapes |= other.escapes;
    isFactor |= other.isFactor;
    isPackedFilter |= other.isPackedFilter;
  }

  friend raw_ostream &operator<<(raw_ostream &os, const Demand &demand) {
    return os << (demand.escapes ? "the host needs it; " : "") << "readers "
              << demand.readers << ", reads " << demand.reads << ", lazy depth "
              << demand.depth << ", lazy ops " << demand.ops;
  }
};
} // namespace

/// Returns the op that `op` can be the epilogue of, the latest if there are
/// several, or null.
static linalg::LinalgOp findRoot(linalg::GenericOp op, Invariance &invariance) {
  Operation *root = nullptr;
  for (Value input : op.getInputs()) {
    Operation *producer = input.getDefiningOp();
    if (!canHaveEpilogue(producer) || !invariance.runTogether(producer, op))
      continue;
    bool onlyInOrder = llvm::all_of(producer->getUses(), [&](OpOperand &use) {
      return use.getOwner() == op &&
             op.getMatchingIndexingMap(&use).isIdentity();
    });
    if (onlyInOrder && (!root || root->isBeforeInBlock(producer)))
      root = producer;
  }
  return cast_if_present<linalg::LinalgOp>(root);
}

static double countBytes(Value value) {
  auto tensor = dyn_cast<TensorType>(value.getType());
  if (!tensor)
    return 0;
  Type element = tensor.getElementType();
  unsigned bits = element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64;
  return double(countElements(value).getTuned()) *
         double(llvm::divideCeil(bits, 8));
}

/// Returns whether `op`, whose result is read as `demand` says, reduces each
/// row of the map that reads it, as in softmax and layer norm.
static bool reducesRowsOfMap(linalg::LinalgOp op, const Demand &demand,
                             Invariance &invariance) {
  if (!demand.map || demand.escapes || op->getNumResults() != 1 ||
      op.getNumReductionLoops() == 0 || !isMemoryEffectFree(op) ||
      op->getBlock() != demand.map->getBlock() ||
      !invariance.runTogether(op, demand.map))
    return false;
  Size rows = countElements(op->getResult(0));
  Size elements = countElements(getLoopSizes(op));
  return elements == countElements(demand.map->getResult(0)) &&
         demand.alignedRows.divide(rows) &&
         countAlignedRows(op, *op.getDpsInitOperand(0)) == rows &&
         makesRows(elements, rows);
}

/// Returns whether `value` is such a reduction's result, or is computed from
/// one with an element for each row, as a standard deviation is.
static bool isRowStatistic(Value value, const Demand &demand,
                           Invariance &invariance, int64_t depth = 0) {
  auto op = stripReshapes(value).getDefiningOp<linalg::LinalgOp>();
  if (!op || !demand.map || depth > kMaxLazyDepth)
    return false;
  if (!asElementwise(op))
    return reducesRowsOfMap(op, demand, invariance);
  Size rows = countElements(value);
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    return countElements(input->get()) == rows &&
           countAlignedRows(op, *input) == rows &&
           isRowStatistic(input->get(), demand, invariance, depth + 1);
  });
}

/// Whether `op` is a concatenation inside another that is so small that looking
/// at more pieces there takes less time than a launch.
static bool isPartOfSmallConcatenation(linalg::GenericOp op,
                                       const Demand &demand) {
  constexpr double kMaxReads = 1 << 20;
  return demand.readers == 1 && demand.map &&
         demand.reads * double(op.getNumDpsInputs()) <= kMaxReads &&
         isa<tensor::PadOp>(*op->user_begin()) &&
         llvm::all_of(op.getInputs(),
                      [](Value piece) {
                        return piece.getDefiningOp<tensor::PadOp>();
                      }) &&
         llvm::all_of(op.getRegionInputArgs(), [](Value piece) {
           return llvm::all_of(piece.getUsers(),
                               llvm::IsaPred<arith::SelectOp>);
         });
}

/// Whether neighbours in the result of `op` lie apart in an input of its size.
static bool transposesInnermost(linalg::GenericOp op) {
  AffineExpr written = getInnermostIndex(op, *op.getDpsInitOperand(0));
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    return isa<TensorType>(input->get().getType()) &&
           countElements(input->get()) == countElements(op.getResult(0)) &&
           getInnermostIndex(op, *input) != written;
  });
}

/// Whether `op` is there only to have a pad in memory.
static bool isCopyOfPad(linalg::GenericOp op) {
  return isForwarding(op) && op.getIndexingMapsArray().front().isIdentity() &&
         op.getInputs().front().getDefiningOp<tensor::PadOp>();
}

static bool shouldBeLazy(linalg::GenericOp op, const Demand &demand,
                         Invariance &invariance) {
  // The reductions of a row and its map read the same elements in one thread,
  // so what they share is computed once.
  bool isShared = demand.map && demand.feedsRowReduction;
  if (demand.escapes ||
      demand.depth >= (isShared ? kMaxLazyDepthInRows : kMaxLazyDepth))
    return false;
  if (isBroadcast(op))
    return true;
  if (demand.readers > kMaxReaders || isCopyOfPad(op) ||
      (demand.isPackedFilter && transposesInnermost(op)) ||
      (demand.inEveryCall && invariance.isInvariant(op.getOperation())))
    return false;
  if (isForwarding(op))
    return true;

  int64_t ops = demand.ops + getBodySize(op);
  if (ops > kMaxFusedOps ||
      demand.inputs * op.getNumDpsInputs() > kMaxTaskInputs)
    return false;
  double repeats =
      demand.reads / double(countElements(op.getResult(0)).getTuned());
  if (repeats <= (isShared ? double(demand.readers) : 1) ||
      isPartOfSmallConcatenation(op, demand))
    return true;
  // Compare the traffic of repeating the op with that of storing its result.
  double in = 0, out = countBytes(op.getResult(0));
  for (Value input : op.getInputs())
    in += countBytes(input);
  if (repeats * in > in + out + repeats * out)
    return false;
  return repeats <= double(demand.readers) ||
         (hasCheapBody(op) && ops <= kMaxOpsUnderReuse);
}

/// Returns whether `op` chooses the matrices of one product, which then reads
/// only those and needs no copy of them.
static bool isReadThrough(Operation *op, const Demand &demand,
                          Invariance &invariance) {
  return demand.isFactor && demand.readers == 1 && !demand.escapes &&
         !invariance.isInvariant(op) && matchGather(op);
}

/// Returns how the root or epilogue `op` reads `operand`.
static Demand getOwnDemand(linalg::LinalgOp op, OpOperand &operand,
                           Invariance &invariance) {
  Demand demand;
  demand.readers = 1;
  demand.inputs = op.getNumDpsInputs();
  demand.reads =
      double(countElements(op.isDpsInit(&operand) ? getSizes(operand.get())
                                                  : getLoopSizes(op))
                 .getTuned());
  demand.isFactor = op.isDpsInput(&operand) && isSumOfProducts(op);
  demand.isPackedFilter = findLargeConvolutionFilter(op) == &operand &&
                          !hasTapsInnermost(op, operand);
  demand.inEveryCall = !invariance.isInvariant(op.getOperation());
  return demand;
}

/// Returns how a scatter reads `operand`. Values that an op computes are stored
/// by that op's task.
static Demand getScatterDemand(ScatterOp op, OpOperand &operand,
                               Invariance &invariance) {
  Value tensor = operand.get();
  if (&operand == &op.getDestMutable() ||
      (&operand == &op.getValuesMutable() &&
       tensor.getDefiningOp<linalg::LinalgOp>() && !getSplatValue(tensor)))
    return {.escapes = true};
  return {.readers = 1,
          .reads = double(countElements(tensor).getTuned()),
          .inEveryCall = !invariance.isInvariant(op.getOperation())};
}

namespace {
/// Where the demand on an op's operands comes from.
enum class Reading : uint8_t {
  /// From the op itself, such as a root, an epilogue or the host's code.
  Own,
  /// Likewise, for a map that is a root and for the reductions of its rows.
  InMap,
  /// From the op's readers, since it is a view or a lazy generic.
  Through,
};

/// Gives each op its role. Its readers must have been visited before.
class RoleAssigner {
public:
  RoleAssigner(Invariance &invariance, SmallVector<Group> &groups,
               DenseSet<Operation *> &inlined)
      : invariance(invariance), groups(groups), inlined(inlined) {}

  void visit(Operation *op) {
    Demand demand;
    // Several results are never computed by their readers.
    if (op->getNumResults() == 1)
      demand = demands.lookup(op->getResult(0));
    else
      demand.escapes = true;
    Reading reading = isView(op) ? Reading::Through : Reading::Own;
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      reading = assign(structured, demand);
    for (OpOperand &operand : op->getOpOperands())
      if (isa<TensorType>(operand.get().getType()))
        demands[operand.get()].add(getDemand(operand, reading, demand));
  }

private:
  /// These turn the `demand` on the result into what the op passes on.
  Reading assign(linalg::LinalgOp op, Demand &demand);
  Reading assignElementwise(linalg::GenericOp op, Demand &demand);
  /// Gives the task of `op` the reductions that can run in its loop.
  void shareLoop(linalg::LinalgOp op);
  Demand getDemand(OpOperand &operand, Reading reading, const Demand &passed);

  Invariance &invariance;
  SmallVector<Group> &groups;
  DenseSet<Operation *> &inlined;
  DenseMap<Value, Demand> demands;
  /// The roots that are in a group with their epilogue.
  DenseSet<Operation *> claimed;
};
} // namespace

void RoleAssigner::shareLoop(linalg::LinalgOp op) {
  std::optional<ProductChain> chain = matchProductChain(op);
  if (!chain || !getNumerics(op).getReorder() ||
      !llvm::all_of(chain->parts, [&](Operation *part) {
        return invariance.runTogether(part, op);
      }))
    return;
  explain("grouping", chain->first.op, "joins the product that reads its rows");
  inlined.insert_range(chain->parts);
}

Reading RoleAssigner::assign(linalg::LinalgOp op, Demand &demand) {
  // An op that runs in a product's loop reads its operands as a root does.
  if (inlined.contains(op))
    return Reading::Own;
  shareLoop(op);
  if (claimed.contains(op))
    return Reading::Own;
  if (linalg::GenericOp map = asMap(op))
    return assignElementwise(map, demand);
  if (isReadThrough(op, demand, invariance)) {
    explain("grouping", op, "is read through by its product");
    inlined.insert(op);
    return Reading::Own;
  }
  if (reducesRowsOfMap(op, demand, invariance)) {
    explain("grouping", op, "joins the map that reads its rows");
    inlined.insert(op);
    demand.feedsRowReduction = true;
    return Reading::InMap;
  }
  // A fill is lazy, and gets a task only if the host needs it in memory.
  if (mustBeRoot(op) || demand.escapes)
    groups.push_back({op, nullptr});
  return Reading::Own;
}

Reading RoleAssigner::assignElementwise(linalg::GenericOp op, Demand &demand) {
  if (!isRowStatistic(op.getResult(0), demand, invariance)) {
    if (linalg::LinalgOp root = findRoot(op, invariance);
        root && !(isReadThrough(root, demand, invariance) &&
                  shouldBeLazy(op, demand, invariance))) {
      explain("grouping", op, "is the epilogue of ", root->getName());
      claimed.insert(root);
      groups.push_back({root, op});
      return Reading::Own;
    }
    if (!shouldBeLazy(op, demand, invariance)) {
      explain("grouping", op, "is stored: ", demand);
      groups.push_back({op, nullptr});
      demand = {.map = op};
      return Reading::InMap;
    }
  }
  explain("grouping", op, "is lazy: ", demand);
  inlined.insert(op);
  ++demand.depth;
  demand.inputs *= op.getNumDpsInputs();
  demand.ops += getBodySize(op);
  return Reading::Through;
}

Demand RoleAssigner::getDemand(OpOperand &operand, Reading reading,
                               const Demand &passed) {
  Operation *op = operand.getOwner();
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  Demand demand = reading == Reading::Through ? passed
                  : structured ? getOwnDemand(structured, operand, invariance)
                               : Demand{.escapes = true};
  if (auto scatter = dyn_cast<ScatterOp>(op))
    demand = getScatterDemand(scatter, operand, invariance);
  if (reading == Reading::InMap) {
    demand.map = passed.map;
    demand.alignedRows = passed.alignedRows;
    demand.feedsRowReduction = passed.feedsRowReduction;
  }
  if (structured)
    demand.alignedRows =
        gcd(demand.alignedRows, countAlignedRows(structured, operand));
  else if (!isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    demand.alignedRows = 1;
  // A reader in another block may run many times for one run of the
  // producer. Fills and views cost nothing to repeat.
  if (operand.get().getParentBlock() != op->getBlock())
    demand.ops = kMaxFusedOps;
  return demand;
}

Grouping::Grouping(func::FuncOp function, Invariance &invariance) {
  RoleAssigner assigner(invariance, groups, inlined);
  function.walk<WalkOrder::PostOrder, ReverseDominanceIterator<>>(
      [&](Operation *op) { assigner.visit(op); });
  std::reverse(groups.begin(), groups.end());
  addScatters(function, invariance);
}

bool Grouping::isLazy(Value value) const {
  // A reshape of a tensor in memory is free on the host, and tasks are more
  // often equal without it.
  Operation *op = stripReshapes(value).getDefiningOp();
  return inlined.contains(op) || isUnpacking(op) ||
         (op && !isa<linalg::GenericOp>(op) && isLazyProducer(op));
}
