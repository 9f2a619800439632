//===- CheckKernel.cpp - What a kernel must be like to be emitted ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Preconditions.h"
#include "Kernel.h"
#include "KernelValues.h"
#include "Lanes.h"
#include "autosched/Transforms/Product.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

static bool hasLayout(Value value) { return !!getLaneLayout(value.getType()); }

static LogicalResult checkSymbols(Operation *op, ValueRange symbols) {
  if (!llvm::all_of(symbols, isAnalyzableIndex))
    return op->emitError("a tile's position must be an affine function of the "
                         "loops and the workgroup's position");
  return success();
}

/// A reduction into a matrix layout must be one for that layout's instruction.
static LogicalResult checkMatrixStep(linalg::GenericOp op, MatrixAttr layout,
                                     const Device &device) {
  llvm::Expected<Product> product = matchProduct(op, getNumerics(op));
  if (!product)
    return op.emitError(llvm::toString(product.takeError()));
  auto instructions = findMatrixInstructions(*product, device, getNumerics(op));
  if (!instructions)
    return op.emitError("the op cannot use matrix instructions: ")
           << llvm::toString(instructions.takeError());
  if (product->isQuantized() ||
      !llvm::is_contained(*instructions, *findInstruction(layout, device)))
    return op.emitError("the op's factors do not suit the instruction of ")
           << layout;
  int64_t depth = op.getStaticLoopRanges()[product->k];
  if (depth % layout.getInstruction().back() != 0)
    return op.emitError() << "an instruction that sums "
                          << layout.getInstruction().back()
                          << " terms does not divide a step of " << depth;
  return success();
}

static LogicalResult checkLayout(Operation *op, Attribute layout,
                                 int64_t threads, const Device &device) {
  if (countHolders(layout, device) > threads)
    return op->emitError() << "the tile is laid out for more than the kernel's "
                           << threads << " threads";
  auto matrix = dyn_cast_if_present<MatrixAttr>(layout);
  if (matrix && !findInstruction(matrix, device))
    return op->emitError() << device.chip << " lacks the instruction of "
                           << layout;
  if (matrix && threads % device.waveSize != 0)
    return op->emitError() << "matrix instructions need whole waves, but the "
                           << "kernel has " << threads << " threads";
  return success();
}

static LogicalResult checkCompute(linalg::GenericOp op, const Device &device) {
  if (llvm::Error error = checkTileable(op))
    return op.emitError(llvm::toString(std::move(error)));
  auto tile = cast<RankedTensorType>(op.getType(0));
  if (!isa_and_present<BlockedAttr, MatrixAttr>(tile.getEncoding()))
    return op.emitError("the op is in a kernel, but not bound to threads");
  if (isDynamic(op))
    return op.emitError("a dynamic reduction needs tile_reduction");
  if (op.hasIndexSemantics())
    return op.emitError("linalg.index cannot be used on a tile");
  AffineMap resultMap = op.getIndexingMapsArray().back();
  for (OpOperand &operand : op->getOpOperands()) {
    Attribute layout = getLaneLayout(operand.get().getType());
    if ((layout || op.isDpsInit(&operand)) &&
        (layout != tile.getEncoding() ||
         op.getMatchingIndexingMap(&operand) != resultMap))
      return op.emitError() << "operand " << operand.getOperandNumber()
                            << " is not held by the threads that use it";
  }
  if (auto matrix = dyn_cast<MatrixAttr>(tile.getEncoding());
      matrix && op.getNumReductionLoops() > 0)
    return checkMatrixStep(op, matrix, device);
  return success();
}

static LogicalResult checkLoop(scf::ForOp loop) {
  std::optional<APInt> count = loop.getStaticTripCount();
  if (count ? count->isZero() || !getConstantIntValue(loop.getLowerBound()) ||
                  !getConstantIntValue(loop.getStep())
            : !isZeroInteger(loop.getLowerBound()) ||
                  !isOneInteger(loop.getStep()) ||
                  !getSize(loop.getUpperBound(), loop))
    return loop.emitError("a loop in a kernel needs constant bounds, or to "
                          "count up to a size");
  if (!llvm::all_of(loop.getResults(), hasLayout))
    return loop.emitError("a loop in a kernel may carry only tiles that are "
                          "bound to threads");
  return success();
}

static LogicalResult checkShuffle(ShuffleOp shuffle, const Device &device) {
  std::optional<int64_t> mask = getLaneMask(shuffle);
  if (!mask || *mask >= device.waveSize)
    return shuffle.emitError()
           << "slices that are folded across lanes must each have their own "
              "threads, within one wave of "
           << device.waveSize << "; cluster them in bind_threads";
  return success();
}

