//===- Rewrite.cpp - Small edits that the steps share ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rewrite.h"
#include "Elementwise.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

TypedAttr autosched::foldFloatOp(Operation *op) {
  auto narrowing = dyn_cast<arith::TruncFOp>(op);
  APFloat value(0.0);
  if ((narrowing ? narrowing.getRoundingmode().has_value()
                 : !isa<math::RsqrtOp>(op)) ||
      !isa<Float32Type, Float16Type, BFloat16Type>(op->getResultTypes()[0]) ||
      !matchPattern(op->getOperand(0), m_ConstantFloat(&value)))
    return nullptr;
  if (!narrowing)
    value = APFloat(1 / std::sqrt(value.convertToDouble()));
  auto type = cast<FloatType>(op->getResultTypes()[0]);
  bool isInexact = false;
  value.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &isInexact);
  return FloatAttr::get(type, value);
}

Value autosched::createEmpty(OpBuilder &builder, Location loc,
                             ArrayRef<Size> shape, Type element) {
  return tensor::EmptyOp::create(builder, loc,
                                 createIndices(builder, loc, shape), element);
}

Value autosched::createEmptyLike(OpBuilder &builder, Location loc,
                                 Value tensor) {
  return createEmpty(builder, loc, getSizes(tensor),
                     getElementTypeOrSelf(tensor));
}

Value autosched::createFill(OpBuilder &builder, Location loc, TypedAttr value,
                            ArrayRef<Size> shape) {
  Value scalar = arith::ConstantOp::create(builder, loc, value);
  Value empty = createEmpty(builder, loc, shape, value.getType());
  return linalg::FillOp::create(builder, loc, scalar, empty).getResult(0);
}

Value autosched::createMap(
    OpBuilder &builder, Location loc, ValueRange inputs, Value init,
    function_ref<Value(ImplicitLocOpBuilder &, ValueRange)> compute) {
  int64_t rank = cast<RankedTensorType>(init.getType()).getRank();
  auto map = linalg::GenericOp::create(
      builder, loc, init.getType(), inputs, init,
      SmallVector<AffineMap>(inputs.size() + 1,
                             builder.getMultiDimIdentityMap(rank)),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &nested, Location, ValueRange elements) {
        ImplicitLocOpBuilder body(loc, nested);
        linalg::YieldOp::create(body, compute(body, elements));
      });
  return map.getResult(0);
}

Value autosched::createCopy(OpBuilder &builder, Value tensor) {
  Location loc = tensor.getLoc();
  return createMap(
      builder, loc, tensor, createEmptyLike(builder, loc, tensor),
      [](ImplicitLocOpBuilder &, ValueRange elements) { return elements[0]; });
}

void autosched::assertInside(OpBuilder &builder, Location loc, StringRef access,
                             Value index, Value extent) {
  Value inside = builder.createOrFold<arith::CmpIOp>(
      loc, arith::CmpIPredicate::ult, index, extent);
  if (!matchPattern(inside, m_One()))
    cf::AssertOp::create(builder, loc, inside,
                         (access + ": an index is out of range").str());
}

linalg::GenericOp autosched::generalize(RewriterBase &rewriter,
                                        linalg::LinalgOp op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(*op))
    return generic;
  rewriter.setInsertionPoint(op);
  auto generic = linalg::GenericOp::create(
      rewriter, op.getLoc(), op->getResultTypes(), op.getDpsInputs(),
      op.getDpsInits(), op.getIndexingMapsArray(), op.getIteratorTypesArray());
  generic.getRegion().takeBody(op->getRegion(0));
  rewriter.replaceOp(op, generic);
  return generic;
}

Value autosched::appendInput(linalg::GenericOp op, Value tensor,
                             AffineMap map) {
  unsigned position = op.getNumDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.insert(maps.begin() + position, map);
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
  op.getInputsMutable().append(tensor);
  return op.getBody()->insertArgument(position, getElementTypeOrSelf(tensor),
                                      tensor.getLoc());
}

void autosched::setIndexingMap(linalg::GenericOp op, OpOperand &operand,
                               AffineMap map) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps[operand.getOperandNumber()] = map;
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
}

void autosched::retypeResult(OpBuilder &builder, linalg::GenericOp op,
                             OpOperand &init,
                             function_ref<Value(Value)> restore) {
  Value result = op.getTiedOpResult(&init);
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  result.setType(init.get().getType());
  builder.setInsertionPointAfter(op);
  Value restored = restore(result);
  for (OpOperand *use : uses)
    use->set(restored);
}

void autosched::replaceAndPrune(RewriterBase &rewriter, Operation *op,
                                ValueRange replacements) {
  rewriter.replaceAllOpUsesWith(op, replacements);
  SetVector<Operation *> worklist;
  worklist.insert(op);
  while (!worklist.empty()) {
    Operation *candidate = worklist.pop_back_val();
    if (candidate != op && !isOpTriviallyDead(candidate))
      continue;
    for (Value value : getUsedValues(candidate))
      if (Operation *producer = value.getDefiningOp())
        worklist.insert(producer);
    rewriter.eraseOp(candidate);
  }
}

std::optional<SetVector<Operation *>>
autosched::findDependents(Operation *op, Operation *place) {
  constexpr size_t kMaxDependents = 64;
  SetVector<Operation *> found;
  found.insert(op);
  for (size_t next = 0; next < found.size(); ++next) {
    for (Operation *user : found[next]->getUsers())
      if ((user = op->getBlock()->findAncestorOpInBlock(*user)) &&
          user->isBeforeInBlock(place))
        found.insert(user);
    if (found.size() > kMaxDependents || !isMemoryEffectFree(found[next]))
      return std::nullopt;
  }
  SmallVector<Operation *> sorted = found.takeVector();
  llvm::sort(sorted, [](Operation *first, Operation *second) {
    return first->isBeforeInBlock(second);
  });
  return SetVector<Operation *>(llvm::from_range, llvm::drop_begin(sorted));
}

void autosched::eraseUnusedOps(func::FuncOp function) {
  function.getBody().walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op))
          op->erase();
      });
}

SmallVector<Operation *>
autosched::findOps(func::FuncOp function,
                   function_ref<bool(Operation *)> isWanted) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isWanted(op))
      ops.push_back(op);
  });
  return ops;
}

void autosched::applyPatterns(func::FuncOp function, ArrayRef<Operation *> ops,
                              RewritePatternSet patterns) {
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
      .setScope(&function.getBody());
  (void)applyOpPatternsGreedily(ops, std::move(patterns), config);
}
