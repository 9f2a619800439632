//===- AsyncCopy.cpp - Copies from memory straight to LDS -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "Lanes.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace autosched;

namespace {

/// One vector that a thread copies.
struct Transfer {
  Place from;
  /// On AMD it is where the wave's first lane writes.
  Index to;
  /// Negative in a thread that is left over, and would repeat another's vector.
  Index spare;
};

class CopyEmitter {
public:
  CopyEmitter(Emission &emission, CopyOp copy)
      : emission(emission), algebra(emission.algebra), b(emission.builder),
        copy(copy), layout(copy.getLayout().getValue()),
        vector(layout.registers.back().radix),
        along(layout.registers.back().dim), tile(copy.getTile().getType()),
        reader(emission.createReader()),
        mapping(algebra, copy.getMap(),
                emission.values.getIndices(copy.getSymbols()),
                toIndices(tile.getShape()),
                toIndices(getShape(copy.getDest()))) {}

  /// Copies nothing that matters if `margin` is negative. Returns how many
  /// asynchronous instructions that takes.
  int64_t emit(const Index &margin);

private:
  using Transfers = std::optional<std::vector<Transfer>>;

  std::vector<Indices> getOwned(const Index &thread, int64_t threads) {
    return getOwnedElements(algebra, layout, tile.getRank(), thread, threads);
  }
  std::optional<Place> locateSource(const Indices &element);
  Transfers findScattered();
  Transfers findConsecutive();
  void emitTransfer(const Transfer &transfer, const Index &margin);
  void emitThroughRegisters();

  Emission &emission;
  IndexAlgebra &algebra;
  ImplicitLocOpBuilder &b;
  CopyOp copy;
  Layout layout;
  int64_t vector, along;
  RankedTensorType tile;
  bool bypassesL1 = false;
  ElementReader reader;
  Mapping mapping;
};

} // namespace

std::optional<Place> CopyEmitter::locateSource(const Indices &element) {
  std::optional<Place> place =
      reader.locateVector(copy.getTile(), element, along, vector);
  if (place && isa<MemRefType>(place->source.getType()))
    return std::nullopt;
  return place;
}

/// For NVIDIA, where each lane names its own destination.
CopyEmitter::Transfers CopyEmitter::findScattered() {
  std::vector<Transfer> transfers;
  std::vector<Indices> elements = getOwned(emission.thread, emission.threads);
  int64_t chunk = countValues(layout.registers);
  for (auto [i, element] : llvm::enumerate(elements)) {
    Element target = mapping.applyGuarded(element);
    Index to = emission.values.getOffset(copy.getDest(), target.indices);
    int64_t lane = int64_t(i) % vector;
    if (!target.guard.empty() || (lane > 0 && to != transfers.back().to + lane))
      return std::nullopt;
    if (lane > 0)
      continue;
    std::optional<Place> from = locateSource(element);
    if (!from || to.getDivisor() % vector != 0)
      return std::nullopt;
    Index number = emission.thread + int64_t(i) / chunk * emission.threads;
    transfers.push_back(
        {*from, to,
         algebra.simplifySign(Index(tile.getNumElements() / chunk - 1) -
                              number)});
  }
  // Rows that start within a sector load 1.4 times as fast through the L1.
  constexpr int64_t kSectorBytes = 32;
  Indices first = elements.front();
  first[along] = 0;
  std::optional<Place> row = locateSource(first);
  int64_t bytes = getElementBytes(tile);
  bypassesL1 = vector * bytes == 16 && row &&
               row->offset.getDivisor() * bytes % kSectorBytes == 0;
  return transfers;
}

