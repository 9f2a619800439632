//===- MatrixProfile.cpp - What the matrix sketch's kernels cost ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MatrixSketch.h"
#include "llvm/ADT/SmallSet.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

Footprint MatrixSketch::getFootprint(const Point &point) const {
  constexpr int64_t fixedRegisters = 24;
  Footprint footprint{.threads = getThreads(point)};
  footprint.registers =
      fixedRegisters +
      countRegisters(countAccumulators(point) * view.accumulatorBytes);
  MatrixLayouts layouts = getMatrixLayouts(device, point.instruction);
  int64_t buffers = view.hasDynamicReduction
                        ? point.buffers
                        : std::min(point.buffers, countSteps(point));
  for (unsigned side : {0, 1}) {
    SlabCopy copy = getCopy(point, side);
    int64_t bytes = copy.input.elementBytes;
    footprint.ldsBytes += buffers * copy.getLdsBytes();
    int64_t loads = copy.countLoads(footprint.threads);
    footprint.registers +=
        point.isAsync
            ? loads
            : loads * (countRegisters(copy.promotion.vector * bytes) + 1);
    // The fragments of two rounds are in flight.
    int64_t lines = copy.lines / (side ? point.wavesN : point.wavesM) /
                    layouts.countLines();
    footprint.registers +=
        lines *
        countRegisters(std::min<int64_t>(
            point.depth * factorBytes / layouts.countGroups(),
            device.isAmd() ? (layouts.countGroups() > 1 ? 32 : 64) : 16));
  }
  if (point.foldsInLds())
    footprint.ldsBytes += point.slices * point.getTile(0) * point.getTile(1) *
                          view.accumulatorBytes;
  return footprint;
}

double MatrixSketch::getMissRate(const Point &point, int64_t resident) const {
  auto rows = double(countTiles(point, 0)),
       columns = double(countTiles(point, 1));
  double running =
      std::min(rows * columns, double(device.getUnits() * resident));
  double onDie = std::max(running / double(device.dies), 1.0);
  // The tiles of a die are spread over a window of consecutive ones.
  double window = point.dies > 1 ? onDie : running;
  rows =
      std::min({rows, onDie, std::max(double(point.group), window / columns)});
  columns = std::min({columns, onDie, std::max(window / rows, 1.0)});
  auto tileM = double(point.getTile(0)), tileN = double(point.getTile(1));
  return (rows * tileM + columns * tileN) / (onDie * (tileM + tileN));
}

/// Adds one step's copy from memory to LDS.
void MatrixSketch::addCopy(const SlabCopy &copy, const Point &point,
                           ThreadWork &work) const {
  int64_t vector = copy.promotion.vector, bytes = copy.input.elementBytes;
  auto loads = double(copy.countLoads(getThreads(point)));
  if (int64_t stored = copy.input.storedBytes) {
    int64_t run = copy.getLoadedStride().elements == 1
                      ? copy.getNeighbours() * vector
                      : 1;
    // Part of a cache line costs more than its share. Half lines take a sixth
    // of a large product's speed on an MI300X (ROCm/gfx950-gluon-tutorials).
    double extra = device.isAmd() && device.hasUnifiedRegisterFile ? 0.5 : 0.1;
    constexpr double lineBytes = 128;
    double piecesPerLine =
        lineBytes / double(std::max<int64_t>(run * stored, 32));
    work.globalLoads += loads;
    work.globalBytes += loads * double(vector * stored) *
                        getSectorWaste(run * stored) *
                        (1 + extra * std::max(piecesPerLine - 1, 0.0));
  }

  int64_t checks = copy.getStrideOfK().checks + 2 * hasTail(point);
  int64_t masks = point.isAsync || point.bufferLoads
                      ? 1
                      : 1 + countRegisters(vector * bytes);
  // AMD's loads to LDS are buffer loads.
  bool hasPointers = !point.bufferLoads && !(point.isAsync && device.isAmd());
  work.addressing +=
      loads * double(2 * hasPointers + checks + (checks > 0 ? masks : 0)) +
      copy.countDividing(loads, hasTail(point));

  double moved = loads * double(vector * bytes);
  work.ldsWriteBytes += moved;
  if (point.isAsync)
    return;
  if (!copy.transposes()) {
    work.ldsWrites += loads;
    return;
  }
  work.ldsWrites += loads * double(vector) / double(copy.blockRows);
  if (bytes < 4)
    work.addressing += moved / double(2 * bytes);
  if (!copy.swizzleRows) {
    work.ldsWriteBytes += 3 * moved;
    work.ldsConflictBytes += 3 * moved;
  }
}

/// Returns the lanes, of the first 32, whose 16-byte reads LDS serves together
/// with lane 0's (measured in nod-ai/amd-shark-ai, docs/empirical-lds).
static uint32_t getFirstReadGroup(const Device &device) {
  if (device.chip == "gfx950")
    return 0x0ff0f00f;
  return device.chip == "gfx942" || device.chip == "gfx1100" ? 0x00f0000f
                                                             : 0x000000ff;
}

/// Returns the cycles of a read in which `lines` lanes take a row each, and the
/// next ones the next 16 bytes of those rows, if there are several `groups`.
static int64_t countReadCycles(const Device &device, int64_t rowBytes,
                               int64_t lines, int64_t groups) {
  constexpr int64_t kChunkBytes = 16;
  uint32_t together = getFirstReadGroup(device);
  llvm::SmallSet<int64_t, 16> chunks;
  SmallVector<int64_t, 16> depths(4 * device.ldsBanks / kChunkBytes);
  for (int64_t lane = 0; lane < 32; ++lane) {
    int64_t chunk =
        lane % lines * rowBytes / kChunkBytes + lane / lines % groups;
    if ((together >> lane & 1) && chunks.insert(chunk).second)
      ++depths[chunk % std::ssize(depths)];
  }
  return *llvm::max_element(depths);
}

