//===- EmitKernel.cpp - Emits the code of one thread ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Fragments.h"
#include "../Steps/Builders.h"
#include "Emission.h"
#include "Kernel.h"
#include "Lanes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

std::vector<Indices> Emission::getOwned(Value tile) {
  return getOwnedElements(algebra, getLayout(tile), getShape(tile).size(),
                          thread, threads);
}

Value Emission::read(ElementReader &reader, Value tensor,
                     const Indices &element) {
  if (!getLaneLayout(tensor.getType()))
    return reader.read(tensor, {element, {}});
  // The thread's digits give the variable part of each coordinate.
  return registers[tensor][getLayout(tensor).findRegister(llvm::map_to_vector(
      element, [](const Index &index) { return index.constant; }))];
}

namespace {

class KernelEmitter : Emission {
public:
  KernelEmitter(KernelOp kernel, gpu::GPUFuncOp function, const Device &device)
      : Emission(kernel, function, device) {}

  SmallVector<Value> run();

private:
  void emitBlock(Block &block);
  void emit(ReadOp read);
  void emit(WriteOp write);
  void emit(linalg::GenericOp op);
  void emit(scf::IfOp branch);
  void emit(scf::ForOp loop);

  int64_t getPackWidth(Value tile) const {
    return autosched::getPackWidth(tile, device);
  }
  void emitArithmetic(linalg::GenericOp op);
  bool emitUnlessNeutral(linalg::GenericOp op);
  SmallVector<Value> packTile(Value tile, int64_t width);
  void unpackTile(Value tile, ValueRange packed, int64_t width);
  /// Each of `tiles` is packed like the one of `op`'s results that it becomes.
  SmallVector<Value> packCarried(Operation *op, ValueRange tiles);
  void unpackCarried(Operation *op, ValueRange tiles, ValueRange packed);

  /// Of the innermost loop, if it lags.
  llvm::SetVector<Operation *> laggingSteps;
  Lag lag;
  /// Ops that work on loaded values before their tile is used.
  SmallVector<Operation *> afterLoads;
};

} // namespace

void KernelEmitter::emit(ReadOp read) {
  if (!getLaneLayout(read.getType()))
    return;
  Operation *cursor = &*std::prev(builder.getInsertionPoint());
  ElementReader reader(builder, values, indices, memory);
  Registers scalars;
  for (const Indices &element : getOwned(read))
    scalars.push_back(reader.read(read, {element, {}}));
  memory.track(registers[read] = std::move(scalars));
  memory.flush();

  for (Operation &op : llvm::make_range(std::next(cursor->getIterator()),
                                        builder.getInsertionPoint()))
    if (isMemoryEffectFree(&op))
      afterLoads.push_back(&op);
}

void KernelEmitter::emit(WriteOp write) {
  Indices shape = values.getSizes().getShape(write.getDest());
  Mapping mapping(algebra, write.getMap(),
                  values.getIndices(write.getSymbols()),
                  toIndices(getShape(write.getTile())), shape);
  Guard isFirst =
      getFirstHolderGuard(algebra, getLayout(write.getTile()), thread);
  for (auto [position, value] :
       llvm::zip_equal(getOwned(write.getTile()), registers[write.getTile()])) {
    Element element = mapping.applyGuarded(position);
    element.guard.append(isFirst);
    memory.store(value, values.getBuffer(write.getDest()),
                 values.getOffset(write.getDest(), element.indices),
                 element.guard);
  }
  memory.flush();
}

/// Whether the body is plain arithmetic that can as well work on vectors.
static bool isVectorizable(linalg::GenericOp op) {
  auto isPlain = [](Type type) {
    return isVectorElement(type) || type.isInteger(1);
  };
  return llvm::all_of(op.getBody()->getArgumentTypes(), isPlain) &&
         llvm::all_of(op.getBody()->getOperations(), [&](Operation &nested) {
           return llvm::all_of(nested.getOperands(),
                               [&](Value operand) {
                                 return operand.getParentBlock() ==
                                        op.getBody();
                               }) &&
                  llvm::all_of(nested.getResultTypes(), isPlain) &&
                  (isa<linalg::YieldOp>(nested) ||
                   (isa<arith::ArithDialect>(nested.getDialect()) &&
                    OpTrait::hasElementwiseMappableTraits(&nested)));
         });
}

static SmallVector<Value> emitVectorBody(OpBuilder &builder, Block &body,
                                         ValueRange arguments, int64_t width) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    for (Value result : builder.clone(op, mapping)->getResults())
      result.setType(VectorType::get(width, result.getType()));
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookup(value); });
}

