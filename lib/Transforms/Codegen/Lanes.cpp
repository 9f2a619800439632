//===- Lanes.cpp - Which elements of a tile a thread holds ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lanes.h"
#include "Memory.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace autosched;

void autosched::forEachPoint(ArrayRef<int64_t> shape,
                             function_ref<void(ArrayRef<int64_t>)> visit) {
  SmallVector<int64_t> strides = computeSuffixProduct(shape);
  for (int64_t point : llvm::seq(llvm::product_of(shape)))
    visit(delinearize(point, strides));
}

static std::vector<Indices> getOwned(IndexAlgebra &algebra,
                                     ArrayRef<int64_t> tile, BlockedAttr layout,
                                     const Index &thread) {
  // A thread's number is its cluster's position, then its own within that.
  SmallVector<int64_t> digits;
  for (auto [threads, cluster] :
       llvm::zip(layout.getThreads(), layout.getCluster()))
    digits.push_back(threads / cluster);
  llvm::append_range(digits, layout.getCluster());
  Indices position = algebra.delinearize(thread, toIndices(digits));

  size_t rank = tile.size();
  SmallVector<int64_t> share;
  for (auto [size, threads] : llvm::zip(tile, layout.getThreads()))
    share.push_back(size / threads);
  std::vector<Indices> elements;
  forEachPoint(share, [&](ArrayRef<int64_t> point) {
    Indices &element = elements.emplace_back();
    for (size_t dim = 0; dim < rank; ++dim) {
      int64_t piece = layout.getPiece()[dim];
      Index owner =
          position[dim] * layout.getCluster()[dim] + position[rank + dim];
      int64_t repeat = point[dim] / piece;
      element.push_back((owner + repeat * layout.getThreads()[dim]) * piece +
                        point[dim] % piece);
    }
  });
  return elements;
}

static std::vector<Indices> getOwned(IndexAlgebra &algebra,
                                     ArrayRef<int64_t> tile, CyclicAttr layout,
                                     const Index &thread, int64_t threads) {
  int64_t along = layout.getAlong();
  SmallVector<int64_t> digits = {tile[along] / layout.getVector() /
                                 layout.getRun()};
  llvm::append_range(digits, tile);
  digits[along + 1] = 1;
  int64_t across =
      layout.getDepth() > 1 ? layout.getAcross(std::ssize(tile)) : along;
  digits[across + 1] /= layout.getDepth();
  digits.push_back(layout.getRun());
  int64_t chunks = llvm::product_of(digits);

  std::vector<Indices> elements;
  for (int64_t first = 0; first < chunks; first += threads) {
    Indices position = algebra.delinearize(algebra.mod(thread + first, chunks),
                                           toIndices(digits));
    Indices element(position.begin() + 1, position.end() - 1);
    element[along] = (position.front() * layout.getRun() + position.back()) *
                     layout.getVector();
    element[across] = element[across] * layout.getDepth();
    forEachPoint({layout.getDepth(), layout.getVector()},
                 [&](ArrayRef<int64_t> point) {
                   Indices &owned = elements.emplace_back(element);
                   owned[across] = owned[across] + point[0];
                   owned[along] = owned[along] + point[1];
                 });
  }
  return elements;
}

const MatrixInstruction *autosched::findInstruction(MatrixAttr layout,
                                                    const Device &device) {
  for (const MatrixInstruction &candidate : device.matrixInstructions)
    if (layout.getInstruction() ==
            ArrayRef{candidate.m, candidate.n, candidate.k} &&
        getMatrixType(layout.getInput()) == candidate.input &&
        getBitWidth(candidate.accumulator) >= 32)
      return &candidate;
  return nullptr;
}

WaveBlock::WaveBlock(IndexAlgebra &algebra, RankedTensorType tile,
                     const Index &thread, const Device &device) {
  auto layout = cast<MatrixAttr>(tile.getEncoding());
  instruction = *findInstruction(layout, device);
  lanes = getMatrixLanes(device, instruction);
  origin = algebra.delinearize(algebra.floorDiv(thread, device.waveSize),
                               toIndices(layout.getWaves()));
  for (auto [first, size, waves] :
       llvm::zip(origin, tile.getShape(), layout.getWaves())) {
    counts.push_back(size / waves);
    first = first * counts.back();
  }
  counts.end()[-2] /= instruction.m;
  counts.end()[-1] /= instruction.n;
  lane = algebra.mod(thread, device.waveSize);
  line = algebra.mod(algebra.floorDiv(thread, lanes.lineStride), lanes.lines);
  group =
      algebra.mod(algebra.floorDiv(thread, lanes.groupStride), lanes.groups);
}

