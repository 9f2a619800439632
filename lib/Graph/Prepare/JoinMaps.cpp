//===- JoinMaps.cpp - Stored maps become results of other tasks -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An elementwise op is stored if several tasks read it, or the host does. It
// need not be a task for that: another task that has the same elements at hand
// can store it too. That is one whose result it reads, one that reads the same
// input, or one that reads it, as a norm does the sum before it.
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Grouping.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Support/Remarks.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

namespace {
class Joiner {
public:
  explicit Joiner(func::FuncOp function);

  void run();

private:
  /// Returns the lazy ops and the reshapes behind `op`'s operands.
  SetVector<Operation *> findMembers(Operation *op) const;
  /// Whether `op` is a task all by itself, but for lazy producers.
  bool isStoredMap(Operation *op) const;
  SetVector<Operation *> findLeads(GenericOp map) const;

  /// These return the op that ends the joined task, or null.
  GenericOp append(LinalgOp lead, GenericOp map);
  GenericOp storeToo(GenericOp last, GenericOp map);

  void replace(Operation *op, ValueRange results);

  Invariance invariance;
  IRRewriter rewriter;
  SmallVector<Group> groups;
  DenseSet<Operation *> lazy;
  /// The root of each task that has been visited, by its last op.
  DenseMap<Operation *, Operation *> roots;
};
} // namespace

static bool isReduction(Operation *op) {
  auto structured = dyn_cast<LinalgOp>(op);
  return structured && structured.getNumReductionLoops() > 0;
}

static bool isReadInOrder(OpOperand &use) {
  auto op = dyn_cast<LinalgOp>(use.getOwner());
  return op && op.isDpsInput(&use) &&
         readsInOrder(op.getMatchingIndexingMap(&use), getLoopSizes(op),
                      getSizes(use.get()));
}

/// Whether any op but `reader` needs `tensor`.
static bool isUsedBeyond(Value tensor, Operation *reader) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    return isReshape(user) ? isUsedBeyond(user->getResult(0), reader)
                           : user != reader;
  });
}

static bool fitTogether(LinalgOp first, GenericOp second) {
  GenericOp map = asMap(first);
  return first->getNumResults() + second.getNumResults() <= kMaxFusedResults &&
         (!map || (getBodySize(map) + getBodySize(second) <= kMaxFusedOps &&
                   map.getNumDpsInputs() + second.getNumDpsInputs() <=
                       kMaxFusedInputs));
}

Joiner::Joiner(func::FuncOp function)
    : invariance(function), rewriter(function.getContext(), &invariance) {
  Grouping grouping(function, invariance);
  llvm::append_range(groups, grouping.getGroups());
  function.walk([&](Operation *op) {
    if (op->getNumResults() == 1 && !isReshape(op) &&
        grouping.isLazy(op->getResult(0)))
      lazy.insert(op);
  });
}

SetVector<Operation *> Joiner::findMembers(Operation *op) const {
  SetVector<Operation *> members;
  for (size_t next = 0; op;
       op = next < members.size() ? members[next++] : nullptr)
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          lazy.contains(producer) || isReshape(producer))
        members.insert(producer);
  return members;
}

bool Joiner::isStoredMap(Operation *op) const {
  return op && roots.lookup(op) == op && asMap(op) &&
         llvm::none_of(findMembers(op), isReduction);
}

/// The tasks that `map` reads come first, since joining one also saves a load.
SetVector<Operation *> Joiner::findLeads(GenericOp map) const {
  constexpr size_t kMaxReaders = 16;
  SetVector<Operation *> leads;
  for (Value input : map.getInputs())
    if (Operation *producer = stripReshapes(input).getDefiningOp();
        roots.contains(producer))
      leads.insert(producer);
  for (OpOperand *input : map.getDpsInputOperands()) {
    AffineMap read = map.getMatchingIndexingMap(input);
    if (!read.isPermutation() || input->get().hasNUsesOrMore(kMaxReaders))
      continue;
    for (OpOperand &use : input->get().getUses())
      if (Operation *other = use.getOwner();
          other != map && isStoredMap(other) &&
          asMap(other).getMatchingIndexingMap(&use) == read)
        leads.insert(other);
  }
  return leads;
}

void Joiner::replace(Operation *op, ValueRange results) {
  roots.erase(op);
  lazy.erase(op);
  rewriter.replaceOp(op, results);
}

