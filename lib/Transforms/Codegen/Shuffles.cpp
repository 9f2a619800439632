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

namespace {

/// Moves registers between the lanes that differ in `bit`. Narrow ones go
/// several at a time, but never from two runs of `run`.
class Exchange {
public:
  Exchange(Emission &emission, Type type, int64_t run, int64_t bit);

  /// Returns the `registers` of the lane in which the bit is clear, and then
  /// those of the lane in which it is set.
  Registers gather(ArrayRef<Value> registers);
  /// Of each two runs, the lane in which the bit is clear gets the first of
  /// both lanes, and the other lane the second.
  Registers trade(ArrayRef<Value> registers);

private:
  Value toWord(ArrayRef<Value> registers);
  /// Returns the registers in `ifSet` or `ifClear`, by the lane's bit.
  Registers choose(Value ifSet, Value ifClear);

  Emission &emission;
  ImplicitLocOpBuilder &b;
  Type type;
  int64_t run, bit, width = 1;
  VectorType word;
  Value isSet;
};

} // namespace

Exchange::Exchange(Emission &emission, Type type, int64_t run, int64_t bit)
    : emission(emission), b(emission.builder), type(type), run(run), bit(bit) {
  IndexAlgebra &algebra = emission.algebra;
  isSet = emission.indices.emitGuard(
      algebra.mod(algebra.floorDiv(emission.thread, bit), 2) - 1);
  if (isPackable(type) && getElementBytes(type) < 4)
    width = std::gcd(4 / getElementBytes(type), run);
  word = VectorType::get(
      1, b.getIntegerType(width * type.getIntOrFloatBitWidth()));
}

Value Exchange::toWord(ArrayRef<Value> registers) {
  Value packed = pack(b, registers.take_front(width));
  if (width == 1)
    return packed;
  return vector::ExtractOp::create(
      b, vector::BitCastOp::create(b, word, packed), 0);
}

Registers Exchange::choose(Value ifSet, Value ifClear) {
  Value chosen = arith::SelectOp::create(b, isSet, ifSet, ifClear);
  if (width > 1)
    chosen =
        vector::BitCastOp::create(b, VectorType::get(width, type),
                                  vector::BroadcastOp::create(b, word, chosen));
  return unpack(b, chosen, width);
}

Registers Exchange::gather(ArrayRef<Value> registers) {
  Registers first, second;
  for (; !registers.empty(); registers = registers.drop_front(width)) {
    Value own = toWord(registers), other = emitShuffle(emission, own, bit);
    first.append(choose(other, own));
    second.append(choose(own, other));
  }
  first.append(second);
  return first;
}

Registers Exchange::trade(ArrayRef<Value> registers) {
  Registers result;
  for (; !registers.empty(); registers = registers.drop_front(2 * run)) {
    Registers second;
    for (int64_t i = 0; i < run; i += width) {
      Value low = toWord(registers.drop_front(i));
      Value high = toWord(registers.drop_front(run + i));
      Value other = emitShuffle(
          emission, arith::SelectOp::create(b, isSet, low, high), bit);
      result.append(choose(other, low));
      second.append(choose(high, other));
    }
    result.append(second);
  }
  return result;
}

void autosched::emitConvert(Emission &emission, ConvertOp convert) {
  Layout from = getLayout(convert.getTile()), to = getLayout(convert);
  Registers held = emission.registers[convert.getTile()];
  Type type = convert.getType().getElementType();
  SmallVector<int64_t> bits = *findExchange(from, to, emission.device.waveSize);
  for (int64_t bit : bits) {
    Digits needs = *cutDigits(to.threads, bit, 2);
    int64_t run = std::ssize(held);
    // The bit's digit becomes one of the registers, between these two.
    Digits above, below = from.registers;
    if (needs.front().isReplicas()) {
      held = Exchange(emission, type, run, bit).gather(held);
    } else {
      while (cutDigits(from.registers, run, 2) != needs)
        --run;
      above = *cutDigits(from.registers, 2 * run, std::ssize(held) / 2 / run);
      below = *cutDigits(from.registers, 1, run);
      held = Exchange(emission, type, run, bit).trade(held);
    }
    above.append(*cutDigits(from.threads, bit, 2));
    above.append(below);
    from.registers = above;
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
