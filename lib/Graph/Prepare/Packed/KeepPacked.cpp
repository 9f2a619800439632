//===- KeepPacked.cpp - Keeps the weights of products packed --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A factor that is larger than what it is computed from becomes one op that
// unpacks it, and that its product computes in registers. Of its formula, only
// the parts that are no larger than what they read may run once. So whatever
// shifts, masks and permutations lead to a weight's 4 bits, those are stored
// side by side along the reduction.
//
//===----------------------------------------------------------------------===//

#include "KeepPacked.h"

#include "Classify.h"
#include "Elementwise.h"
#include "Formula.h"
#include "Prepare/Rewrite.h"
#include "Unpacking.h"
#include "autosched/Graph/Marks.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using enum Term::Kind;

static constexpr int64_t kWordBits = 32;

static int64_t getStoredBits(Type type) {
  return type.isIntOrFloat() ? int64_t(llvm::PowerOf2Ceil(
                                   std::max(type.getIntOrFloatBitWidth(), 8U)))
                             : 64;
}

static double countBits(Value tensor) {
  return double(countElements(tensor).getTuned()) *
         double(getStoredBits(getElementTypeOrSelf(tensor)));
}

/// Whether `bits` hold `factor` in much less space. With under one for each
/// element, it is not unpacked but generated, and worth storing.
static bool isPackedIn(double bits, Value factor) {
  return 4 * bits <= 3 * countBits(factor) &&
         bits >= double(countElements(factor).getTuned());
}

/// Returns the terms that `term` is computed from, and itself, but for those
/// behind the ones that `isEnd` accepts.
static SetVector<const Term *>
findParts(const Term *term, function_ref<bool(const Term *)> isEnd = nullptr) {
  SetVector<const Term *> parts;
  parts.insert(term);
  for (size_t next = 0; next < parts.size(); ++next)
    if (!isEnd || !isEnd(parts[next]))
      parts.insert_range(parts[next]->operands);
  return parts;
}

/// Whether it may not be computed each time that a product reads it.
static bool mustBeStored(const Term *term) {
  return term->kind == Checked ||
         (term->kind == Term::Kind::Op && !term->tensor && !isCheap(*term->op));
}

namespace {
/// Decides which terms of a formula are stored, and builds the ops.
class Packer {
public:
  /// `summed` has the dimensions of `factor` that the product reduces.
  Packer(Value factor, Formula &formula, const llvm::SmallBitVector &summed,
         Invariance &invariance);

  /// Returns the factor anew, or null if it would not be packed after all.
  Value build(OpBuilder &builder);

private:
  double countElements(const Term *term) const;
  /// Returns 4 or 8 for an integer that varies along all loops and fits in so
  /// many bits, which are fewer than its type has. Else returns 0.
  int64_t getCodeBits(const Term *term) const;
  double countStoredBits(const Term *term) const;
  double countReadBits(ArrayRef<const Term *> parts) const;
  bool isInvariant(ArrayRef<const Term *> parts);
  bool isWellPlaced(const Term *read) const;
  bool isWorthStoring(const Term *term);
  void plan(const Term *term);

  AffineExpr getPlaceInWord(AffineExpr index, int64_t bits) const;
  Value pack(OpBuilder &builder, Value codes, int64_t bits);
  /// Computes `term` in ops of its own, and returns its element in `reader`.
  Value store(OpBuilder &builder, const Term *term, MapBuilder &reader);

  Value factor;
  Location loc;
  const Term *element;
  ArrayRef<Size> loops;
  Invariance &invariance;
  /// The loops in the order in which terms are stored: those summed over last.
  SmallVector<unsigned> order;
  size_t firstSummed = 0;
  int64_t depth = 1;
  SetVector<const Term *> stored;
  DenseSet<const Term *> planned;
};
} // namespace