/// Computes `map` after the task that ends in `lead`, on the same elements.
GenericOp Joiner::append(LinalgOp lead, GenericOp map) {
  GenericOp own = asMap(lead);
  Shape shape = getSizes(lead->getResult(0)), mapShape = getLoopSizes(map);
  if ((!own && !canHaveEpilogue(lead)) || !invariance.runTogether(lead, map) ||
      !lead->isBeforeInBlock(map) || !fitTogether(lead, map) ||
      countElements(shape) != countElements(mapShape))
    return nullptr;
  AffineMap loops = getReshapeMap(shape, mapShape, map.getContext());
  std::optional<SetVector<Operation *>> dependents = findDependents(lead, map);
  if (!loops || !dependents ||
      llvm::any_of(map->getOpOperands(), [&](OpOperand &use) {
        Operation *producer = stripReshapes(use.get()).getDefiningOp();
        return producer == lead ? !isReadInOrder(use)
                                : dependents->contains(producer);
      }))
    return nullptr;

  explain("fusion", map, "is stored by the task of ", lead->getName());
  MapBuilder joined(lead.getLoc(), shape);
  AffineMap identity = joined.getIdentity();
  SmallVector<Value> elements =
      own ? joined.computeAll(own, identity)
          : llvm::map_to_vector(lead->getResults(), [&](Value result) {
              return joined.read(result, identity);
            });
  SmallVector<Value> yielded =
      joined.computeAll(map, loops, [&](OpOperand &input, AffineMap) -> Value {
        Value source = stripReshapes(input.get());
        if (source.getDefiningOp() == lead)
          return elements[cast<OpResult>(source).getResultNumber()];
        return isa<TensorType>(source.getType()) && isReadInOrder(input)
                   ? joined.readAs(source, shape, identity)
                   : nullptr;
      });
  auto kept = llvm::filter_to_vector(lead->getResults(), [&](Value result) {
    return isUsedBeyond(result, map);
  });
  for (OpResult result : kept)
    yielded.push_back(elements[result.getResultNumber()]);

  rewriter.setInsertionPoint(map);
  GenericOp last = joined.finishAll(rewriter, yielded);
  for (Operation *dependent : *dependents)
    rewriter.moveOpBefore(dependent, map);
  for (auto [result, stored] :
       llvm::zip_equal(kept, last.getResults().take_back(kept.size())))
    rewriter.replaceAllUsesExcept(result, stored, last);
  replace(map, llvm::map_to_vector(last.getResults().drop_back(kept.size()),
                                   [&](Value result) {
                                     return reshapeTo(rewriter, last.getLoc(),
                                                      result, mapShape);
                                   }));
  Operation *root = roots.lookup(lead);
  roots.erase(lead);
  roots[last] = own && root == lead ? last.getOperation() : root;
  for (Operation *dependent : llvm::reverse(*dependents))
    if (isReshape(dependent) && dependent->use_empty())
      rewriter.eraseOp(dependent);
  if (own)
    rewriter.eraseOp(own);
  return last;
}

/// Makes `last`, whose task reads `map`, also store that for all other readers.
/// `map` is then lazy.
GenericOp Joiner::storeToo(GenericOp last, GenericOp map) {
  Size elements = countElements(last.getResult(0));
  if (map.getNumResults() != 1 || !invariance.runTogether(map, last) ||
      !fitTogether(last, map) || countElements(map.getResult(0)) != elements)
    return nullptr;
  std::optional<SetVector<Operation *>> dependents = findDependents(map, last);
  if (!dependents)
    return nullptr;
  SetVector<Operation *> members = findMembers(last);
  bool hasRows = llvm::any_of(members, isReduction), isShared = false;
  auto path = llvm::filter_to_vector(
      *dependents, [&](Operation *op) { return members.contains(op); });
  path.push_back(last);
  for (Operation *op : path) {
    for (OpOperand &use : op->getOpOperands()) {
      Operation *producer = use.get().getDefiningOp();
      if (producer != map && !dependents->contains(producer))
        continue;
      // Only the ops of a row share what they compute for an element.
      if ((producer != map && !members.contains(producer)) ||
          (!isReshape(op) &&
           ((op != last && !hasRows) ||
            (countElements(use.get()) == elements && !isReadInOrder(use)))))
        return nullptr;
      isShared |= llvm::any_of(producer->getUsers(), [&](Operation *user) {
        return !llvm::is_contained(path, user);
      });
    }
  }
  if (!isShared)
    return nullptr;

  explain("fusion", map, "is stored by a task that reads it");
  auto uses = llvm::to_vector(llvm::make_pointer_range(map->getUses()));
  llvm::erase_if(uses, [&](OpOperand *use) { return use->getOwner() == last; });
  // Other tasks may share the lazy ops, and will read the stored result.
  rewriter.setInsertionPoint(last);
  IRMapping copies;
  for (Operation *op : llvm::drop_end(path))
    if (Operation *copy = rewriter.clone(*op, copies); !isReshape(copy))
      lazy.insert(copy);
  for (OpOperand &use : last->getOpOperands())
    use.set(copies.lookupOrDefault(use.get()));

  Shape shape = getLoopSizes(last);
  MapBuilder joined(last.getLoc(), shape);
  SmallVector<Value> yielded = joined.computeAll(last, joined.getIdentity());
  yielded.push_back(
      joined.readAs(map.getResult(0), shape, joined.getIdentity()));
  GenericOp both = joined.finishAll(rewriter, yielded);
  Value stored = reshapeTo(rewriter, map.getLoc(), both.getResults().back(),
                           getLoopSizes(map));
  for (Operation *dependent : *dependents)
    rewriter.moveOpBefore(dependent, last);
  for (OpOperand *use : uses)
    use->set(stored);

  Operation *root = roots.lookup(last);
  roots[both] = root == last ? both.getOperation() : root;
  roots.erase(map);
  lazy.insert(map);
  replace(last, both.getResults().drop_back());
  for (Operation *op : llvm::reverse(llvm::drop_end(path)))
    if (op->use_empty()) {
      lazy.erase(op);
      rewriter.eraseOp(op);
    }
  return both;
}

void Joiner::run() {
  for (const Group &group : groups) {
    if (!group.root)
      continue;
    roots[group.getLast()] = group.root;
    GenericOp last = asMap(group.getLast());
    if (!last)
      continue;
    if (isStoredMap(last))
      for (Operation *lead : findLeads(last))
        if (GenericOp joined = append(cast<LinalgOp>(lead), last)) {
          last = joined;
          break;
        }
    SetVector<Operation *> readers = findMembers(last), maps;
    readers.insert(last);
    for (Operation *reader : readers)
      for (Value operand : reader->getOperands())
        if (isStoredMap(operand.getDefiningOp()))
          maps.insert(operand.getDefiningOp());
    for (Operation *map : maps)
      if (GenericOp joined = storeToo(last, cast<GenericOp>(map)))
        last = joined;
  }
}

void autosched::joinMaps(func::FuncOp function) { Joiner(function).run(); }
