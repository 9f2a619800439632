//===- ElementTypes.h - The layout of each element type -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_TENSORS_ELEMENTTYPES_H
#define AUTOSCHED_LIB_RUNTIME_TENSORS_ELEMENTTYPES_H

#include "autosched/Runtime/Tensor.h"

#include <cstring>

namespace autosched::runtime {

/// Which bit patterns of a narrow float are not finite.
enum class NonFinite : uint8_t {
  /// The top exponent holds infinity and the NaNs.
  Ieee,
  /// No infinity; NaN has all bits set.
  NanAllOnes,
  /// No infinity; NaN takes the place of negative zero.
  NanNegativeZero,
};

/// A float of 8 or 16 bits.
struct NarrowFloat {
  int exponentBits;
  int mantissaBits;
  int bias;
  NonFinite nonFinite = NonFinite::Ieee;

  double decode(uint32_t bits) const;
  /// Rounds `value`, which must be in range, to the nearest.
  uint32_t encode(double value) const;
};

struct ElementInfo {
  std::string_view name;
  uint8_t sizeBytes;
  /// NumPy's letter: b, i, f, c, or V for a type that it lacks.
  char numpyKind;
  double tolerance = 0;
  std::optional<NarrowFloat> narrowFloat = std::nullopt;

  /// A complex element counts as two real components.
  size_t getComponentBytes() const {
    return numpyKind == 'c' ? sizeBytes / 2 : sizeBytes;
  }
};

const ElementInfo &getInfo(ElementType type);

template <typename T>
T loadElement(const std::byte *data, size_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

/// The SplitMix64 generator's value number `index`, for the state `seed`.
inline uint64_t splitMix(uint64_t seed, uint64_t index) {
  uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_TENSORS_ELEMENTTYPES_H
