//===- Tensor.h - Element types and tensors in host memory ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_TENSOR_H
#define AUTOSCHED_RUNTIME_TENSOR_H

#include "autosched/Runtime/Result.h"

#include <cstddef>
#include <span>
#include <vector>

namespace autosched::runtime {

/// Launch plans store these numbers: only append. `I1` takes one byte, 0 or 1,
/// and `Index` eight.
enum class ElementType : uint8_t {
  I1,
  I8,
  I16,
  I32,
  I64,
  Index,
  F16,
  BF16,
  F32,
  F64,
  F8E4M3FN,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ,
  F8E4M3,
  F8E3M4,
  F8E4M3B11FNUZ,
  ComplexF32,
  ComplexF64,
};

/// The name that MLIR prints, such as `bf16` or `complex<f32>`.
std::string_view getName(ElementType type);
/// The inverse of `getName`.
std::optional<ElementType> parseElementType(std::string_view name);
size_t getSizeBytes(ElementType type);
bool isInteger(ElementType type);

/// In a signature, an extent that may differ from call to call.
inline constexpr int64_t dynamicExtent = -1;
/// NumPy's limit too.
inline constexpr size_t maxRank = 64;

/// A dense, row-major tensor's type. A scalar has rank 0.
struct TensorSpec {
  ElementType elementType = ElementType::F32;
  std::vector<int64_t> shape;

  /// Refuses unknown types, negative extents and sizes that overflow.
  Status validate() const;
  /// Whether a tensor has this type, in which an extent may be dynamic.
  bool admits(ElementType type, std::span<const int64_t> extents) const;
  uint64_t getNumElements() const;
  uint64_t getSizeBytes() const;
  /// Such as `4x8xf32`.
  std::string str() const;
  bool operator==(const TensorSpec &) const = default;
};

struct HostTensor {
  HostTensor() = default;
  /// Filled with zeros.
  explicit HostTensor(TensorSpec spec)
      : spec(std::move(spec)), bytes(this->spec.getSizeBytes()) {}

  TensorSpec spec;
  std::vector<std::byte> bytes;
};

/// What is known about the use of an input, to make random values suit it.
struct RandomHints {
  /// How many elements of a parameter are summed into one output. With 0 it is
  /// guessed from the shape.
  uint64_t fanIn = 0;
  /// Inclusive bounds of integers; narrowed to what the type can hold.
  int64_t minInteger = 0;
  int64_t maxInteger = 3;

  bool operator==(const RandomHints &) const = default;
};

/// Draws uniform values that depend on the arguments alone. Floats lie in
/// [-1, 1]. Parameters are scaled to a variance of 1 / fan-in, so that deep
/// networks stay finite; a vector of parameters with no stated fan-in (a bias,
/// a scale, a variance) lies in [0.25, 1].
HostTensor makeRandomTensor(const TensorSpec &spec, uint64_t seed,
                            bool isParameter = false,
                            const RandomHints &hints = {});

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_TENSOR_H