/// For AMD, where a wave writes consecutive vectors. A swizzle is its own
/// inverse, so it can as well choose what each lane loads.
CopyEmitter::Transfers CopyEmitter::findConsecutive() {
  int64_t elements = tile.getNumElements(), chunks = elements / vector;
  int64_t waveSize = emission.device.waveSize;
  Indices shape = toIndices(tile.getShape());
  Indices anywhere = llvm::map_to_vector<4>(
      shape, [&](const Index &size) { return algebra.createVariable(size); });
  Element target = mapping.applyGuarded(anywhere);
  for (Indices *list : {&shape, &anywhere})
    std::rotate(list->begin() + along, list->begin() + along + 1, list->end());
  Indices destShape = toIndices(getShape(copy.getDest()));
  Index start = algebra.linearize(
      mapping.applyGuarded(Indices(shape.size())).indices, destShape);
  int64_t period = getSwizzlePeriod(copy.getDest());
  if (!target.guard.empty() ||
      algebra.linearize(target.indices, destShape) !=
          start + algebra.linearize(anywhere, shape) ||
      layout.threads.back() !=
          Digit{shape.back().constant / vector, along, vector} ||
      layout.registers.size() != 1 || chunks % waveSize != 0 ||
      emission.threads % waveSize != 0 || elements % period != 0 ||
      start.getDivisor() % std::max(period, vector) != 0)
    return std::nullopt;

  std::vector<Transfer> transfers;
  for (int64_t first = 0; first < chunks; first += emission.threads) {
    Index chunk = algebra.mod(emission.thread + first, chunks);
    Index loaded = algebra.floorDiv(
        emission.values.swizzle(copy.getDest(), chunk * vector), vector);
    std::optional<Place> from = locateSource(getOwned(loaded, chunks).front());
    if (!from || !getOutsideIndex(emission.values.getBuffer(from->source)))
      return std::nullopt;
    transfers.push_back(
        {*from, start + algebra.floorDiv(chunk, waveSize) * waveSize * vector});
  }
  return transfers;
}

void CopyEmitter::emitTransfer(const Transfer &transfer, const Index &margin) {
  IndexEmitter &indices = emission.indices;
  const auto &[source, offset, guard] = transfer.from;
  Value buffer = emission.values.getBuffer(source);
  Value lds = emission.values.getBuffer(copy.getDest());
  Value to = indices.emitOffsetInParts(transfer.to, getShape(lds).front());
  int64_t size = getShape(buffer).front(), count = vector;
  Guard needs = guard;
  if (margin != 0)
    needs.push_back(margin);
  if (emission.device.isAmd()) {
    auto [from, scalar] =
        indices.emitBufferOffset(offset, size, needs, *getOutsideIndex(buffer));
    if (scalar)
      from = arith::AddIOp::create(b, from, scalar);
    from = arith::IndexCastUIOp::create(b, b.getIndexType(), from);
    buffer =
        amdgpu::FatRawBufferCastOp::create(b, buffer, /*validBytes=*/Value(),
                                           /*cacheSwizzleStride=*/Value());
    amdgpu::GatherToLDSOp::create(
        b, buffer, from, lds, to,
        VectorType::get(count, tile.getElementType()));
    return;
  }
  Value present;
  if (!needs.empty()) {
    Value all = arith::ConstantIndexOp::create(b, count);
    present = arith::SelectOp::create(b, indices.emitGuard(needs), all,
                                      arith::ConstantIndexOp::create(b, 0));
  }
  Value from = indices.emitOffset(offset, size, guard);
  // Two copies in flight to one place are a race, even of equal values.
  OpBuilder::InsertionGuard restore(b);
  if (transfer.spare != 0)
    b.setInsertionPointToStart(
        scf::IfOp::create(b, indices.emitGuard(transfer.spare),
                          /*withElseRegion=*/false)
            .thenBlock());
  nvgpu::DeviceAsyncCopyOp::create(b, lds, to, buffer, from,
                                   b.getIndexAttr(count), present,
                                   bypassesL1 ? b.getUnitAttr() : nullptr);
}

void CopyEmitter::emitThroughRegisters() {
  for (const Indices &element : getOwned(emission.thread, emission.threads)) {
    Element target = mapping.applyGuarded(element);
    emission.memory.store(
        reader.read(copy.getTile(), {element, {}}),
        emission.values.getBuffer(copy.getDest()),
        emission.values.getOffset(copy.getDest(), target.indices),
        target.guard);
  }
  emission.memory.flush();
}

int64_t CopyEmitter::emit(const Index &margin) {
  Transfers transfers;
  if (isPackable(tile.getElementType()) &&
      canCopyToLds(emission.device, vector * getElementBytes(tile)))
    transfers = emission.device.isAmd() ? findConsecutive() : findScattered();
  // An instruction can write zeros instead, which keeps the loop one basic
  // block, and the counts of the waits the same in all iterations.
  if (transfers) {
    for (const Transfer &transfer : *transfers)
      emitTransfer(transfer, margin);
    return std::ssize(*transfers);
  }
  OpBuilder::InsertionGuard restore(b);
  if (margin != 0)
    b.setInsertionPointToStart(
        scf::IfOp::create(b, emission.indices.emitGuard(margin),
                          /*withElseRegion=*/false)
            .thenBlock());
  emitThroughRegisters();
  return 0;
}

