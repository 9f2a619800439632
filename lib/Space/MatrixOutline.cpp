//===- MatrixOutline.cpp - The matrix sketch's kernels in tile sizes ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MatrixSketch.h"
#include "autosched/Device/Copies.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

KernelOutline MatrixSketch::outline(const Point &point) const {
  const MatrixUnit &unit = point.instruction;
  int64_t owned = countAccumulators(point);
  KernelOutline kernel = startOutline(point);
  kernel.threads = getThreads(point);
  kernel.accumulatorBytes = owned * view.accumulatorBytes;
  kernel.instruction = unit;
  kernel.buffers = point.buffers;
  kernel.hasDynamicSteps = view.hasDynamicReduction;
  kernel.unroll = point.unroll;
  kernel.isAsync = point.isAsync;
  kernel.usesBufferLoads =
      view.fitsDescriptors &&
      (point.bufferLoads || (point.isAsync && hasBufferLoads(device)));
  // To refill a buffer in its own step, a cluster reads for the next one too.
  bool readsEarly = point.clusters > 1 && (point.isAsync || point.buffers == 1);
  bool holdsBuffer = point.clusters == 1 ||
                     (unit.isForWarpgroup() && point.prefetchesFragments);
  kernel.prefetchSteps *=
      point.isAsync ? point.buffers - 1 - holdsBuffer : point.prefetch;
  kernel.isStaggered = point.clusters > 0;
  kernel.prefetchesFragments = point.prefetchesFragments;
  kernel.limitsRegisters = point.limitsRegisters;

  Stretch &step = kernel.perStep;
  step.matrixMultiplyAdds = double(owned * point.depth * inputs.sums);
  if (!unit.isForWarpgroup())
    kernel.once.matrixMultiplyAdds =
        double(owned * unit.k * point.prefetchesFragments);
  auto outlineInput = [&](unsigned side, unsigned input) {
    KTileCopy copy = getCopy(point, side, input);
    if (unit.isForWarpgroup()) {
      int64_t lines = side ? point.columns * unit.n : unit.m;
      return copy.outline(step, kernel.threads, hasTail(point),
                          {.elements = point.rows * lines * point.depth /
                                       (unit.waves * device.waveSize),
                           .isReadByInstruction = true});
    }
    int64_t lines = std::max<int64_t>(
        copy.lines / (side ? point.wavesN : point.wavesM) / unit.lines, 1);
    int64_t share = point.depth / unit.groups, bytes = copy.input.elementBytes;
    int64_t acrossK = bytes != 2 ? 1 : readsByWave(device) ? 8 : 4;
    // The fragments of two rounds are in flight.
    int64_t fragments = readsByWave(device) ? 16 : unit.groups > 1 ? 32 : 64;
    if (point.clusters)
      fragments = std::max<int64_t>(
          share * factorBytes / point.clusters * (1 + readsEarly), 16);
    copy.outline(step, kernel.threads, hasTail(point),
                 {.elements = lines * share,
                  .readVector = copy.liesAlongK ? 16 / bytes : acrossK,
                  .heldBytes = lines * 4 *
                               countRegisters(
                                   std::min(share * factorBytes, fragments))});
    if (bytes != factorBytes || unit.input == MatrixType::TF32)
      step.arithmetic += double(lines * share);
  };
  for (unsigned side : {0, 1})
    for (unsigned input : inputs.ofSide[side])
      outlineInput(side, input);

  int64_t vector = unit.resultVector, run = unit.resultRun;
  if (point.foldsInLds()) {
    kernel.once.folds = {{.elements = owned,
                          .elementBytes = view.accumulatorBytes,
                          .parts = point.slices,
                          .vector = vector,
                          .isSpread = true}};
    vector = getVectorLimit(device, view.storedBytes);
    run = point.getTile(1);
  }
  int64_t widening = point.widensStores ? getWidening(point) : 1;
  kernel.output = outlineOutput(view, double(owned) / double(point.slices),
                                std::gcd(vector * widening, view.extents[n]),
                                run * widening);
  // Each doubling takes a shuffle and three selections for two registers.
  kernel.output.arithmetic +=
      double(llvm::Log2_64(widening) * view.storedBytes) / 2;
  return kernel;
}

KernelOutline MatrixSketch::outlineSums(unsigned side) const {
  KernelOutline kernel;
  kernel.grid = {divideCeilSigned(batches * view.extents[m + side], kSumTile)};
  kernel.threads = kSumTile * kSumTile;
  kernel.steps = double(divideCeilSigned(view.reduction, kernel.threads));
  kernel.perStep = {
      .inputs = {{.vector = kSumTile, .storedBytes = 1, .run = kernel.threads}},
      .arithmetic = 2 * kSumTile};
  kernel.once.folds = {{.elements = 1,
                        .elementBytes = view.accumulatorBytes,
                        .parts = kSumTile}};
  kernel.output = {.elements = 1};
  return kernel;
}

int64_t MatrixSketch::countResident(const Point &point) const {
  return getOccupancy(device, estimateFootprint(outline(point)))
      .workgroupsPerUnit;
}

