//===- Shuffles.cpp - Exchanges between the lanes of a wave ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Shapes.h"
#include "Emission.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

/// Exchanges a scalar of any width, 32 bits at a time.
static Value emitShuffle(Emission &emission, Value value, int64_t bit) {
  ImplicitLocOpBuilder &b = emission.builder;
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Type exact = b.getIntegerType(bits), word = b.getI32Type();
  Type padded = b.getIntegerType(llvm::alignTo(bits, 32));
  auto resize = [&](Value integer, Type type) {
    return convertScalarToDtype(b, b.getLoc(), integer, type,
                                /*isUnsignedCast=*/true);
  };
  Value whole = resize(b.createOrFold<arith::BitcastOp>(exact, value), padded);
  Value result = arith::ConstantIntOp::create(b, padded, 0);
  for (unsigned first = 0; first < bits; first += 32) {
    Value shift = arith::ConstantIntOp::create(b, padded, first);
    Value part = resize(b.createOrFold<arith::ShRUIOp>(whole, shift), word);
    part = gpu::ShuffleOp::create(b, part, int32_t(bit),
                                  int32_t(emission.device.waveSize),
                                  gpu::ShuffleMode::XOR)
               .getShuffleResult();
    result = b.createOrFold<arith::OrIOp>(
        b.createOrFold<arith::ShLIOp>(resize(part, padded), shift), result);
  }
  return b.createOrFold<arith::BitcastOp>(value.getType(),
                                          resize(result, exact));
}

/// Returns the `registers` of the lane in which `bit` is clear, and then those
/// of the lane in which it is set.
static Registers gather(Emission &emission, ArrayRef<Value> registers,
                        int64_t bit) {
  ImplicitLocOpBuilder &b = emission.builder;
  IndexAlgebra &algebra = emission.algebra;
  Value isSet = emission.indices.emitGuard(
      algebra.mod(algebra.floorDiv(emission.thread, bit), 2) - 1);
  Type type = registers.front().getType();
  int64_t width = isPackable(type) && getElementBytes(type) < 4
                      ? std::gcd(4 / getElementBytes(type), registers.size())
                      : 1;
  auto word = VectorType::get(
      1, b.getIntegerType(width * type.getIntOrFloatBitWidth()));
  std::array<Registers, 2> halves;
  for (; !registers.empty(); registers = registers.drop_front(width)) {
    Value own = pack(b, registers.take_front(width));
    if (width > 1)
      own = vector::ExtractOp::create(
          b, vector::BitCastOp::create(b, word, own), 0);
    Value other = emitShuffle(emission, own, bit);
    for (Registers &half : halves) {
      Value chosen = arith::SelectOp::create(b, isSet, other, own);
      if (width > 1)
        chosen = vector::BitCastOp::create(
            b, VectorType::get(width, type),
            vector::BroadcastOp::create(b, word, chosen));
      half.append(unpack(b, chosen, width));
      std::swap(own, other);
    }
  }
  halves[0].append(halves[1]);
  return halves[0];
}

void autosched::emitConvert(Emission &emission, ConvertOp convert) {
  Layout from = getLayout(convert.getTile()), to = getLayout(convert);
  Registers held = emission.registers[convert.getTile()];
  SmallVector<int64_t> bits = *findExchange(from, to, emission.device.waveSize);
  for (int64_t bit : bits) {
    held = gather(emission, held, bit);
    from.registers.insert(from.registers.begin(),
                          cutDigits(from.threads, bit, 2)->front());
  }
  Registers &result = emission.registers[convert];
  for (int64_t number : llvm::seq(countValues(to.registers)))
    result.push_back(held[from.findRegister(
        to.getOffset(number, getShape(convert).size()))]);
}

void autosched::emitReduce(Emission &emission, ReduceOp reduce) {
  auto dim = int64_t(reduce.getDim());
  int64_t group = reduce.getGroupSize();
  Value first = reduce.getOperand(0);
  Layout layout = getLayout(first), folded = *layout.fold(dim, group);
  ElementReader reader = emission.createReader();
  auto add = [&](SmallVector<Value> &sums, ValueRange terms) {
    bool isFirst = sums.empty();
    llvm::append_range(sums, terms);
    if (!isFirst)
      sums = reader.emitBody(*reduce.getBody(), sums);
  };

  // For each register of the results, its value in each of them.
  std::vector<SmallVector<Value>> sums(countValues(folded.registers));
  for (int64_t number : llvm::seq(countValues(layout.registers))) {
    SmallVector<int64_t> offset =
        layout.getOffset(number, getShape(first).size());
    offset[dim] /= group;
    add(sums[folded.findRegister(offset)],
        llvm::map_to_vector(reduce.getTiles(), [&](Value tile) {
          return emission.registers[tile][number];
        }));
  }
  SmallVector<int64_t> bits =
      *layout.getFoldedLanes(dim, group, emission.device.waveSize);
  for (int64_t bit : bits)
    for (SmallVector<Value> &own : sums)
      add(own, llvm::map_to_vector(own, [&](Value value) {
            return emitShuffle(emission, value, bit);
          }));
  for (const SmallVector<Value> &own : sums)
    for (auto [result, value] : llvm::zip(reduce.getResults(), own))
      emission.registers[result].push_back(value);
}