void KernelEmitter::emit(linalg::GenericOp op) {
  if (!getLaneLayout(op.getType(0)))
    return;
  Value init = op.getOutputs().front(), result = op.getResult(0);
  if (isMatrixStep(op)) {
    SmallVector<Value> sums = packTile(init, getPackWidth(result));
    Lag none;
    emitMatrixStep(*this, op, sums, laggingSteps.contains(op) ? lag : none);
    unpackTile(result, sums, getPackWidth(result));
  } else if (Registers sums = registers[init]; emitDotStep(*this, op, sums)) {
    registers[result] = std::move(sums);
  } else if (!emitUnlessNeutral(op)) {
    emitArithmetic(op);
  }
  for (Value tile : op.getResults())
    memory.track(registers[tile]);
  memory.flush();
}

/// Lets the threads for which `op` changes nothing skip it. Returns false
/// unless it is marked for that, and reads only registers.
bool KernelEmitter::emitUnlessNeutral(linalg::GenericOp op) {
  auto neutral = op->getAttrOfType<FloatAttr>(kNeutralAttrName);
  if (!neutral || op.getNumOperands() != 2 || op.hasIndexSemantics() ||
      !getLaneLayout(op.getOperand(0).getType()) ||
      neutral.getType() != getElementTypeOrSelf(op.getOperand(0)))
    return false;
  Value usual = arith::ConstantOp::create(builder, neutral);
  Value no = arith::ConstantIntOp::create(builder, 0, 1), isNeeded = no;
  for (Value input : registers[op.getOperand(0)])
    isNeeded = builder.createOrFold<arith::OrIOp>(
        arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE, input, usual),
        isNeeded);

  // An accumulator stays in the vectors in which its loop carries it.
  Value init = op.getOutputs().front(), result = op.getResult(0), model = init;
  if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
      loop && llvm::is_contained(loop.getRegionIterArgs(), init))
    model = loop.getResult(cast<BlockArgument>(init).getArgNumber() - 1);
  int64_t width = getPackWidth(model);
  SmallVector<Value> unchanged = packTile(init, width);
  auto branch = scf::IfOp::create(
      builder, LLVM::ExpectOp::create(builder, isNeeded, no),
      [&](OpBuilder &, Location) {
        emitArithmetic(op);
        scf::YieldOp::create(builder, packTile(result, width));
      },
      [&](OpBuilder &, Location) { scf::YieldOp::create(builder, unchanged); });
  unpackTile(result, branch.getResults(), width);
  return true;
}

void KernelEmitter::emitArithmetic(linalg::GenericOp op) {
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  SmallVector<int64_t> extents = llvm::map_to_vector(
      reductions, [&](unsigned loop) { return ranges[loop]; });
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  // Vectors are what packed multiply-adds are selected from.
  int64_t width = !reductions.empty() && isVectorizable(op)
                      ? getPackWidth(op.getResult(0))
                      : 1;
  std::vector<Indices> points = getOwned(op.getResult(0));
  for (Indices &point : points)
    point = getLoopIndices(op, point);
  SmallVector<SmallVector<Value>> accumulators = llvm::map_to_vector(
      op.getOutputs(), [&](Value init) { return packTile(init, width); });

  ElementReader reader(builder, values, indices, memory);
  auto readInput = [&](unsigned input, size_t first) {
    Value tensor = op.getInputs()[input];
    SmallVector<Value> lanes;
    for (const Indices &point : ArrayRef(points).slice(first, width))
      lanes.push_back(
          read(reader, tensor, algebra.apply(maps[input], point, {})));
    return pack(builder, lanes);
  };
  forEachPoint(extents, [&](ArrayRef<int64_t> iteration) {
    for (Indices &point : points)
      for (auto [loop, index] : llvm::zip(reductions, iteration))
        point[loop] = index;
    for (size_t first = 0; first < points.size(); first += width) {
      SmallVector<Value> arguments;
      for (unsigned input = 0; input < op.getNumDpsInputs(); ++input)
        arguments.push_back(readInput(input, first));
      for (const SmallVector<Value> &accumulator : accumulators)
        arguments.push_back(accumulator[first / width]);
      SmallVector<Value> results =
          width > 1 ? emitVectorBody(builder, *op.getBody(), arguments, width)
                    : reader.emitBody(*op.getBody(), arguments, points[first]);
      for (auto [accumulator, result] : llvm::zip(accumulators, results))
        accumulator[first / width] = result;
    }
  });
  for (auto [result, accumulator] : llvm::zip(op.getResults(), accumulators))
    unpackTile(result, accumulator, width);
}

