//===- Matrix.cpp - MFMA and WMMA instructions ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MatrixOperation.h"
#include "Opcodes.h"

using llvm::StringRef;

namespace autosched::emulator {

using Kind = MatrixElement::Kind;

constexpr MatrixElement i4 = {Kind::Signed, 4}, i8 = {Kind::Signed, 8},
                        i32 = {Kind::Signed, 32}, f16 = {Kind::Half, 16},
                        bf16 = {Kind::Brain, 16}, xf32 = {Kind::Xf32, 32},
                        f32 = {Kind::Float, 32}, f64 = {Kind::Double, 64};

static ValueType getConstantType(MatrixElement element) {
  if (element.kind == Kind::Brain)
    return typeOf<Brain>;
  return {element.kind == Kind::Signed ? ValueType::Kind::Signed
                                       : ValueType::Kind::Float,
          element.bits};
}

static void takeOperands(Decoder &decoder, MatrixOperation &operation) {
  operation.layout = decoder.chip.family.matrixLayout;
  operation.waveSize = decoder.waveSize;
  operation.result = decoder.takeVector(operation.getResultDwords());
  for (auto [index, factor] : llvm::enumerate(operation.factors))
    factor.registers = decoder.takeVector(operation.getFactorDwords(index));
  operation.addend = decoder.takeVectorOrConstant(
      operation.getResultDwords(), getConstantType(operation.element));
}

static MatrixOperation describe(MatrixElement result, MatrixShape shape,
                                MatrixElement a, MatrixElement b) {
  return {.shape = shape, .factors = {{{a}, {b}}}, .element = result};
}

static std::string getName(StringRef result, MatrixShape shape) {
  return llvm::formatv("{0}_{1}x{1}x{2}", result, shape.size, shape.depth);
}

/// Calls `add` with each pair of 8-bit floats, and the name of that pair.
template <typename Add>
static void forByteFloatPairs(const Family &family, Add add) {
  auto get = [&](StringRef name) {
    return MatrixElement{Kind::Small, 8, getByteFloat(family, name == "bf8")};
  };
  for (StringRef a : {"fp8", "bf8"})
    for (StringRef b : {"fp8", "bf8"})
      add((a + "_" + b).str(), get(a), get(b));
}

static Action decodeMfma(Decoder &decoder, MatrixOperation operation) {
  takeOperands(decoder, operation);
  // For f64 the same bits mean other things, which stay unsupported.
  if (operation.element.kind != Kind::Double) {
    operation.broadcastBits = decoder.takeNumber("cbsz").value_or(0);
    operation.broadcastBlock = decoder.takeNumber("abid").value_or(0);
    operation.laneSwizzle = decoder.takeNumber("blgp").value_or(0);
  }
  unsigned receivers = 1 << operation.broadcastBits;
  if (receivers > operation.shape.blocks ||
      operation.broadcastBlock >= receivers)
    decoder.reject("the broadcast names a block that does not exist");
  return emitMatrixOperation(decoder, operation);
}

/// Decodes the f8f6f4 forms, in which `cbsz` and `blgp` name the types.
static Action decodeMixedMfma(Decoder &decoder, MatrixShape shape,
                              bool isScaled) {
  auto takeType = [&](StringRef modifier) {
    int64_t number = decoder.takeNumber(modifier).value_or(0);
    if (number > int64_t(SmallFloat::E2M1))
      decoder.reject("unsupported modifier '" + modifier + "'");
    return MatrixElement{Kind::Small, uint8_t(8 - number / 2 * 2),
                         SmallFloat(number)};
  };
  MatrixOperation operation =
      describe(f32, shape, takeType("cbsz"), takeType("blgp"));
  takeOperands(decoder, operation);
  if (isScaled) {
    unsigned low = decoder.takeList("op_sel").value_or(0);
    unsigned high = decoder.takeList("op_sel_hi").value_or(0);
    for (auto [index, factor] : llvm::enumerate(operation.factors)) {
      factor.scales = decoder.takeVector(1);
      factor.scaleByte = (low >> index & 1) + 2 * (high >> index & 1);
    }
  }
  return emitMatrixOperation(decoder, operation);
}

/// Adds the shapes in which each lane holds `count` elements of A.
static void addMfma(OpcodeTable &table, StringRef types, MatrixElement a,
                    MatrixElement b, unsigned count) {
  bool isDouble = a.kind == Kind::Double, isInteger = a.kind == Kind::Signed;
  StringRef resultName = isDouble ? "f64" : isInteger ? "i32" : "f32";
  MatrixElement result = isDouble ? f64 : isInteger ? i32 : f32;
  for (auto [size, blocks] : {std::pair(32u, 1u),
                              {16, 1},
                              {32, 2},
                              {16, 4},
                              {4, isDouble ? 4 : 16}}) {
    if (blocks > 1 && count > 4)
      continue;
    MatrixShape shape = {size, count * 64 / (size * blocks), blocks};
    auto decode = [operation =
                       describe(result, shape, a, b)](Decoder &decoder) {
      return decodeMfma(decoder, operation);
    };
    // gfx942 put the number of blocks into the names, and dropped `_1k`.
    std::string name = "v_mfma_" + getName(resultName, shape);
    table.add(name + types, decode);
    if (a.kind == Kind::Brain && count == 2)
      continue;
    table.add(name + (blocks > 1 ? "_" + std::to_string(blocks) + "b_" : "_") +
                  types.substr(0, types.find("_1k")),
              decode);
  }
}

static void addMfmas(OpcodeTable &table) {
  addMfma(table, "f64", f64, f64, 1);
  addMfma(table, "f32", f32, f32, 1);
  addMfma(table, "xf32", xf32, xf32, 2);
  addMfma(table, "bf16", bf16, bf16, 2);
  for (unsigned count : {4, 8}) {
    addMfma(table, "f16", f16, f16, count);
    addMfma(table, "bf16_1k", bf16, bf16, count);
  }
  for (unsigned count : {4, 8, 16})
    addMfma(table, "i8", i8, i8, count);
  forByteFloatPairs(table.family,
                    [&](StringRef types, MatrixElement a, MatrixElement b) {
                      addMfma(table, types, a, b, 8);
                    });
  for (MatrixShape shape : {MatrixShape{16, 128}, {32, 64}})
    for (bool isScaled : {false, true})
      table.add((isScaled ? "v_mfma_scale_" : "v_mfma_") +
                    getName("f32", shape) + "_f8f6f4",
                [=](Decoder &decoder) {
                  return decodeMixedMfma(decoder, shape, isScaled);
                });
}

static Action decodeWmma(Decoder &decoder, MatrixOperation operation) {
  takeOperands(decoder, operation);
  if (operation.element.kind == Kind::Signed) {
    unsigned signs = decoder.takeList("neg_lo").value_or(0);
    for (auto [index, factor] : llvm::enumerate(operation.factors))
      factor.element.kind = signs >> index & 1 ? Kind::Signed : Kind::Unsigned;
    operation.saturates = decoder.takeFlag("clamp");
  }
  if (operation.element.bits == 16 &&
      operation.layout == MatrixLayout::ReplicatedWmma)
    operation.usesHighHalf = decoder.takeList("op_sel").value_or(0) >> 2 & 1;
  return emitMatrixOperation(decoder, operation);
}

static void addWmmas(OpcodeTable &table) {
  auto add = [&](StringRef resultName, MatrixElement result, unsigned depth,
                 StringRef types, MatrixElement a, MatrixElement b) {
    MatrixShape shape = {16, depth};
    table.add("v_wmma_" + getName(resultName, shape) + "_" + types,
              [operation = describe(result, shape, a, b)](Decoder &decoder) {
                return decodeWmma(decoder, operation);
              });
  };
  for (auto [name, type] : {std::pair("f16", f16), {"bf16", bf16}}) {
    add("f32", f32, 16, name, type, type);
    add(name, type, 16, name, type, type);
  }
  add("i32", i32, 16, "iu8", i8, i8);
  add("i32", i32, 16, "iu4", i4, i4);
  add("i32", i32, 32, "iu4", i4, i4);
  forByteFloatPairs(table.family,
                    [&](StringRef types, MatrixElement a, MatrixElement b) {
                      add("f32", f32, 16, types, a, b);
                    });
}

void addMatrixOpcodes(OpcodeTable &table) {
  if (table.family.matrixLayout == MatrixLayout::Mfma)
    addMfmas(table);
  else
    addWmmas(table);
}

} // namespace autosched::emulator
