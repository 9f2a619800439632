//===- Mma.cpp - Emits the instructions of a product ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Fragments.h"
#include "Emission.h"
#include "Lanes.h"
#include "MatrixDenormals.h"

using namespace mlir;
using namespace autosched;

/// Returns a lane's operands for one round of one batch: those for each row of
/// results, or for each column.
static SmallVector<Value> getOperands(Emission &emission, MmaOp op,
                                      const Fragments &fragments, unsigned side,
                                      int64_t batch, int64_t round) {
  ArrayRef<Value> registers = emission.registers[op.getOperand(side)];
  int64_t rounds = op.countRounds(side);
  size_t count = registers.size() / fragments.batches / rounds;
  registers = registers.slice(
      (batch * rounds + op.getFirstRound(side) + round) * count, count);
  emission.loads.finish(emission.builder, registers);
  SmallVector<Value> operands;
  for (int64_t length = fragments.getOperandLength(side); !registers.empty();
       registers = registers.drop_front(length))
    operands.push_back(pack(emission.builder, registers.take_front(length)));
  return operands;
}

void autosched::emitMma(Emission &emission, MmaOp op) {
  const Device &device = emission.device;
  Fragments fragments = llvm::cantFail(Fragments::match(op, device));
  bool guardsDenormals =
      flushesDenormals(device, fragments.instruction.input) &&
      !getNumerics(op).getFlushDenormals();
  int64_t width = getPackWidth(op, device);
  int64_t rows = fragments.rows, columns = fragments.columns;
  SmallVector<Value> all = emission.packTile(op.getSum(), width);
  auto getLine = [](ArrayRef<Value> operands, int64_t i, int64_t lines) {
    size_t length = operands.size() / lines;
    return operands.slice(i * length, length);
  };

  for (int64_t batch : llvm::seq(fragments.batches)) {
    auto sums =
        MutableArrayRef(all).slice(batch * rows * columns, rows * columns);
    SmallVector<RoundOperands> guarded;
    for (int64_t round : llvm::seq<int64_t>(op.getRounds())) {
      auto left = getOperands(emission, op, fragments, 0, batch, round);
      auto right = getOperands(emission, op, fragments, 1, batch, round);
      if (guardsDenormals) {
        guarded.emplace_back(left).append(right);
        continue;
      }
      for (int64_t i : llvm::seq(rows * columns))
        sums[i] = emission.vendor->emitMatrix(
            fragments.instruction, fragments.holdsRows,
            {getLine(left, i / columns, rows),
             getLine(right, i % columns, columns)},
            sums[i]);
    }
    if (guardsDenormals)
      emitRoundsWithDenormals(emission, fragments.instruction,
                              std::move(guarded), rows, sums);
  }
  emission.unpackTile(op, all, width);
}
