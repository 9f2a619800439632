//===- EmitKernel.cpp - Emits the code of one thread ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Steps/Builders.h"
#include "Emission.h"
#include "Kernel.h"
#include "Lanes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

namespace {

/// The scalars that a thread holds of a tile, as `getOwnedElements` lists them.
using Registers = SmallVector<Value>;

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
  void emit(ShuffleOp shuffle);
  void emit(scf::ForOp loop);

  std::vector<Indices> getOwned(Value tile) {
    return getOwnedElements(algebra, cast<RankedTensorType>(tile.getType()),
                            thread, threads, device);
  }
  int64_t getPackWidth(Value tile) const {
    return autosched::getPackWidth(cast<RankedTensorType>(tile.getType()),
                                   device);
  }
  void emitArithmetic(linalg::GenericOp op);
  SmallVector<Value> packTile(Value tile, int64_t width);
  void unpackTile(Value tile, ValueRange packed, int64_t width);
  SmallVector<Value> packCarried(ValueRange tiles);
  void unpackCarried(ValueRange tiles, ValueRange packed);

  DenseMap<Value, Registers> registers;
  /// Of the innermost loop, if it lags.
  llvm::SetVector<Operation *> laggingSteps;
  Lag lag;
  /// Ops that work on loaded values before their tile is used.
  SmallVector<Operation *> afterLoads;
  int64_t virtualThreads = 1;
};

} // namespace

void KernelEmitter::emit(ReadOp read) {
  if (!getLaneLayout(read.getType()))
    return;
  virtualThreads = std::max(virtualThreads, getVirtualThreads(read.getType()));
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
  int64_t holders =
      countHolders(write.getTile().getType().getEncoding(), device);
  for (auto [position, value] :
       llvm::zip_equal(getOwned(write.getTile()), registers[write.getTile()])) {
    Element element = mapping.applyGuarded(position);
    if (holders > 0 && holders < threads)
      element.guard.push_back(Index(holders - 1) - thread);
    memory.store(value, values.getBuffer(write.getDest()),
                 values.getOffset(write.getDest(), element.indices),
                 element.guard);
  }
  memory.flush();
}

/// Exchanges a scalar of any width, 32 bits at a time.
static Value emitShuffle(ImplicitLocOpBuilder &b, Value value, int32_t mask,
                         int32_t waveSize) {
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Type exact = b.getIntegerType(bits), word = b.getI32Type();
  Type padded = b.getIntegerType(llvm::alignTo(bits, 32));
  auto resize = [&](Value integer, Type type) {
    return convertScalarToDtype(b, b.getLoc(), integer, type,
                                /*isUnsignedCast=*/true);
  };
  Value whole = resize(b.createOrFold<arith::BitcastOp>(exact, value), padded);
  Value result = arith::ConstantIntOp::create(b, padded, 0);
  for (unsigned first = 0; first < bits; first += 32) {
    Value shift = arith::ConstantIntOp::create(b, padded, first);
    Value part = resize(b.createOrFold<arith::ShRUIOp>(whole, shift), word);
    part =
        gpu::ShuffleOp::create(b, part, mask, waveSize, gpu::ShuffleMode::XOR)
            .getShuffleResult();
    result = b.createOrFold<arith::OrIOp>(
        b.createOrFold<arith::ShLIOp>(resize(part, padded), shift), result);
  }
  return b.createOrFold<arith::BitcastOp>(value.getType(),
                                          resize(result, exact));
}