void autosched::emitCopy(Emission &emission, CopyOp copy) {
  ImplicitLocOpBuilder &b = emission.builder;
  Index margin;
  if (copy.getMargin())
    margin = emission.algebra.simplifySign(
        emission.values.getIndex(copy.getMargin()));
  int64_t loads = margin == -1 ? 0 : CopyEmitter(emission, copy).emit(margin);
  // NVIDIA's waits count groups, so an empty copy needs one too. AMD's count
  // instructions, which must therefore stay in order.
  if (!emission.device.isAmd()) {
    NVVM::CpAsyncCommitGroupOp::create(b);
  } else if (loads > 0) {
    using enum amdgpu::sched_barrier_opt_enum;
    emission.asyncLoads[copy] = loads;
    amdgpu::SchedBarrierOp::create(b, non_mem_non_sideffect | all_ds);
  }
}

void autosched::emitWait(Emission &emission, WaitOp wait) {
  ImplicitLocOpBuilder &b = emission.builder;
  if (!emission.device.isAmd())
    NVVM::CpAsyncWaitGroupOp::create(b, wait.getPending());
  else if (emission.device.asyncCopyBytes > 0)
    emission.waits.emplace_back(wait, amdgpu::MemoryCounterWaitOp::create(
                                          b, /*load=*/b.getI32IntegerAttr(0),
                                          nullptr, nullptr, nullptr, nullptr));
}

/// Returns the fewest instructions that the last `copies` before `point` take,
/// on any path. Too few only make a wait longer.
static int64_t countLoads(const Emission &emission, Operation *point,
                          int64_t copies) {
  int64_t loads = 0;
  for (Operation *op = point->getPrevNode(); op && copies > 0;
       op = op->getPrevNode()) {
    if (isa<CopyOp>(op)) {
      loads += emission.asyncLoads.lookup(op);
      --copies;
    } else if (op->walk([](CopyOp) {
                   return WalkResult::interrupt();
                 }).wasInterrupted()) {
      return loads;
    }
  }
  auto loop = dyn_cast<scf::ForOp>(point->getParentOp());
  if (copies == 0 || !loop || loop.getOps<CopyOp>().empty())
    return loads;
  return loads + std::min(countLoads(emission, loop, copies),
                          countLoads(emission, loop.getBody()->getTerminator(),
                                     copies));
}

void autosched::countWaits(Emission &emission) {
  // The counter also includes other loads, which only makes a wait longer.
  constexpr int64_t kMostInFlight = 63;
  for (auto [wait, emitted] : emission.waits) {
    int64_t copies = std::min<int64_t>(wait.getPending(), kMostInFlight);
    cast<amdgpu::MemoryCounterWaitOp>(emitted).setLoad(
        std::min(countLoads(emission, wait, copies), kMostInFlight));
  }
}

static bool isCopy(Operation &op) {
  if (auto masked = dyn_cast<scf::IfOp>(op))
    return llvm::hasSingleElement(masked.thenBlock()->without_terminator()) &&
           isCopy(masked.thenBlock()->front());
  return isa<nvgpu::DeviceAsyncCopyOp, NVVM::CpAsyncCommitGroupOp>(op);
}

void autosched::delayCopies(Block &block) {
  SmallVector<Operation *> copies, reads;
  for (Operation &op : block) {
    if (isCopy(op) && reads.empty())
      copies.push_back(&op);
    else if (isa<nvgpu::LdMatrixOp>(op) && !copies.empty())
      reads.push_back(&op);
    else if (!copies.empty() && !isMemoryEffectFree(&op) &&
             !isa<LLVM::CallIntrinsicOp>(op))
      break;
  }
  // They stay together, since the assembler pads each change from read to copy.
  if (!reads.empty())
    for (Operation *copy : llvm::reverse(copies))
      copy->moveAfter(reads[(reads.size() - 1) / 4]);
}