/// Adds one step's reads from LDS.
void MatrixSketch::addReads(const SlabCopy &copy, const Point &point,
                            ThreadWork &work) const {
  MatrixLayouts layouts = getMatrixLayouts(device, point.instruction);
  int64_t lines = copy.lines / (copy.isRight ? point.wavesN : point.wavesM) /
                  layouts.countLines();
  int64_t elementBytes = copy.input.elementBytes;
  int64_t share = point.depth / layouts.countGroups();
  auto bytes = double(lines * share * elementBytes);
  int64_t acrossK = elementBytes != 2 ? elementBytes : device.isAmd() ? 8 : 16;
  work.ldsReads += bytes / double(copy.liesAlongK ? 16 : acrossK);
  // A swizzle suits any group of lanes, but padding only consecutive ones.
  double conflicts = 0;
  if (device.isAmd() && copy.promotion.pad > 0 && copy.liesAlongK) {
    int64_t rowBytes = (copy.length + copy.promotion.pad) * elementBytes;
    conflicts =
        bytes * double(countReadCycles(device, rowBytes, layouts.countLines(),
                                       layouts.countGroups()) -
                       1);
  }
  // Two groups of 16 lanes that transpose the same lines meet in their banks.
  if (device.isAmd() && !copy.liesAlongK && layouts.countLines() == 16)
    conflicts = bytes;
  work.ldsReadBytes += bytes + conflicts;
  work.ldsConflictBytes += conflicts;
  if (elementBytes != factorBytes ||
      point.instruction.input == MatrixType::TF32)
    work.arithmetic += bytes / double(elementBytes);
}

KernelProfile MatrixSketch::profileSums(unsigned side) const {
  KernelProfile kernel;
  kernel.grid = {divideCeilSigned(batches * view.extents[m + side], kSumTile)};
  kernel.footprint = {.threads = kSumTile * kSumTile,
                      .ldsBytes = kSumTile * kSumTile * view.accumulatorBytes,
                      .registers = 32};
  kernel.steps = divideCeilSigned(view.reduction, kSumTile * kSumTile);
  kernel.perStep = {
      .arithmetic = 2 * kSumTile, .globalLoads = 1, .globalBytes = kSumTile};
  kernel.once = {.globalStores = 1, .barriers = 1};
  return kernel;
}

SmallVector<KernelProfile, 2>
MatrixSketch::profile(ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  KernelProfile kernel = startProfile(point);
  kernel.footprint = getFootprint(point);
  // On AMD, two buffers that are loaded directly hide a whole step, as two
  // slabs in registers do.
  kernel.prefetchSteps =
      point.isAsync ? std::max<int64_t>(point.buffers - !device.isAmd(), 1)
                    : point.prefetch;
  kernel.matrixFlopsPerClock =
      getMatrixFlopsPerClock(device, point.instruction);

  auto owned = double(countAccumulators(point));
  ThreadWork &step = kernel.perStep, &once = kernel.once;
  step.matrixMultiplyAdds = owned * double(point.depth);
  int64_t rounds = point.depth / point.instruction.k;
  step.arithmetic = double(point.rows * point.columns * rounds);
  step.addressing = 6 / double(point.unroll);
  // Squeezed code keeps fewer reads in flight. What a lag gains is known only
  // for NVIDIA.
  step.barriers = (point.buffers > 1 ? 1 : 2) + 0.1 * double(point.squeeze) -
                  (device.isAmd() ? 0 : 0.5) * double(point.lags);
  once.matrixMultiplyAdds = owned * double(point.instruction.k * point.lags);
  for (unsigned side : {0, 1}) {
    SlabCopy copy = getCopy(point, side);
    addCopy(copy, point, step);
    addReads(copy, point, step);
    if (kernel.prefetches)
      addCopy(copy, point, once);
  }
  // Each address moves on to the next buffer, unless that is a constant.
  if (point.buffers > point.unroll)
    step.addressing += (step.ldsReads + step.ldsWrites) / 2;
  int64_t resident = getOccupancy(device, kernel.footprint).workgroupsPerUnit;
  step.globalBytes *=
      1 + 0.25 * getMissRate(point, std::max<int64_t>(resident, 1));
  once.addressing += 50 + owned + 8 * step.globalLoads;

  MatrixLayouts layouts = getMatrixLayouts(device, point.instruction);
  int64_t vector = layouts.result.getContiguous(MatrixLayouts::N);
  int64_t run = vector * layouts.result.countThreadsAlong(MatrixLayouts::N);
  if (point.foldsInLds()) {
    once.barriers = 1;
    once.arithmetic = owned;
    once.ldsWrites += owned / double(vector);
    once.ldsReads = owned / 4;
    once.ldsReadBytes = owned * double(view.accumulatorBytes);
    once.ldsWriteBytes += once.ldsReadBytes;
    vector = getVectorLimit(device, view.storedBytes);
    run = point.getTile(1);
  }
  addEpilogue(view, owned / double(point.slices),
              std::gcd(vector, view.extents[n]), run, once);

  SmallVector<KernelProfile, 2> kernels;
  for (unsigned side : {0, 1})
    if (needsSums[side])
      kernels.push_back(profileSums(side));
  kernels.push_back(kernel);
  if (point.ways > 1)
    kernels.push_back(CombineKernel(view, device, point.ways).profile());
  return kernels;
}
