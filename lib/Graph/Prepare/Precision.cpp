//===- Precision.cpp - Stores the f32 tensors of a program in 16 bits -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// Only memory changes. Each body extends what it reads and computes in f32, and
// a result is rounded once, by the last op of its task. Tensors that are small
// beside their readers, such as biases, masks and row statistics, cost no
// traffic and stay as they are.
//
//===----------------------------------------------------------------------===//

#include "Casts.h"
#include "Channels.h"
#include "Classify.h"
#include "Elementwise.h"
#include "Grouping.h"
#include "Rewrite.h"
#include "Shapes.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

static bool isF32Tensor(Value value) {
  return isa<TensorType>(value.getType()) &&
         getElementTypeOrSelf(value).isF32();
}

/// Whether `op` is a sum of products of two f32 tensors.
static bool isF32Product(linalg::LinalgOp op) {
  return isSumOfProducts(op) && isF32Tensor(op->getOperand(0)) &&
         isF32Tensor(op->getOperand(1));
}

/// Whether `op` only rearranges, repeats or pads its first operand.
static bool movesElements(Operation *op) {
  linalg::GenericOp map = asElementwise(op);
  return map ? isForwarding(map) : isView(op);
}

static Value stripMoves(Value tensor) {
  while (movesElements(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

static FloatAttr getPadding(tensor::PadOp pad) {
  FloatAttr padding;
  matchPattern(pad.getConstantPaddingValue(), m_Constant(&padding));
  return padding;
}

/// Makes `op` read its input `position` from `narrow`, and extend it.
static void readNarrow(linalg::GenericOp op, unsigned position, Value narrow) {
  op->setOperand(position, narrow);
  BlockArgument element = op.getBody()->getArgument(position);
  // Inputs are extended in their order, but each before the body widens it
  // more.
  OpBuilder builder(&*llvm::find_if(*op.getBody(), [&](Operation &next) {
    return !isa<arith::ExtFOp>(next) || next.getOperand(0) == element ||
           !isa<BlockArgument>(next.getOperand(0));
  }));
  Type wide = element.getType();
  element.setType(getElementTypeOrSelf(narrow));
  auto extended = arith::ExtFOp::create(builder, op.getLoc(), wide, element);
  element.replaceAllUsesExcept(extended, extended);
}

namespace {
/// Makes narrow copies of f32 tensors, each at most once.
class Narrower {
public:
  explicit Narrower(Type type) : type(type), builder(type.getContext()) {}

  /// Has `tensor` rounded where it is computed, before any op moves it.
  void roundAtSource(Value tensor) { sources.insert(tensor); }
  bool isRoundedAtSource(Value tensor) const {
    return sources.contains(stripMoves(tensor));
  }

  Value narrow(Value tensor) {
    if (Value known = copies.lookup(tensor))
      return known;
    Value copy = create(tensor);
    return copies[tensor] = copy;
  }

private:
  Value create(Value tensor);

  Type type;
  OpBuilder builder;
  DenseSet<Value> sources;
  DenseMap<Value, Value> copies;
};
} // namespace

Value Narrower::create(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  // A transposition is free in a copy that is made anyway.
  linalg::GenericOp map = asElementwise(op);
  if (!movesElements(op) ||
      (map && !isBroadcast(map) && !isRoundedAtSource(tensor))) {
    builder.setInsertionPointAfterValue(tensor);
    return convertElements(builder, tensor, type);
  }

  Value source = narrow(op->getOperand(0));
  Location loc = op->getLoc();
  RankedTensorType result =
      cast<RankedTensorType>(tensor.getType()).clone(type);
  builder.setInsertionPoint(op);
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return tensor::PadOp::create(
        builder, loc, result, source, pad.getMixedLowPad(),
        pad.getMixedHighPad(),
        arith::ConstantOp::create(builder, loc, roundTo(getPadding(pad), type))
            .getResult());
  Value init =
      map ? createEmpty(builder, loc, getSizes(tensor), type) : Value();
  Operation *copy = builder.clone(*op);
  copy->setOperand(0, source);
  copy->getResult(0).setType(result);
  if (map) {
    copy->setOperand(1, init);
    for (Value element : copy->getRegion(0).getArguments())
      element.setType(type);
  }
  return copy->getResult(0);
}

/// Whether `use`, or what it is moved to, is an input of a linalg op. Sets
/// `isLarge` if such an op multiplies it or reads each element once.
static bool onlyFeedsBodies(OpOperand &use, bool &isLarge) {
  Operation *user = use.getOwner();
  linalg::GenericOp map = asElementwise(user);
  if (movesElements(user) && use.getOperandNumber() == 0) {
    bool isRepeated = false;
    return llvm::all_of(user->getUses(), [&](OpOperand &next) {
      return onlyFeedsBodies(next,
                             map && isBroadcast(map) ? isRepeated : isLarge);
    });
  }
  auto op = dyn_cast<linalg::LinalgOp>(user);
  if (!op || !op.isDpsInput(&use))
    return false;
  isLarge |=
      isF32Product(op) || !findWindows(op, use).empty() ||
      !isSmaller(countElements(use.get()), countElements(getLoopSizes(op)));
  return true;
}

static bool isWorthNarrowing(const Group &group, Value result) {
  // The sum of a row's squares may be far beyond the range of its elements.
  linalg::LinalgOp root = group.root;
  if (!isF32Tensor(result) || movesElements(group.getLast()) ||
      (root.getNumReductionLoops() > 0 && !isSumOfProducts(root) &&
       findWindows(root).empty()))
    return false;
  bool isLarge = false;
  return llvm::all_of(
             result.getUses(),
             [&](OpOperand &use) { return onlyFeedsBodies(use, isLarge); }) &&
         isLarge;
}

/// Narrows both factors of a first layer with zeros for more channels. The
/// image is copied anyway, and its copy holds its border too.
static LogicalResult narrowWithMoreChannels(OpBuilder &builder,
                                            linalg::GenericOp op, Type type,
                                            Invariance &invariance) {
  auto padded = findWeights(op, invariance) == 1U ? padChannels(builder, op)
                                                  : std::nullopt;
  if (!padded)
    return failure();
  for (auto [position, factor] : llvm::enumerate(*padded))
    readNarrow(op, position, convertElements(builder, factor, type));
  return success();
}

void autosched::narrowTensors(func::FuncOp function, Type type) {
  // No value may be replaced once it is marked, so this comes first.
  IRRewriter rewriter(function.getContext());
  function.walk([&](linalg::LinalgOp op) {
    if (mustBeRoot(op) && llvm::any_of(op.getDpsInputs(), isF32Tensor))
      generalize(rewriter, op);
  });
  Invariance invariance(function);
  Narrower narrower(type);
  Grouping grouping(function, invariance);
  for (const Group &group : grouping.getGroups())
    if (group.root && !invariance.isInvariant(group.getLast()))
      for (Value result : group.getLast()->getResults())
        if (isWorthNarrowing(group, result))
          narrower.roundAtSource(result);

  SmallVector<linalg::GenericOp> ops;
  function.walk([&](linalg::GenericOp op) {
    if (!movesElements(op))
      ops.push_back(op);
  });
  for (linalg::GenericOp op : ops) {
    bool isProduct = isF32Product(op);
    if (isProduct && !narrower.isRoundedAtSource(op->getOperand(0)) &&
        succeeded(narrowWithMoreChannels(rewriter, op, type, invariance)))
      continue;
    for (auto [position, input] : llvm::enumerate(op.getDpsInputs()))
      if ((isProduct && position < 2) || narrower.isRoundedAtSource(input))
        readNarrow(op, position, narrower.narrow(input));
  }
}

/// If `factor` holds the elements of a narrower tensor exactly, returns their
/// type.
static Type findExtendedType(Value factor) {
  linalg::GenericOp cast = asElementwise(stripMoves(factor).getDefiningOp());
  if (!cast)
    return {};
  auto extension = cast.getBody()
                       ->getTerminator()
                       ->getOperand(0)
                       .getDefiningOp<arith::ExtFOp>();
  if (!extension)
    return {};
  Type type = extension.getIn().getType();
  for (Operation *op = factor.getDefiningOp(); op != cast;
       op = op->getOperand(0).getDefiningOp())
    if (auto pad = dyn_cast<tensor::PadOp>(op))
      if (FloatAttr padding = getPadding(pad);
          roundTo(roundTo(padding, type), padding.getType()) != padding)
        return {};
  return type;
}

bool autosched::foldExtendedFactors(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  SmallVector<std::pair<linalg::LinalgOp, Type>> products;
  function.walk([&](linalg::LinalgOp op) {
    if (Type type =
            isF32Product(op) ? findExtendedType(op->getOperand(0)) : Type();
        type && type == findExtendedType(op->getOperand(1)))
      products.emplace_back(op, type);
  });
  for (auto [op, type] : products) {
    linalg::GenericOp generic = generalize(rewriter, op);
    Narrower narrower(type);
    for (unsigned position : {0, 1}) {
      Value factor = generic->getOperand(position);
      narrower.roundAtSource(stripMoves(factor));
      readNarrow(generic, position, narrower.narrow(factor));
    }
  }
  return !products.empty();
}
