//===- MatrixOperation.cpp - D = A * B + C on matrix cores ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The layouts are those of AMD's ISA documents and its matrix instruction
// calculator. Products are summed as doubles and rounded once; hardware rounds
// in ways of its own, which AMD does not publish.
//
//===----------------------------------------------------------------------===//

#include "MatrixOperation.h"
#include "LaneFunction.h"

#include <cmath>

namespace autosched::emulator {

using Kind = MatrixElement::Kind;

constexpr unsigned maxSize = 32;
/// 16 x 128, or 32 x 64.
constexpr unsigned maxFactorElements = 2048;

namespace {
/// A lane, and an index into that lane's packed elements.
struct Place {
  unsigned lane;
  unsigned index;
};
} // namespace

unsigned MatrixOperation::getFactorDwords(unsigned factor) const {
  unsigned lanes = layout == MatrixLayout::ReplicatedWmma ? 16 : waveSize;
  return llvm::divideCeil(shape.blocks * shape.size * shape.depth / lanes *
                              factors[factor].element.bits,
                          32);
}

unsigned MatrixOperation::getResultDwords() const {
  unsigned bits = layout == MatrixLayout::ReplicatedWmma ? 32 : element.bits;
  return shape.blocks * shape.size * shape.size / waveSize * bits / 32;
}

/// With 64 lanes, the later half of each lane's `count` elements moves 32 up.
static Place spread(Place place, unsigned count) {
  return {place.lane + place.index / (count / 2) * 32,
          place.index % (count / 2)};
}

/// Finds element `k` of row 0 of A, or of column 0 of B. Each further row or
/// column is one lane further on.
static Place locateFactor(const MatrixOperation &operation, unsigned bits,
                          unsigned block, unsigned k) {
  auto [size, depth, blocks] = operation.shape;
  // Groups of lanes take runs of elements in turn.
  auto deal = [&](unsigned groups, unsigned run) {
    return Place{(k / run % groups * blocks + block) * size,
                 k / run / groups * run + k % run};
  };
  switch (operation.layout) {
  case MatrixLayout::Mfma: {
    unsigned groups = 64 / (size * blocks);
    return deal(groups, std::min(depth / groups, bits == 8 ? 16u : 32u));
  }
  case MatrixLayout::ReplicatedWmma:
    return {0, k};
  case MatrixLayout::SplitWmma: {
    Place place = deal(2, bits == 16 ? 4 : depth / 2);
    bool fillsTwoRegisters = depth / 2 * bits > 32;
    return operation.waveSize == 64 && fillsTwoRegisters
               ? spread(place, depth / 2)
               : place;
  }
  }
  llvm_unreachable("unknown layout");
}

/// Finds column 0 of a row of C and D. Each further column is one lane on.
static Place locateResult(const MatrixOperation &operation, unsigned block,
                          unsigned row) {
  unsigned size = operation.shape.size, bits = operation.element.bits;
  switch (operation.layout) {
  case MatrixLayout::Mfma: {
    unsigned run = bits == 64 ? 1 : 4, groups = 64 / size;
    unsigned sideBySide = llvm::divideCeil(64u, size * size / run);
    return {(row / run % groups * sideBySide + block % sideBySide) * size,
            block * (size * size / 64) + row / run / groups * run + row % run};
  }
  case MatrixLayout::ReplicatedWmma: {
    unsigned groups = operation.waveSize / 16;
    return {row % groups * 16,
            row / groups * (32 / bits) + operation.usesHighHalf};
  }
  case MatrixLayout::SplitWmma: {
    Place place = {row / 8 * 16, row % 8};
    return operation.waveSize == 64 ? spread(place, 8) : place;
  }
  }
  llvm_unreachable("unknown layout");
}

static unsigned swizzle(unsigned lane, unsigned pattern) {
  if (pattern >= 4)
    return lane % 16 + (pattern - 4) * 16;
  if (pattern == 3)
    return (lane + 16) % 64;
  return pattern ? lane % 32 + (pattern - 1) * 32 : lane;
}

static U64 readBits(const Lanes *registers, Place place, unsigned bits) {
  unsigned shift = place.index * bits % 32;
  registers += place.index * bits / 32;
  U64 word = registers[0][place.lane];
  if (shift + bits > 32)
    word |= U64(registers[1][place.lane]) << 32;
  return word >> shift & llvm::maskTrailingOnes<U64>(bits);
}

static void writeBits(Lanes *registers, Place place, unsigned bits, U64 value) {
  unsigned shift = place.index * bits % 32;
  registers += place.index * bits / 32;
  if (bits == 64)
    return detail::storeLane(registers, place.lane, value);
  U32 &word = registers[0][place.lane];
  word = (word & ~(llvm::maskTrailingOnes<U32>(bits) << shift)) | value
                                                                      << shift;
}

[[gnu::always_inline]] static inline double
decodeElement(U64 bits, MatrixElement element, bool keepsDenormals = true) {
  switch (element.kind) {
  case Kind::Signed:
    return llvm::SignExtend64(bits, element.bits);
  case Kind::Unsigned:
    return U32(bits);
  case Kind::Small:
    return getValues(element.small)[bits];
  case Kind::Half:
    return float(flush(std::bit_cast<Half>(U16(bits)), keepsDenormals));
  case Kind::Brain:
    return flush(toFloat({U16(bits)}), keepsDenormals);
  case Kind::Xf32:
    return std::bit_cast<float>(U32(bits & ~0x1fffu));
  case Kind::Float:
    return std::bit_cast<float>(U32(bits));
  case Kind::Double:
    return std::bit_cast<double>(bits);
  }
  llvm_unreachable("unknown element");
}

static U64 encodeResult(double value, const MatrixOperation &operation) {
  switch (operation.element.kind) {
  case Kind::Signed:
    return U32(I64(operation.saturates
                       ? std::clamp<double>(value, INT32_MIN, INT32_MAX)
                       : value));
  case Kind::Half:
    return std::bit_cast<U16>(Half(value));
  case Kind::Brain:
    return toBrain(value).bits;
  case Kind::Double:
    return std::bit_cast<U64>(value);
  default:
    return std::bit_cast<U32>(float(value));
  }
}

static double getScale(const Wave &wave, const MatrixFactor &factor,
                       unsigned lane) {
  if (!factor.scales)
    return 1;
  int exponent =
      readBits(&wave.v[factor.scales->index], {lane, factor.scaleByte}, 8);
  return exponent == 255 ? NAN : std::ldexp(1.0, exponent - 127);
}

/// Unpacks all blocks of A or B, with `values` indexed by block, k and lane.
[[gnu::always_inline]] static inline void
unpack(const Wave &wave, const MatrixOperation &operation, bool isB,
       double *values) {
  auto [size, depth, blocks] = operation.shape;
  const MatrixFactor &factor = operation.factors[isB];
  const Lanes *registers = &wave.v[factor.registers.index];
  bool keepsDenormals = !wave.chip->family.flushesMatrixInputs;
  for (unsigned block = 0; block < blocks; ++block) {
    unsigned from =
        isB ? block
            : (block >> operation.broadcastBits << operation.broadcastBits) +
                  operation.broadcastBlock;
    for (unsigned k = 0; k < depth; ++k) {
      Place first = locateFactor(operation, factor.element.bits, from, k);
      for (unsigned line = 0; line < size; ++line) {
        unsigned lane =
            swizzle(first.lane + line, isB ? operation.laneSwizzle : 0);
        U64 bits =
            readBits(registers, {lane, first.index}, factor.element.bits);
        *values++ = decodeElement(bits, factor.element, keepsDenormals) *
                    getScale(wave, factor, k / 32 * size + line);
      }
    }
  }
}

/// Stops the wave unless it meets WMMA's demands. MFMA has none: it ignores
/// EXEC.
static bool checkLanes(Wave &wave, const MatrixOperation &operation) {
  if (operation.layout == MatrixLayout::Mfma)
    return true;
  if (!wave.isFull()) {
    wave.stop(fail(Code::LaunchFailure, "WMMA needs all lanes to be active"));
    return false;
  }
  if (operation.layout != MatrixLayout::ReplicatedWmma)
    return true;
  for (unsigned factor = 0; factor < 2; ++factor) {
    const Lanes *registers = &wave.v[operation.factors[factor].registers.index];
    for (const Lanes &lanes :
         llvm::ArrayRef(registers, operation.getFactorDwords(factor)))
      for (unsigned lane = 16; lane < wave.size; ++lane)
        if (lanes[lane] != lanes[lane % 16]) {
          wave.stop(fail(Code::LaunchFailure,
                         "on {0}, lane {1} must repeat lane {2}'s part of {3}",
                         wave.chip->name, lane, lane % 16, factor ? "B" : "A"),
                    lane);
          return false;
        }
  }
  return true;
}

[[gnu::always_inline]] static inline void multiply(const void *closure,
                                                   Wave &wave) {
  const auto &operation = *static_cast<const MatrixOperation *>(closure);
  if (!checkLanes(wave, operation))
    return;
  double a[maxFactorElements], b[maxFactorElements];
  unpack(wave, operation, /*isB=*/false, a);
  unpack(wave, operation, /*isB=*/true, b);

  // C may overlap D in any way.
  std::array<Lanes, 32> addend;
  if (operation.addend.isVector())
    std::copy_n(&wave.v[operation.addend.index], operation.addend.dwords,
                addend.begin());
  unsigned size = operation.shape.size, depth = operation.shape.depth;
  unsigned bits = operation.element.bits;
  for (unsigned block = 0; block < operation.shape.blocks; ++block) {
    for (unsigned row = 0; row < size; ++row) {
      Place first = locateResult(operation, block, row);
      double sums[maxSize];
      for (unsigned column = 0; column < size; ++column)
        sums[column] = decodeElement(
            operation.addend.isVector()
                ? readBits(addend.data(), {first.lane + column, first.index},
                           bits)
                : operation.addend.constant,
            operation.element);
      for (size_t k = size_t(block) * depth, end = k + depth; k < end; ++k) {
#pragma omp simd
        for (size_t column = 0; column < size; ++column)
          sums[column] =
              std::fma(a[k * size + row], b[k * size + column], sums[column]);
      }
      for (unsigned column = 0; column < size; ++column)
        writeBits(&wave.v[operation.result.index],
                  {first.lane + column, first.index}, bits,
                  encodeResult(sums[column], operation));
    }
  }
}

Action emitMatrixOperation(Decoder &decoder, const MatrixOperation &operation) {
  return {getVectorized<multiply>(), decoder.store(operation)};
}

} // namespace autosched::emulator