Packer::Packer(Value factor, Formula &formula,
               const llvm::SmallBitVector &summed, Invariance &invariance)
    : factor(factor), loc(factor.getLoc()), element(formula.element),
      loops(formula.pool->getLoops()), invariance(invariance) {
  for (bool isSummed : {false, true}) {
    firstSummed = order.size();
    unsigned loop = 0;
    for (auto [dim, extents] : llvm::enumerate(formula.cuts))
      for (int64_t extent : extents) {
        if (summed[dim] == isSummed && extent > 1) {
          order.push_back(loop);
          depth *= isSummed ? extent : 1;
        }
        ++loop;
      }
  }
}

double Packer::countElements(const Term *term) const {
  double elements = 1;
  for (unsigned loop : term->loops.set_bits())
    elements *= double(loops[loop].getTuned());
  return elements;
}

int64_t Packer::getCodeBits(const Term *term) const {
  if (!term->range || term->loops.count() != order.size())
    return 0;
  APInt span = term->range->smax() - term->range->smin();
  for (int64_t bits : {4, 8})
    if (span.getActiveBits() <= bits && bits < getStoredBits(term->type) &&
        span.getBitWidth() <= 64 && term->range->smin().isSignedIntN(16) &&
        depth % (kWordBits / bits) == 0)
      return bits;
  return 0;
}

double Packer::countStoredBits(const Term *term) const {
  int64_t bits = getCodeBits(term);
  return countElements(term) * double(bits ? bits : getStoredBits(term->type));
}

double Packer::countReadBits(ArrayRef<const Term *> parts) const {
  double bits = 0;
  llvm::MapVector<Value, double> ofTensor;
  for (const Term *part : parts) {
    if (stored.contains(part))
      bits += countStoredBits(part);
    else if (part->tensor)
      ofTensor[part->tensor] +=
          countElements(part) * double(getStoredBits(part->type));
  }
  for (auto [tensor, read] : ofTensor)
    bits += std::min(read, countBits(tensor));
  return bits;
}

bool Packer::isInvariant(ArrayRef<const Term *> parts) {
  return llvm::all_of(parts, [&](const Term *part) {
    return !part->tensor || invariance.isInvariant(part->tensor);
  });
}

/// Whether `read` sweeps memory along the reduction, or is too small to matter,
/// as the scales of groups are.
bool Packer::isWellPlaced(const Term *read) const {
  constexpr double kLeastGroup = 16;
  if (kLeastGroup * countElements(read) <= countElements(element))
    return true;
  SmallVector<int64_t> point(loops.size());
  auto getOffset = [&] {
    int64_t offset = 0;
    for (auto [index, size] :
         llvm::zip_equal(read->getMap().compose(point), getSizes(read->tensor)))
      offset = offset * size.getTuned() + index;
    return offset;
  };
  int64_t origin = getOffset(), stride = 1;
  for (unsigned loop : llvm::reverse(ArrayRef(order).drop_front(firstSummed))) {
    // The innermost loops may choose within an element.
    if (stride == 1 && !read->loops[loop])
      continue;
    point[loop] = 1;
    if (getOffset() - origin != stride)
      return false;
    point[loop] = 0;
    stride *= loops[loop].getTuned();
  }
  return stride > 1;
}

bool Packer::isWorthStoring(const Term *term) {
  SetVector<const Term *> parts = findParts(term);
  if (!term->readsTensors || !isInvariant(parts.getArrayRef()))
    return false;
  double before = countReadBits(parts.getArrayRef());
  auto reads = llvm::filter_to_vector(
      parts, [](const Term *part) { return part->tensor; });
  // A copy of what is fine as it is would only take memory.
  if (reads.size() == 1 && reads.front()->kind == Read &&
      isWellPlaced(reads.front()) && llvm::none_of(parts, mustBeStored))
    return countStoredBits(term) < before;
  return countStoredBits(term) <= before;
}

void Packer::plan(const Term *term) {
  if (!planned.insert(term).second)
    return;
  if (isWorthStoring(term) || mustBeStored(term)) {
    stored.insert(term);
    return;
  }
  for (const Term *operand : term->operands)
    plan(operand);
}

/// Returns the lowest bit of the code at `index` along the reduction.
/// Neighbours lie half a word apart, so that one mask unpacks a pair.
AffineExpr Packer::getPlaceInWord(AffineExpr index, int64_t bits) const {
  return (index % (kWordBits / bits)).floorDiv(2) * bits +
         index % 2 * (kWordBits / 2);
}

