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
  digits.push_back(layout.getRun());
  int64_t chunks = llvm::product_of(digits);

  std::vector<Indices> elements;
  for (int64_t first = 0; first < chunks; first += threads) {
    Indices position = algebra.delinearize(algebra.mod(thread + first, chunks),
                                           toIndices(digits));
    Indices element(position.begin() + 1, position.end() - 1);
    element[along] = (position.front() * layout.getRun() + position.back()) *
                     layout.getVector();
    for (int64_t lane = 0; lane < layout.getVector(); ++lane) {
      elements.push_back(element);
      element[along] = element[along] + 1;
    }
  }
  return elements;
}

std::vector<Indices> autosched::getOwnedElements(IndexAlgebra &algebra,
                                                 RankedTensorType tile,
                                                 const Index &thread,
                                                 int64_t threads) {
  if (auto blocked = dyn_cast<BlockedAttr>(tile.getEncoding()))
    return getOwned(algebra, tile.getShape(), blocked, thread);
  return getOwned(algebra, tile.getShape(),
                  cast<CyclicAttr>(tile.getEncoding()), thread, threads);
}

int64_t autosched::getPackWidth(RankedTensorType tile) {
  auto blocked = dyn_cast<BlockedAttr>(tile.getEncoding());
  if (!blocked || tile.getRank() == 0 ||
      !isVectorElement(tile.getElementType()))
    return 1;
  return std::gcd(blocked.getPiece().back(), 4);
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
