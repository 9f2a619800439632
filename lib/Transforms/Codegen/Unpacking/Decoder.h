//===- Decoder.h - Turns codes into floats by bit operations --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_DECODER_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_DECODER_H

#include "Codes.h"
#include "autosched/Device/Device.h"

namespace autosched {

/// Whether the chip converts and multiplies 4-bit floats. It also rounds to
/// bf16 in one instruction.
inline bool hasScaledInstructions(const Device &device) {
  return device.chip == "gfx950";
}

/// Emits the values of codes at the builder's insertion point. Neighbours
/// repeat each other's ops, and leave it to CSE to share them.
class Decoder {
public:
  Decoder(mlir::ImplicitLocOpBuilder &builder, const Device &device)
      : b(builder), device(device) {}

  /// Returns it as an f32.
  mlir::Value decode(const Code &code);

  /// Returns a vector of two of the 16-bit `type`, on which the chip must have
  /// arithmetic; or null if one by one is better.
  mlir::Value decodePair(const Code &first, const Code &second,
                         mlir::FloatType type);

private:
  mlir::Value getWord(uint32_t bits);
  mlir::Value shift(mlir::Value word, int amount);
  mlir::Value insert(mlir::Value word, uint32_t mask, uint32_t flipped);
  mlir::Value asPair(mlir::Value word, mlir::FloatType type);
  mlir::Value gather(Field first, Field second, unsigned distance);
  mlir::Value getOrigin(const Code &code, double magic);
  mlir::Value decodeFloats(Field first, Field second, mlir::FloatType format,
                           mlir::FloatType type);
  bool convertsBytes() const;

  mlir::ImplicitLocOpBuilder &b;
  const Device &device;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_DECODER_H