void KernelEmitter::emit(ShuffleOp shuffle) {
  auto mask = static_cast<int32_t>(*getLaneMask(shuffle));
  auto waveSize = static_cast<int32_t>(device.waveSize);
  Registers exchanged = registers[shuffle.getTile()];
  for (Value &value : exchanged)
    value = emitShuffle(builder, value, mask, waveSize);
  registers[shuffle] = std::move(exchanged);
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
  Attribute layout = getLaneLayout(op.getType(0));
  if (!layout)
    return;
  Value init = op.getOutputs().front(), result = op.getResult(0);
  if (isa<MatrixAttr>(layout) && op.getNumReductionLoops() > 0) {
    SmallVector<Value> sums = packTile(init, getPackWidth(init));
    Lag none;
    emitMatrixStep(*this, op, sums, laggingSteps.contains(op) ? lag : none);
    unpackTile(result, sums, getPackWidth(init));
  } else if (Registers sums = registers[init]; emitDotStep(*this, op, sums)) {
    registers[result] = std::move(sums);
  } else {
    emitArithmetic(op);
  }
  for (Value tile : op.getResults())
    memory.track(registers[tile]);
  memory.flush();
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
    if (getLaneLayout(tensor.getType()))
      return pack(builder, ArrayRef(registers[tensor]).slice(first, width));
    SmallVector<Value> lanes;
    for (const Indices &point : ArrayRef(points).slice(first, width))
      lanes.push_back(
          reader.read(tensor, {algebra.apply(maps[input], point, {}), {}}));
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
                    : reader.emitBody(op, arguments);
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

SmallVector<Value> KernelEmitter::packCarried(ValueRange tiles) {
  SmallVector<Value> packed;
  for (Value tile : tiles)
    packed.append(packTile(tile, getPackWidth(tile)));
  return packed;
}

void KernelEmitter::unpackCarried(ValueRange tiles, ValueRange packed) {
  for (Value tile : tiles) {
    int64_t width = getPackWidth(tile);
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
         isa<MatrixAttr>(getLaneLayout(sum.getType())) &&
         step.getNumReductionLoops() > 0;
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
  SmallVector<Value> initial = packCarried(loop.getInitArgs());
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
        unpackCarried(loop.getRegionIterArgs(), carried);
        lag = carried.drop_front(ownValues);
        emitBlock(*loop.getBody());
        SmallVector<Value> next = packCarried(loop.getYieldedValues());
        next.append(std::exchange(lag, {}));
        scf::YieldOp::create(builder, next);
        indices.closeScope();
      });
  if (device.isAmd() && llvm::any_of(loop.getResultTypes(), [](Type type) {
        return isa<MatrixAttr>(getLaneLayout(type));
      }))
    keepRolled(emitted);
  unpackCarried(loop.getResults(), emitted.getResults());
  if (last) {
    delayCopies(*emitted.getBody());
    Value tile = loop.getResult(last->getUses().begin()->getOperandNumber());
    SmallVector<Value> sums = packTile(tile, getPackWidth(tile));
    finishLag(*this, last, sums,
              Lag(emitted.getResults().drop_front(ownValues)));
    unpackTile(tile, sums, getPackWidth(tile));
  }
}

/// Whether `tile` comes from matrix instructions, and goes to something else.
static bool isFinishedProduct(Value tile) {
  auto accumulates = [](Operation *op) {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    return isa<scf::ForOp, scf::YieldOp>(op) ||
           (generic && generic.getNumReductionLoops() > 0);
  };
  return isa_and_present<MatrixAttr>(getLaneLayout(tile.getType())) &&
         accumulates(tile.getDefiningOp()) &&
         !llvm::all_of(tile.getUsers(), accumulates);
}

void KernelEmitter::emitBlock(Block &block) {
  for (Operation &op : block) {
    builder.setLoc(op.getLoc());
    indices.advance();
    llvm::TypeSwitch<Operation *>(&op)
        .Case<ReadOp, WriteOp, ShuffleOp, linalg::GenericOp, scf::ForOp>(
            [&](auto typed) { emit(typed); })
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
  llvm::for_each(llvm::reverse(afterLoads), sink);

  TypeRange arguments = function.getBody().getArgumentTypes();
  function.setType(
      builder.getFunctionType(arguments.drop_back(ldsBuffers), {}));
  function->setAttr(gpu::GPUFuncOp::getNumWorkgroupAttributionsAttrName(),
                    builder.getI64IntegerAttr(ldsBuffers));
  function->setAttr(kVirtualThreadsAttrName,
                    builder.getI64IntegerAttr(virtualThreads));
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
