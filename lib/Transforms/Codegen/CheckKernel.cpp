//===- CheckKernel.cpp - What a kernel must be like to be emitted ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Tiles.h"
#include "ElementReader.h"
#include "Kernel.h"
#include "Lanes.h"
#include "View.h"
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

static LogicalResult checkCompute(linalg::GenericOp op) {
  if (llvm::Error error = checkTileable(op))
    return op.emitError(llvm::toString(std::move(error)));
  auto tile = cast<RankedTensorType>(op.getType(0));
  if (!isa_and_present<BlockedAttr>(tile.getEncoding()))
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
      .Case(checkCompute)
      .Case(checkLoop)
      .Case([&](ShuffleOp shuffle) { return checkShuffle(shuffle, device); })
      .Case([](memref::AllocOp alloc) -> LogicalResult {
        MemRefType type = alloc.getType();
        if (!type.hasStaticShape() || !type.getLayout().isIdentity() ||
            !gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(type))
          return alloc.emitError("a kernel may allocate only static LDS");
        return success();
      })
      .Case<gpu::BarrierOp, scf::YieldOp>([](auto) { return success(); })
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
  if (auto generic = dyn_cast<linalg::GenericOp>(op); generic && !isLazy(op))
    return multiply(generic.getStaticLoopRanges()) / threads;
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
        if (failed(checkOp(op, device)))
          return WalkResult::interrupt();
        for (Type type : op->getResultTypes()) {
          auto blocked = dyn_cast_if_present<BlockedAttr>(getLaneLayout(type));
          if (blocked && llvm::product_of(blocked.getThreads()) > threads) {
            op->emitError()
                << "the tile is laid out for more than the kernel's " << threads
                << " threads";
            return WalkResult::interrupt();
          }
        }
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
