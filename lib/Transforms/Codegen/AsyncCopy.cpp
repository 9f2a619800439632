//===- AsyncCopy.cpp - Copies from memory straight to LDS -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "Lanes.h"
#include "autosched/Transforms/Analysis.h"

using namespace mlir;
using namespace autosched;

namespace {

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
  Transfer createTransfer(const Place &from, const Index &to);
  void emitThroughRegisters();

  Emission &emission;
  IndexAlgebra &algebra;
  ImplicitLocOpBuilder &b;
  CopyOp copy;
  Layout layout;
  int64_t vector, along;
  RankedTensorType tile;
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

Transfer CopyEmitter::createTransfer(const Place &from, const Index &to) {
  return {.source = emission.values.getBuffer(from.source),
          .from = from.offset,
          .guard = from.guard,
          .dest = emission.values.getBuffer(copy.getDest()),
          .to = to,
          .elements = vector};
}

/// For instructions in which each lane names its own destination.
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
    transfers.push_back(createTransfer(*from, to));
    transfers.back().spare =
        algebra.simplifySign(Index(tile.getNumElements() / chunk - 1) - number);
  }
  constexpr int64_t kSectorBytes = 32;
  Indices first = elements.front();
  first[along] = 0;
  std::optional<Place> row = locateSource(first);
  int64_t bytes = getElementBytes(tile);
  for (Transfer &transfer : transfers)
    transfer.isAligned =
        row && row->offset.getDivisor() * bytes % kSectorBytes == 0;
  return transfers;
}

/// For those in which a wave writes consecutive vectors. A swizzle is its own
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
  int64_t period = getLdsLayout(copy.getDest()).getPeriod();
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
    if (!from ||
        !canDescribe(from->source, emission.values.getBuffer(from->source)))
      return std::nullopt;
    transfers.push_back(createTransfer(
        *from, start + algebra.floorDiv(chunk, waveSize) * waveSize * vector));
  }
  return transfers;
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
  if (std::optional<DirectCopy> row =
          findDirectCopy(emission.device, vector * getElementBytes(tile));
      row && isPackable(tile.getElementType()))
    transfers = row->isConsecutive ? findConsecutive() : findScattered();
  // An instruction can write zeros instead, which keeps the loop one basic
  // block, and the counts of the waits the same in all iterations.
  if (transfers) {
    for (const Transfer &transfer : *transfers)
      emission.vendor->emitTransfer(transfer, margin);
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
  Index margin;
  if (copy.getMargin())
    margin = emission.algebra.simplifySign(
        emission.values.getIndex(copy.getMargin()));
  emission.copyCounts[copy] = emission.vendor->finishCopy(
      margin == -1 ? 0 : CopyEmitter(emission, copy).emit(margin));
}