SmallVector<Value> KernelEmitter::packTile(Value tile, int64_t width) {
  SmallVector<Value> packed;
  for (ArrayRef<Value> rest = registers[tile]; !rest.empty();
       rest = rest.drop_front(width))
    packed.push_back(pack(builder, rest.take_front(width)));
  return packed;
}

void KernelEmitter::unpackTile(Value tile, ValueRange packed, int64_t width) {
  Registers scalars;
  for (Value piece : packed)
    scalars.append(unpack(builder, piece, width));
  registers[tile] = std::move(scalars);
}

SmallVector<Value> KernelEmitter::packCarried(Operation *op, ValueRange tiles) {
  SmallVector<Value> packed;
  for (auto [tile, result] : llvm::zip(tiles, op->getResults()))
    packed.append(packTile(tile, getPackWidth(result)));
  return packed;
}

void KernelEmitter::unpackCarried(Operation *op, ValueRange tiles,
                                  ValueRange packed) {
  for (auto [tile, result] : llvm::zip(tiles, op->getResults())) {
    int64_t width = getPackWidth(result);
    size_t pieces = getOwned(tile).size() / width;
    unpackTile(tile, packed.take_front(pieces), width);
    packed = packed.drop_front(pieces);
  }
}

/// Returns the copies of a step that `lag_matrix` has marked, last first, if
/// they alone touch an accumulator of the innermost `loop`.
static llvm::SetVector<Operation *> findLaggingSteps(scf::ForOp loop) {
  if (!loop.getOps<scf::ForOp>().empty())
    return {};
  for (auto [carried, yielded] :
       llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    llvm::SetVector<Operation *> steps;
    Value sum = yielded;
    for (auto step = sum.getDefiningOp<linalg::GenericOp>();
         step && step->hasAttr(kLagsAttrName) && sum.hasOneUse() &&
         isMatrixStep(step);
         step = sum.getDefiningOp<linalg::GenericOp>()) {
      steps.insert(step);
      sum = step.getOutputs().front();
    }
    if (sum == carried && sum.hasOneUse() && !steps.empty())
      return steps;
  }
  return {};
}

