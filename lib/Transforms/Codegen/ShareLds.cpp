//===- ShareLds.cpp - Lets buffers that are never live together overlap ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/LdsAccesses.h"
#include "Kernel.h"
#include "autosched/Transforms/Analysis.h"
#include "autosched/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "autosched-share-lds"

namespace autosched {
#define GEN_PASS_DEF_SHARELDSPASS
#include "autosched/Transforms/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

static constexpr int64_t kAlignment = 16;
/// Less rarely lets another workgroup fit, and buffers of their own tell the
/// backend which accesses are independent.
static constexpr int64_t kLeastSavedBytes = 1024;

namespace {

/// The barriers that every thread passes cut a kernel into phases.
struct LiveRange {
  memref::AllocOp buffer;
  /// In the order of first accesses.
  size_t number;
  int64_t firstPhase, lastPhase;
  int64_t bytes, offset = 0;
};

} // namespace

/// Whether each thread passes a barrier after all accesses up to and in `op`.
static bool endsPhase(Operation *op) {
  auto loop = dyn_cast_if_present<scf::ForOp>(op);
  if (!loop)
    return isa_and_present<gpu::BarrierOp>(op);
  auto followsBarrier = [](Operation *point) {
    do
      point = point->getPrevNode();
    while (point && !endsPhase(point) && getLdsAccesses(point).empty());
    return endsPhase(point);
  };
  std::optional<APInt> count = loop.getStaticTripCount();
  return followsBarrier(loop.getBody()->getTerminator()) &&
         ((count && !count->isZero()) || followsBarrier(loop));
}

static SmallVector<LiveRange> getLiveRanges(KernelOp kernel) {
  llvm::MapVector<Value, LiveRange> ranges;
  int64_t phase = 0;
  for (Operation &op : *kernel.getBody()) {
    for (const LdsAccess &access : getLdsAccesses(&op)) {
      auto buffer = access.buffer.getDefiningOp<memref::AllocOp>();
      if (!buffer.getType().hasStaticShape())
        continue;
      int64_t bytes = llvm::alignTo(buffer.getType().getNumElements() *
                                        getElementBytes(buffer.getType()),
                                    kAlignment);
      ranges.insert({buffer, {buffer, ranges.size(), phase, phase, bytes}})
          .first->second.lastPhase = phase;
    }
    phase += endsPhase(&op);
  }
  return llvm::to_vector(llvm::make_second_range(ranges));
}

/// Whether LDS has room for all workgroups at once, with `bytes` each. With
/// less, the backend would only give up registers for an occupancy that nothing
/// uses.
static bool holdsWholeGrid(const Device &device, KernelOp kernel,
                           int64_t bytes) {
  if (kernel.getDynamicGrid() || bytes > device.ldsBytes)
    return false;
  int64_t allocated =
      llvm::alignTo(bytes + device.ldsReservedBytes, device.ldsGranuleBytes);
  return llvm::divideCeilSigned(llvm::product_of(kernel.getGrid()),
                                device.getUnits()) <=
         device.ldsBytesPerUnit / allocated;
}

void autosched::shareLds(RewriterBase &rewriter, KernelOp kernel,
                         const Device *device) {
  kernel.walk([&](memref::AllocOp buffer) {
    rewriter.modifyOpInPlace(buffer,
                             [&] { buffer->removeAttr(kLdsOffsetAttrName); });
  });
  SmallVector<LiveRange> ranges = getLiveRanges(kernel);
  llvm::sort(ranges, [](const LiveRange &lhs, const LiveRange &rhs) {
    return std::pair(-lhs.bytes, lhs.number) <
           std::pair(-rhs.bytes, rhs.number);
  });

  // Each takes the lowest gap among the larger ones, which are kept by offset.
  SmallVector<LiveRange> placed;
  int64_t apart = 0, together = 0;
  for (LiveRange range : ranges) {
    for (const LiveRange &other : placed)
      if (other.firstPhase <= range.lastPhase &&
          range.firstPhase <= other.lastPhase &&
          other.offset < range.offset + range.bytes)
        range.offset = std::max(range.offset, other.offset + other.bytes);
    placed.insert(llvm::partition_point(placed,
                                        [&](const LiveRange &other) {
                                          return other.offset <= range.offset;
                                        }),
                  range);
    apart += range.bytes;
    together = std::max(together, range.offset + range.bytes);
  }
  LDBG() << apart << " bytes of LDS fit in " << together;
  if (apart - together < kLeastSavedBytes ||
      (device && holdsWholeGrid(*device, kernel, apart)))
    return;
  for (const LiveRange &range : placed)
    rewriter.modifyOpInPlace(range.buffer, [&] {
      range.buffer->setAttr(kLdsOffsetAttrName,
                            rewriter.getI64IntegerAttr(range.offset));
    });
}

namespace {

struct ShareLdsPass : autosched::impl::ShareLdsPassBase<ShareLdsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](KernelOp kernel) {
      shareLds(rewriter, kernel, /*device=*/nullptr);
    });
  }
};

} // namespace