/// Whether `op` only describes a tensor, for the reads that go through it.
static bool isLazy(Operation *op) {
  return op->getNumResults() == 1 && !isa<ReadOp>(op) &&
         isa<TensorType>(op->getResult(0).getType()) &&
         !hasLayout(op->getResult(0)) && getLazySources(op->getResult(0)) &&
         llvm::none_of(op->getOperands(), hasLayout);
}

static LogicalResult checkOp(Operation *op, const Device &device) {
  if (isLazy(op))
    return success();
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([](ReadOp read) -> LogicalResult {
        if (hasLayout(read.getSource()))
          return read.emitError("a tile in registers cannot be viewed");
        return checkSymbols(read, read.getSymbols());
      })
      .Case([](WriteOp write) -> LogicalResult {
        if (!hasLayout(write.getTile()))
          return write.emitError("the tile is not bound to threads");
        if (!write.getDest().getParentRegion()->getParentOfType<KernelOp>())
          return write.emitError("a kernel may write only its own buffers");
        return checkSymbols(write, write.getSymbols());
      })
      .Case([](CopyOp copy) -> LogicalResult {
        if (!copy.getDest().getDefiningOp<memref::AllocOp>())
          return copy.emitError("a copy must go to LDS");
        if (copy.getMargin() && failed(checkSymbols(copy, copy.getMargin())))
          return failure();
        return checkSymbols(copy, copy.getSymbols());
      })
      .Case([&](linalg::GenericOp generic) {
        return checkCompute(generic, device);
      })
      .Case(checkLoop)
      .Case([&](ShuffleOp shuffle) { return checkShuffle(shuffle, device); })
      .Case([](memref::AllocOp alloc) -> LogicalResult {
        MemRefType type = alloc.getType();
        if (!type.hasStaticShape() || !type.getLayout().isIdentity() ||
            !gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(type))
          return alloc.emitError("a kernel may allocate only static LDS");
        int64_t period = getSwizzlePeriod(alloc);
        if (!llvm::isPowerOf2_64(period) || type.getNumElements() % period != 0)
          return alloc.emitError("a swizzle's period must be a power of two "
                                 "that divides its buffer");
        return success();
      })
      .Case<gpu::BarrierOp, WaitOp, scf::YieldOp>(
          [](auto) { return success(); })
      .Default([](Operation *other) -> LogicalResult {
        // These are emitted where they are used.
        if (isMemoryEffectFree(other) && other->getNumResults() == 1 &&
            !hasLayout(other->getResult(0)) &&
            (other->hasTrait<OpTrait::ConstantLike>() ||
             isAnalyzableIndex(other->getResult(0))))
          return success();
        return other->emitError()
               << other->getName() << " cannot be distributed to threads";
      });
}

/// Returns the scalar operations that `op` is unrolled to, for each thread.
static double getUnrolledSize(Operation *op, double threads) {
  auto multiply = [](ArrayRef<int64_t> sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
  };
  if (auto generic = dyn_cast<linalg::GenericOp>(op); generic && !isLazy(op)) {
    auto matrix = dyn_cast<MatrixAttr>(getLaneLayout(generic.getType(0)));
    bool isMatrixStep = matrix && generic.getNumReductionLoops() > 0;
    return multiply(generic.getStaticLoopRanges()) / threads /
           double(isMatrixStep ? matrix.getInstruction().back() : 1);
  }
  if (auto copy = dyn_cast<CopyOp>(op))
    return multiply(copy.getTile().getType().getShape()) / threads;
  if (auto read = dyn_cast<ReadOp>(op); read && hasLayout(read))
    return multiply(read.getType().getShape()) / threads;
  return 0;
}

LogicalResult autosched::checkKernel(KernelOp kernel, const Device &device) {
  if (!kernel.getThreads())
    return kernel.emitError("the schedule tiles this op to workgroups, but "
                            "does not bind it to threads");
  int64_t threads = *kernel.getThreads();
  double unrolledSize = 0;
  WalkResult result =
      kernel.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
        for (Type type : op->getResultTypes())
          if (failed(checkLayout(op, getLaneLayout(type), threads, device)))
            return WalkResult::interrupt();
        if (failed(checkOp(op, device)))
          return WalkResult::interrupt();
        unrolledSize += getUnrolledSize(op, threads);
        return isa<scf::ForOp>(op) ? WalkResult::advance() : WalkResult::skip();
      });
  if (result.wasInterrupted())
    return failure();

  // Beyond this LLVM takes minutes, for code that no instruction cache holds.
  constexpr int64_t kMaxUnrolledSize = 1 << 15;
  if (unrolledSize > kMaxUnrolledSize)
    return kernel.emitError()
           << llvm::formatv("each thread would do {0:f0} element operations "
                            "without a loop, but the limit is {1}; use smaller "
                            "tiles, more threads or tile_reduction",
                            unrolledSize, kMaxUnrolledSize)
                  .str();
  return success();
}