/// Joins the words along the last dimension of `codes`, in each of which one is
/// in its place.
Value Packer::pack(OpBuilder &builder, Value codes, int64_t bits) {
  Shape shape = {autosched::countElements(codes).getTuned() / depth,
                 depth * bits / kWordBits};
  Value zeros = createFill(builder, loc, builder.getI32IntegerAttr(0), shape);
  shape.push_back(kWordBits / bits);
  return linalg::ReduceOp::create(
             builder, loc, reshapeTo(builder, loc, codes, shape), zeros, 2,
             [&](OpBuilder &body, Location, ValueRange words) {
               linalg::YieldOp::create(
                   body, loc,
                   Value(arith::OrIOp::create(body, loc, words[0], words[1])));
             })
      .getResult(0);
}

Value Packer::store(OpBuilder &builder, const Term *term, MapBuilder &reader) {
  MLIRContext *context = builder.getContext();
  AffineExpr zero = builder.getAffineConstantExpr(0);
  Shape shape;
  SmallVector<AffineExpr> iteration(loops.size(), zero), read;
  // The position across the reduction, and along it.
  std::array position = {zero, zero};
  for (auto [place, loop] : llvm::enumerate(order)) {
    if (!term->loops[loop])
      continue;
    iteration[loop] = builder.getAffineDimExpr(shape.size());
    shape.push_back(loops[loop]);
    read.push_back(builder.getAffineDimExpr(loop));
    AffineExpr &index = position[place >= firstSummed];
    index = index * loops[loop].getTuned() + read.back();
  }
  MapBuilder map(loc, shape);
  Value value =
      TermEmitter(map, loc, AffineMap::get(shape.size(), 0, iteration, context))
          .emit(term);
  int64_t bits = getCodeBits(term);
  if (bits == 0)
    return reader.read(map.finish(builder, value),
                       AffineMap::get(loops.size(), 0, read, context));

  Type word = builder.getI32Type();
  int64_t least = term->range->smin().getSExtValue();
  AffineExpr place = getPlaceInWord(position[1], bits);
  ImplicitLocOpBuilder b(loc, map.getBody());
  auto constant = [&](int64_t number) -> Value {
    return arith::ConstantIntOp::create(b, word, number);
  };
  value = castInteger(b, value, word);
  value = b.createOrFold<arith::SubIOp>(value, constant(least));
  value = arith::ShLIOp::create(
      b, value,
      castInteger(b, map.getIndex(place.replaceDims(iteration)), word));
  Value words = pack(builder, map.finish(builder, value), bits);

  b.setInsertionPointToEnd(reader.getBody().getBlock());
  position[1] = position[1].floorDiv(kWordBits / bits);
  value =
      reader.read(words, AffineMap::get(loops.size(), 0, position, context));
  value = arith::ShRUIOp::create(b, value,
                                 castInteger(b, reader.getIndex(place), word));
  value = arith::AndIOp::create(b, value, constant((1 << bits) - 1));
  value = b.createOrFold<arith::AddIOp>(value, constant(least));
  return castInteger(b, value, term->type);
}

Value Packer::build(OpBuilder &builder) {
  plan(element);
  SetVector<const Term *> lazy = findParts(
      element, [&](const Term *part) { return stored.contains(part); });
  if (!isPackedIn(countReadBits(lazy.getArrayRef()), factor) ||
      stored.contains(element) || element->kind == Read)
    return nullptr;

  MapBuilder map(loc, loops);
  TermEmitter emitter(map, loc, map.getIdentity());
  for (const Term *term : stored)
    emitter.supply(term, store(builder, term, map));
  Value unpacked = map.finish(builder, emitter.emit(element));
  if (auto op = unpacked.getDefiningOp<linalg::GenericOp>())
    op->setAttr(kUnpacksAttrName, builder.getUnitAttr());
  return reshapeTo(builder, loc, unpacked, getSizes(factor));
}

