//===- Matrix.cpp - Lane layouts of matrix instructions -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The layouts are those of AMD's ISA documents and of NVIDIA's PTX manual.
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Matrix.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;
using enum MatrixType;

MatrixLanes autosched::getMatrixLanes(const Device &device,
                                      const MatrixInstruction &instruction) {
  int64_t size = instruction.m, groups = device.waveSize / size;
  // clang-format off
  //          lines, stride  groups, stride  of k    run  rows
  if (!device.isAmd())
    return {  8,    4,       4,      1,      4,      2,   true};
  if (device.family == Family::CDNA && instruction.input == F64)
    return {  size, 1,       groups, size,   groups, 1,   false};
  if (device.family == Family::CDNA)
    return {  size, 1,       groups, size,   groups, 4,   true};
  if (device.chip.starts_with("gfx11"))
    return {  size, 1,       groups, size,   1,      1,   false};
  return {    size, 1,       groups, size,   groups, 8,   true};
  // clang-format on
}

int64_t
autosched::getMatrixFlopsPerClock(const Device &device,
                                  const MatrixInstruction &instruction) {
  // CDNA's rate for f32, taken for f64 too.
  constexpr int64_t kWideFlopsPerClock = 256;
  if (instruction.input == F32 || instruction.input == F64)
    return kWideFlopsPerClock;
  // The others of a size take about equally long, whatever their depth.
  int64_t deepest = 1;
  for (const MatrixInstruction &other : device.matrixInstructions)
    if (other.input == F16 && other.n == instruction.n)
      deepest = std::max(deepest, other.k);
  return device.matrixF16FlopsPerClock * std::min(instruction.k, 2 * deepest) /
         deepest;
}

bool autosched::flushesDenormals(const Device &device, MatrixType input) {
  return device.chip == "gfx90a" && (input == F16 || input == BF16);
}

bool autosched::canFlushDenormals(const Device &device) {
  return device.needsFlushForFullRate || flushesDenormals(device, F16);
}

std::optional<MatrixType> autosched::getMatrixType(Type type) {
  if (type.isSignlessInteger(32))
    return I32;
  if (type.isSignlessInteger(8))
    return I8;
  if (type.isSignlessInteger(4))
    return I4;
  return llvm::TypeSwitch<Type, std::optional<MatrixType>>(type)
      .Case([](Float64Type) { return F64; })
      .Case([](Float32Type) { return F32; })
      .Case([](FloatTF32Type) { return TF32; })
      .Case([](Float16Type) { return F16; })
      .Case([](BFloat16Type) { return BF16; })
      .Case<Float8E4M3FNType, Float8E5M2Type>([](Type) { return F8; })
      .Case<Float8E4M3FNUZType, Float8E5M2FNUZType>([](Type) { return F8FNUZ; })
      .Default(std::nullopt);
}

StringRef autosched::stringify(MatrixType type) {
  static constexpr StringLiteral names[] = {"f64",
                                            "f32",
                                            "tf32",
                                            "f16",
                                            "bf16",
                                            "f8E4M3FN and f8E5M2",
                                            "f8E4M3FNUZ and f8E5M2FNUZ",
                                            "i32",
                                            "i8",
                                            "i4"};
  return names[static_cast<size_t>(type)];
}

int64_t autosched::getBitWidth(MatrixType type) {
  static constexpr int64_t widths[] = {64, 32, 32, 16, 16, 8, 8, 32, 8, 4};
  return widths[static_cast<size_t>(type)];
}
