//===- ContractionProfile.cpp - Count the work of a tiled contraction -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ContractionSketch.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

Footprint ContractionSketch::getFootprint(const Point &point) const {
  constexpr int64_t fixedRegisters = 16, registersPerAddress = 2;
  Footprint footprint{.threads = point.getThreads()};
  footprint.registers =
      fixedRegisters +
      countRegisters(point.rows * point.columns * view.accumulatorBytes);
  for (const SlabCopy &copy : getCopies(point)) {
    int64_t bytes = copy.input.elementBytes;
    footprint.ldsBytes += point.buffers * copy.getLdsBytes();
    int64_t loads = copy.countLoads(footprint.threads);
    int64_t owned = copy.isRight ? point.columns : point.rows;
    // Reads from LDS run one iteration ahead, or fetch several at once.
    int64_t iterations =
        copy.liesAlongK ? getVectorLimit(device, bytes) + 1 : 2;
    footprint.registers +=
        loads * (countRegisters(copy.promotion.vector * bytes) +
                 registersPerAddress) +
        countRegisters(owned * iterations * bytes);
  }
  if (point.slices > 1)
    footprint.ldsBytes += point.slices * point.getTileM() * point.getTileN() *
                          view.accumulatorBytes;
  return footprint;
}

int64_t ContractionSketch::getSqueezedRegisters(const Point &point) const {
  if (point.rows * point.columns < 32)
    return 0;
  Footprint footprint = getFootprint(point);
  int64_t resident = getOccupancy(device, footprint).workgroupsPerUnit;
  if (countWorkgroups(point) <= resident * device.getUnits())
    return 0;
  for (int64_t least = footprint.registers * 3 / 4; footprint.registers > least;
       --footprint.registers)
    if (getOccupancy(device, footprint).workgroupsPerUnit > resident)
      return footprint.registers;
  return 0;
}

/// Adds one step's copy from memory to LDS.
void ContractionSketch::addCopy(const SlabCopy &copy, const Point &point,
                                ThreadWork &work) const {
  int64_t vector = copy.promotion.vector, neighbours = copy.getNeighbours();
  auto loads = double(copy.countLoads(point.getThreads()));
  if (int64_t bytes = copy.input.storedBytes) {
    int64_t run =
        copy.getLoadedStride().elements == 1 ? neighbours * vector : 1;
    work.globalLoads += loads;
    work.globalBytes += double(copy.lines * copy.length * bytes) /
                        double(point.getThreads()) *
                        getSectorWaste(run * bytes);
  }

  // A load that may fall outside needs a comparison, and a select per element.
  int64_t checks = copy.getStrideOfK().checks + hasTail(point);
  work.addressing +=
      loads * double(2 + checks + (checks > 0 ? vector + 1 : 0)) +
      copy.countDividing(loads, hasTail(point));

  bool scatters = copy.loadsAlongK && !copy.liesAlongK;
  int64_t conflicts = scatters ? std::clamp<int64_t>(neighbours / 2, 1, 4) : 1;
  work.ldsWrites +=
      loads * double(copy.transposes() ? vector : 1) / double(copy.blockRows);
  if (copy.blockRows > 1)
    work.addressing += loads * double(vector) / 2;
  work.ldsWriteBytes +=
      loads * double(vector * copy.input.elementBytes * conflicts);
  work.ldsConflictBytes +=
      loads * double(vector * copy.input.elementBytes * (conflicts - 1));
}

/// Adds one step's reads from LDS.
void ContractionSketch::addReads(const SlabCopy &copy, const Point &point,
                                 ThreadWork &work) const {
  int64_t bytes = copy.input.elementBytes;
  int64_t owned = copy.isRight ? point.columns : point.rows;
  int64_t vector = std::gcd(copy.liesAlongK ? point.depth : owned,
                            getVectorLimit(device, bytes));
  double reads = double(owned * point.depth) / double(vector);
  int64_t bytesPerRead = vector * bytes;
  if (!device.isAmd() && point.threadsM % 2 == 0)
    bytesPerRead /= 2;
  work.ldsReads += reads;
  // Neighbours along k must be gathered into one register.
  if (!copy.liesAlongK)
    work.addressing +=
        double(owned * point.depth * (dotLength - 1)) / double(dotLength);
  work.ldsReadBytes += reads * double(std::max<int64_t>(bytesPerRead, 4));
}

SmallVector<KernelProfile, 2>
ContractionSketch::profile(ArrayRef<int64_t> decisions) const {
  Point point(decisions);
  KernelProfile kernel = startProfile(point);
  kernel.virtualThreads = llvm::product_of(getBinding(point).interleave);
  kernel.footprint = getFootprint(point);
  if (point.squeeze)
    kernel.footprint.registers = getSqueezedRegisters(point);
  kernel.isVectorized = point.columns % 2 == 0;
  kernel.arithmeticBits = 8 * view.widestBytes;

  auto owned = double(point.rows * point.columns);
  ThreadWork &step = kernel.perStep, &once = kernel.once;
  step.arithmetic = owned * double(point.depth) * view.arithmetic;
  step.addressing = double(4 * point.buffers) / double(point.unroll);
  step.barriers = point.buffers == 2 ? 1 : 2;
  once.addressing = 30 + owned;
  for (const SlabCopy &copy : getCopies(point)) {
    addCopy(copy, point, step);
    addReads(copy, point, step);
    if (kernel.prefetches)
      addCopy(copy, point, once);
  }
  once.addressing += 8 * step.globalLoads;
  // Squeezed code keeps fewer reads in flight.
  step.barriers += 0.5 * double(point.squeeze);

  int64_t vector = std::gcd(std::gcd(point.columns, view.extents[n]),
                            getVectorLimit(device, view.widestBytes));
  if (point.slices > 1) {
    once.barriers = 1;
    once.arithmetic = owned;
    once.ldsReads = once.ldsWrites += owned / double(vector);
    once.ldsReadBytes = once.ldsWriteBytes +=
        owned * double(view.accumulatorBytes);
  }
  addEpilogue(view, owned / double(point.slices), vector,
              vector * point.threadsN, once);
  if (point.ways == 1)
    return {kernel};
  return {kernel, CombineKernel(view, device, point.ways).profile()};
}