bool autosched::seemsPacked(Value factor, Invariance &invariance) {
  std::optional<SmallVector<Value>> sources = findSources(factor);
  if (!sources || sources->empty())
    return false;
  double bits = 0;
  for (Value source : *sources)
    bits += countBits(source);
  if (!isPackedIn(bits, factor))
    return false;
  if (invariance.isInvariant(factor))
    return true;
  // Data of 16 bits is merely computed with in more.
  Type type = getElementTypeOrSelf(*llvm::max_element(
      *sources, [](Value a, Value b) { return countBits(a) < countBits(b); }));
  return !type.isInteger(1) && (type.isInteger() || getStoredBits(type) == 8);
}

/// Cuts the last dimension that is summed so that loops tell the codes of a
/// word apart.
static Cuts getFirstCuts(Value factor, const llvm::SmallBitVector &summed) {
  Cuts cuts;
  for (Size size : getSizes(factor))
    cuts.push_back({size.getTuned()});
  SmallVector<int64_t> &extents = cuts[summed.find_last()];
  while (extents.size() < 4 && extents.front() % 2 == 0 &&
         extents.front() > 2) {
    extents.front() /= 2;
    extents.push_back(2);
  }
  return cuts;
}

/// Returns the inputs of `op` that may be the weights of a product.
static SmallVector<OpOperand *> getFactors(linalg::LinalgOp op) {
  SmallVector<OpOperand *> inputs = op.getDpsInputOperands();
  // A convolution uses each weight too often for its bytes to matter.
  if (!isSumOfProducts(op) || !op.hasOnlyProjectedPermutations())
    return {};
  inputs.truncate(2);
  llvm::erase_if(inputs, [](OpOperand *input) {
    auto type = dyn_cast<RankedTensorType>(input->get().getType());
    return !type || !type.hasStaticShape() ||
           !type.getElementType().isIntOrFloat();
  });
  return inputs;
}

static llvm::SmallBitVector getSummedDims(linalg::LinalgOp op,
                                          OpOperand *factor) {
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  AffineMap map = op.getMatchingIndexingMap(factor);
  llvm::SmallBitVector summed(map.getNumResults());
  for (auto [dim, index] : llvm::enumerate(map.getResults()))
    summed[dim] = llvm::any_of(
        reductions, [&](unsigned loop) { return index.isFunctionOfDim(loop); });
  return summed;
}

void autosched::keepWeightsPacked(RewriterBase &rewriter,
                                  ArrayRef<Operation *> products,
                                  Invariance &invariance) {
  OpBuilder::InsertionGuard restore(rewriter);
  // The factors that have been tried, by the dimensions that are summed.
  DenseMap<std::pair<Value, llvm::SmallBitVector>, Value> unpacked;
  SmallVector<Value> replaced;
  for (Operation *product : products) {
    auto op = cast<linalg::LinalgOp>(product);
    for (OpOperand *operand : getFactors(op)) {
      Value factor = operand->get();
      llvm::SmallBitVector summed = getSummedDims(op, operand);
      auto [entry, isNew] = unpacked.try_emplace({factor, summed});
      std::optional<Formula> formula;
      if (isNew && summed.any() && seemsPacked(factor, invariance))
        formula = deriveFormula(factor, getFirstCuts(factor, summed));
      if (formula) {
        rewriter.setInsertionPointAfterValue(factor);
        entry->second =
            Packer(factor, *formula, summed, invariance).build(rewriter);
      }
      if (!entry->second)
        continue;
      explain("layout", op, "unpacks its factor ", operand->getOperandNumber());
      operand->set(entry->second);
      if (factor.use_empty())
        replaced.push_back(factor);
    }
  }
  eraseFollowedOps(rewriter, replaced);
}

void autosched::keepWeightsPacked(func::FuncOp function) {
  scaleProducts(function);
  Invariance invariance(function);
  IRRewriter rewriter(function.getContext(), &invariance);
  SmallVector<Operation *> products = findOps(function, [&](Operation *op) {
    return isa<linalg::LinalgOp>(op) && !invariance.isInvariant(op);
  });
  keepWeightsPacked(rewriter, products, invariance);
}