Streaming MatrixSketch::getStreaming(const Point &point) const {
  // A tile's own workgroup folds its parts one after another.
  constexpr int64_t kMostParts = 4;
  int64_t slots = countSlots(point), tiles = countWorkgroups(point) % slots;
  return {tiles, std::min(slots, kMostParts * tiles)};
}

std::array<KernelOutline, 2>
MatrixSketch::outlineStreaming(const Point &point) const {
  auto [tiles, workgroups] = getStreaming(point);
  int64_t all = countWorkgroups(point), given = countSteps(point) - 1;
  int64_t owned = countAccumulators(point), parts = workgroups + tiles - 1;
  int64_t vector = point.instruction.resultVector;
  auto bytes = double(parts * point.getTile(0) * point.getTile(1) *
                      view.accumulatorBytes);

  KernelOutline shared = outline(point), own = shared;
  shared.grid = {workgroups};
  shared.steps = double(divideCeilSigned(tiles * given, workgroups));
  shared.output = {.elements = double(owned * parts) / double(workgroups),
                   .vector = vector,
                   .storedBytes = view.accumulatorBytes,
                   .run = point.instruction.resultRun};
  shared.distinctBytes += bytes;

  own.steps -= double(given * tiles) / double(all);
  int64_t units = device.getUnits();
  int64_t busiest =
      (all - tiles) / units * (given + 1) + divideCeilSigned(tiles, units);
  own.imbalance =
      double(busiest) / (own.steps * double(divideCeilSigned(all, units)));
  own.once.inputs.push_back(
      {.loads = divideCeilSigned(owned * parts, vector * all),
       .vector = vector,
       .storedBytes = view.accumulatorBytes,
       .run = point.instruction.resultRun});
  own.distinctBytes += bytes;
  return {shared, own};
}

int64_t MatrixSketch::countPersistent(const Point &point) const {
  int64_t tiles = countWorkgroups(point), slots = countSlots(point);
  // Other sizes have other numbers of tiles.
  if (view.isDynamic)
    return slots;
  int64_t fewest = divideCeilSigned(tiles, divideCeilSigned(tiles, slots));
  return std::min<int64_t>(llvm::alignTo(fewest, device.dies), slots);
}

KernelOutline MatrixSketch::outlinePersistent(const Point &point) const {
  // Tiles are dealt in advance, so no unit makes up for a slow one. The figure
  // is not fitted: it leaves to a trial whether the overlap gains more.
  constexpr double kFixedDealingCost = 1.03;
  KernelOutline kernel = outline(point);
  int64_t workgroups = countPersistent(point);
  double tiles = double(countWorkgroups(point)) / double(workgroups);
  kernel.grid = {workgroups};
  kernel.steps *= tiles;
  kernel.output.elements *= tiles;
  // The epilogue's addresses leave the loop over tiles, and stay in registers.
  constexpr int64_t kHoistedBytes = 128;
  if (point.instruction.isForWarpgroup())
    kernel.accumulatorBytes += kHoistedBytes;
  kernel.imbalance = kFixedDealingCost * std::ceil(tiles) / tiles;
  return kernel;
}

double MatrixSketch::getMissRate(const Point &point, int64_t resident) const {
  auto rows = double(countTiles(point, 0)),
       columns = double(countTiles(point, 1));
  double running =
      std::min(rows * columns, double(device.getUnits() * resident));
  double onXcd = std::max(running / double(device.dies), 1.0);
  // An XCD's tiles are consecutive, or spread over all that are running.
  double window = point.xcds > 1 ? onXcd : running;
  rows =
      std::min({rows, onXcd, std::max(double(point.group), window / columns)});
  columns = std::min({columns, onXcd, std::max(window / rows, 1.0)});
  auto tileM = double(point.getTile(0)), tileN = double(point.getTile(1));
  return (rows * tileM + columns * tileN) / (onXcd * (tileM + tileN));
}

KernelProfiles MatrixSketch::estimate(ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  KernelProfiles kernels;
  for (unsigned side : {0, 1})
    if (needsSums[side])
      kernels.push_back(estimateKernel(outlineSums(side), device));
  auto addProduct = [&](const KernelOutline &outlined) {
    KernelProfile &product =
        kernels.emplace_back(estimateKernel(outlined, device));
    int64_t resident =
        getOccupancy(device, product.footprint).workgroupsPerUnit;
    product.l2MissRate = getMissRate(point, std::max<int64_t>(resident, 1));
  };
  if (point.streams)
    llvm::for_each(outlineStreaming(point), addProduct);
  else
    addProduct(point.persists ? outlinePersistent(point) : outline(point));
  // Nothing loads a residual ahead, so each further tile waits for it. In
  // trials on an H100, that took as long as so many barriers.
  constexpr int64_t kResidualBarriers = 16;
  if (point.persists && point.instruction.isForWarpgroup())
    kernels.back().once.barriers +=
        double(kResidualBarriers * view.residuals) *
        (double(countWorkgroups(point)) / double(countPersistent(point)) - 1);
  if (point.splitK > 1)
    kernels.push_back(estimateKernel(
        CombineKernel(view, device, point.splitK).outline(), device));
  return kernels;
}
