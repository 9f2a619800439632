//===- Tensor.cpp - The type and size of a tensor -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Tensor.h"

#include <algorithm>

namespace autosched::runtime {

Status TensorSpec::validate() const {
  if (elementType > ElementType::ComplexF64)
    return fail("element type ", int(elementType), " is unknown");
  if (shape.size() > maxRank)
    return fail("a tensor has rank ", shape.size(), ", but the limit is ",
                maxRank);
  // Far beyond any memory, and leaves room to add offsets without overflow.
  constexpr int64_t maxBytes = int64_t(1) << 56;
  int64_t sizeBytes = runtime::getSizeBytes(elementType);
  for (int64_t extent : shape) {
    if (extent < 0)
      return fail("the shape of ", str(), " has a negative extent");
    if (extent > maxBytes / sizeBytes)
      return fail("a tensor of type ", str(), " is too large");
    sizeBytes *= std::max<int64_t>(extent, 1);
  }
  return {};
}

bool TensorSpec::admits(ElementType type,
                        std::span<const int64_t> extents) const {
  return type == elementType &&
         std::ranges::equal(shape, extents, [](int64_t own, int64_t given) {
           return given >= 0 && (own == given || own == dynamicExtent);
         });
}

uint64_t TensorSpec::getNumElements() const {
  uint64_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}

uint64_t TensorSpec::getSizeBytes() const {
  return getNumElements() * runtime::getSizeBytes(elementType);
}

std::string TensorSpec::str() const {
  std::string text;
  for (int64_t extent : shape)
    text += extent == dynamicExtent ? "?x" : concat(extent, "x");
  return concat(text, getName(elementType));
}

} // namespace autosched::runtime