/// Leaves unrolling to the schedule. LLVM's AMD backend would unroll thousands
/// of instructions, which then run only once.
static void keepRolled(scf::ForOp loop) {
  MLIRContext *context = loop.getContext();
  auto never = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, never, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

void KernelEmitter::emit(scf::ForOp loop) {
  laggingSteps = findLaggingSteps(loop);
  auto last = laggingSteps.empty()
                  ? nullptr
                  : cast<linalg::GenericOp>(laggingSteps.front());
  SmallVector<Value> initial = packCarried(loop, loop.getInitArgs());
  size_t ownValues = initial.size();
  if (last)
    initial.append(createEmptyLag(*this, last));

  std::optional<APInt> known = loop.getStaticTripCount();
  Index count =
      known ? known->getSExtValue() : values.getIndex(loop.getUpperBound());
  Value end = indices.emitInteger(count);
  Value zero = arith::ConstantIntOp::create(builder, end.getType(), 0);
  Value one = arith::ConstantIntOp::create(builder, end.getType(), 1);
  auto emitted = scf::ForOp::create(
      builder, zero, end, one, initial,
      [&](OpBuilder &, Location, Value iteration, ValueRange carried) {
        indices.openScope();
        values.setIndex(loop.getInductionVar(),
                        indices.addVariable(iteration, count) *
                                *getConstantIntValue(loop.getStep()) +
                            *getConstantIntValue(loop.getLowerBound()));
        unpackCarried(loop, loop.getRegionIterArgs(), carried);
        lag = carried.drop_front(ownValues);
        emitBlock(*loop.getBody());
        SmallVector<Value> next = packCarried(loop, loop.getYieldedValues());
        next.append(std::exchange(lag, {}));
        scf::YieldOp::create(builder, next);
        indices.closeScope();
      });
  if (device.isAmd() && llvm::any_of(loop.getResults(), isMatrixSum))
    keepRolled(emitted);
  unpackCarried(loop, loop.getResults(), emitted.getResults());
  if (last) {
    delayCopies(*emitted.getBody());
    Value tile = loop.getResult(last->getUses().begin()->getOperandNumber());
    SmallVector<Value> sums = packTile(tile, getPackWidth(tile));
    finishLag(*this, last, sums,
              Lag(emitted.getResults().drop_front(ownValues)));
    unpackTile(tile, sums, getPackWidth(tile));
  }
}

void KernelEmitter::emit(scf::IfOp branch) {
  auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
  Index margin = algebra.simplifySign(values.getIndex(test.getLhs()) -
                                      values.getIndex(test.getRhs()));
  auto emitSide = [&](Block *side) {
    indices.openScope();
    emitBlock(*side);
    scf::YieldOp::create(
        builder, packCarried(branch, side->getTerminator()->getOperands()));
    indices.closeScope();
  };
  auto emitted = scf::IfOp::create(
      builder, indices.emitGuard(margin),
      [&](OpBuilder &, Location) { emitSide(branch.thenBlock()); },
      [&](OpBuilder &, Location) { emitSide(branch.elseBlock()); });
  unpackCarried(branch, branch.getResults(), emitted.getResults());
}

/// Whether `tile` comes from matrix instructions, and goes to something else.
static bool isFinishedProduct(Value tile) {
  return isMatrixSum(tile) && !llvm::all_of(tile.getUsers(), [](Operation *op) {
           return isa<scf::ForOp, scf::YieldOp>(op) || isMatrixStep(op);
         });
}

void KernelEmitter::emitBlock(Block &block) {
  for (Operation &op : block) {
    builder.setLoc(op.getLoc());
    indices.advance();
    llvm::TypeSwitch<Operation *>(&op)
        .Case<ReadOp, WriteOp, linalg::GenericOp, scf::ForOp, scf::IfOp>(
            [&](auto typed) { emit(typed); })
        .Case([&](ConvertOp convert) { emitConvert(*this, convert); })
        .Case([&](ReduceOp reduce) { emitReduce(*this, reduce); })
        .Case([&](CopyOp copy) { emitCopy(*this, copy); })
        .Case([&](WaitOp wait) { emitWait(*this, wait); })
        .Case([&](gpu::BarrierOp) { emitBarrier(*this); });
    for (Value tile : op.getResults())
      if (isFinishedProduct(tile))
        for (Value sum : packTile(tile, getPackWidth(tile)))
          pinMatrixResult(*this, sum);
  }
}

/// Moves `op` down to its first user. A prefetch then waits for its loads where
/// the tile is stored, and not before the arithmetic that should hide them.
static void sink(Operation *op) {
  Operation *first = nullptr;
  for (Operation *user : op->getUsers()) {
    user = op->getBlock()->findAncestorOpInBlock(*user);
    if (!first || user->isBeforeInBlock(first))
      first = user;
  }
  if (first)
    op->moveBefore(first);
}

SmallVector<Value> KernelEmitter::run() {
  for (BlockArgument buffer : kernel.getBuffers())
    values.setBuffer(
        buffer, function.getBody().addArgument(getFlatType(buffer.getType()),
                                               buffer.getLoc()));
  builder.setInsertionPoint(gpu::ReturnOp::create(builder));
  indices.openScope();
  for (Value size : getSizeArguments(kernel)) {
    Index index = indices.addSize(
        function.getBody().addArgument(builder.getI32Type(), size.getLoc()));
    values.setIndex(size, index);
    values.getSizes().add(size, index);
  }
  if (kernel.getBufferLoads() && hasBufferLoads(device))
    memory.useBufferLoads();
  int64_t ldsBuffers = emitLdsBuffers(*this);
  emitPosition(*this);
  emitBlock(*kernel.getBody());
  indices.closeScope();
  countWaits(*this);
  llvm::for_each(llvm::reverse(afterLoads), sink);

  TypeRange arguments = function.getBody().getArgumentTypes();
  function.setType(
      builder.getFunctionType(arguments.drop_back(ldsBuffers), {}));
  function->setAttr(gpu::GPUFuncOp::getNumWorkgroupAttributionsAttrName(),
                    builder.getI64IntegerAttr(ldsBuffers));
  Attribute virtualThreads = kernel->getAttr(kVirtualThreadsAttrName);
  function->setAttr(kVirtualThreadsAttrName,
                    virtualThreads ? virtualThreads
                                   : builder.getI64IntegerAttr(1));
  if (kernel.getResident())
    function->setAttr(kMinWorkgroupsAttrName, kernel.getResidentAttr());
  return llvm::to_vector(values.getInputs());
}

EmittedKernel autosched::emitKernel(OpBuilder &builder, KernelOp kernel,
                                    StringRef name, const Device &device) {
  auto function = gpu::GPUFuncOp::create(builder, kernel.getLoc(), name,
                                         builder.getFunctionType({}, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  return {function, KernelEmitter(kernel, function, device).run()};
}
