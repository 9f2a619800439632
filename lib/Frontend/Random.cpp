//===- Random.cpp - Lowers random bits ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;

// Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011.
static constexpr unsigned kRounds = 10;
static constexpr uint32_t kFactors[] = {0xD2511F53, 0xCD9E8D57};
static constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};

using Words = std::array<Value, 2>;

static Words split(ImplicitLocOpBuilder &b, Value number) {
  Value high = b.createOrFold<arith::ShRUIOp>(
      number, createNumber(b, number.getType(), 32));
  return {b.createOrFold<arith::TruncIOp>(b.getI32Type(), number),
          b.createOrFold<arith::TruncIOp>(b.getI32Type(), high)};
}

/// Returns the first two of the four words of Philox4x32.
static Words mix(ImplicitLocOpBuilder &b, Words first, Words second,
                 Words key) {
  auto createWord = [&](uint32_t word) {
    return createNumber(b, b.getI32Type(), word);
  };
  auto mixWords = [&](Value x, Value y, Value z) -> Value {
    return arith::XOrIOp::create(b, arith::XOrIOp::create(b, x, y), z);
  };
  for (unsigned round = 0; round < kRounds; ++round) {
    auto left =
        arith::MulUIExtendedOp::create(b, first[0], createWord(kFactors[0]));
    auto right =
        arith::MulUIExtendedOp::create(b, second[0], createWord(kFactors[1]));
    Words next = {mixWords(right.getHigh(), first[1], key[0]), right.getLow()};
    second = {mixWords(left.getHigh(), second[1], key[1]), left.getLow()};
    first = next;
    for (auto [word, step] : llvm::zip(key, kKeySteps))
      word = arith::AddIOp::create(b, word, createWord(step));
  }
  return first;
}

Value nn::lower(Lowering &b, RandomOp op) {
  Sizes sizes = b.getResultSizes(op);
  GenericBuilder generic(b, sizes.size());
  ImplicitLocOpBuilder &body = generic.body;
  Type type = b.getI64Type();
  Value position = createNumber(body, type, 0);
  for (auto [loop, size] : llvm::zip(b.getLoops(std::ssize(sizes)), sizes)) {
    Value extent = body.createOrFold<arith::IndexCastOp>(
        type, getValueOrCreateConstantIndexOp(body, body.getLoc(), size));
    Value index =
        arith::IndexCastOp::create(body, type, generic.getIndex(loop));
    position = body.createOrFold<arith::AddIOp>(
        body.createOrFold<arith::MulIOp>(position, extent), index);
  }
  Words low = split(body, position);
  Words high = split(body, arith::ConstantOp::create(body, op.getStreamAttr()));
  Words bits = mix(body, low, high,
                   split(body, generic.load(b.get(op.getInputs()[0]), {})));
  Value upper =
      arith::ShLIOp::create(body, arith::ExtUIOp::create(body, type, bits[1]),
                            createNumber(body, type, 32));
  return generic.finishMap(
      sizes, arith::OrIOp::create(body, upper,
                                  arith::ExtUIOp::create(body, type, bits[0])));
}