/// Lists the results of one instruction after another, each in the order of its
/// registers.
static std::vector<Indices> getOwned(const WaveBlock &block) {
  const MatrixLanes &lanes = block.lanes;
  size_t rank = block.origin.size();
  SmallVector<int64_t> grains(rank - 2, 1);
  grains.append({block.instruction.m, block.instruction.n});
  size_t lineDim = rank - 1 - lanes.linesAreRows,
         runDim = rank - 2 + lanes.linesAreRows;
  SmallVector<int64_t> shape = block.counts;
  shape.append({grains[lineDim] / lanes.lines,
                grains[runDim] / lanes.groups / lanes.run, lanes.run});

  std::vector<Indices> elements;
  forEachPoint(shape, [&](ArrayRef<int64_t> point) {
    Indices &element = elements.emplace_back(block.origin);
    for (auto [index, count, grain] : llvm::zip(element, point, grains))
      index = index + count * grain;
    element[lineDim] =
        element[lineDim] + block.line + point[rank] * lanes.lines;
    element[runDim] =
        element[runDim] +
        (block.group + point[rank + 1] * lanes.groups) * lanes.run +
        point[rank + 2];
  });
  return elements;
}

std::vector<Indices> autosched::getOwnedElements(IndexAlgebra &algebra,
                                                 RankedTensorType tile,
                                                 const Index &thread,
                                                 int64_t threads,
                                                 const Device &device) {
  if (auto blocked = dyn_cast<BlockedAttr>(tile.getEncoding()))
    return getOwned(algebra, tile.getShape(), blocked, thread);
  if (auto cyclic = dyn_cast<CyclicAttr>(tile.getEncoding()))
    return getOwned(algebra, tile.getShape(), cyclic, thread, threads);
  return getOwned(WaveBlock(algebra, tile, thread, device));
}

int64_t autosched::getPackWidth(RankedTensorType tile, const Device &device) {
  if (tile.getRank() == 0 || !isPackable(tile.getElementType()))
    return 1;
  if (auto cyclic = dyn_cast<CyclicAttr>(tile.getEncoding()))
    return std::gcd(cyclic.getVector(), 16);
  if (auto matrix = dyn_cast<MatrixAttr>(tile.getEncoding()))
    return llvm::product_of(matrix.getInstruction().drop_back()) /
           device.waveSize;
  return isVectorElement(tile.getElementType())
             ? std::gcd(cast<BlockedAttr>(tile.getEncoding()).getPiece().back(),
                        4)
             : 1;
}

int64_t autosched::countHolders(Attribute layout, const Device &device) {
  if (auto blocked = dyn_cast_if_present<BlockedAttr>(layout))
    return llvm::product_of(blocked.getThreads());
  if (auto matrix = dyn_cast_if_present<MatrixAttr>(layout))
    return llvm::product_of(matrix.getWaves()) * device.waveSize;
  return 0;
}

int64_t autosched::getVirtualThreads(RankedTensorType tile) {
  auto blocked = dyn_cast<BlockedAttr>(tile.getEncoding());
  if (!blocked)
    return 1;
  return tile.getNumElements() / llvm::product_of(blocked.getThreads()) /
         llvm::product_of(blocked.getPiece());
}

std::optional<int64_t> autosched::getLaneMask(ShuffleOp shuffle) {
  RankedTensorType tile = shuffle.getType();
  auto layout = dyn_cast_if_present<BlockedAttr>(tile.getEncoding());
  if (!layout || layout.getThreads().front() != tile.getDimSize(0))
    return std::nullopt;
  auto mask = static_cast<int64_t>(shuffle.getMask());
  int64_t clustered = layout.getCluster().front();
  if (clustered > 1 && clustered % (2 * mask) != 0)
    return std::nullopt;
  mask *= llvm::product_of(
      (clustered > 1 ? layout.getCluster() : layout.getThreads()).drop_front());
  return llvm::isPowerOf2_64(mask) ? std::optional(mask) : std::nullopt;
}
