//===- Wave.cpp - Evaluates one wave's index arithmetic -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Wave.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

static unsigned getWidth(Value value) {
  return value.getType().isIndex()
             ? 64
             : std::clamp(value.getType().getIntOrFloatBitWidth(), 1U, 64U);
}

Wave::Wave(gpu::GPUFuncOp kernel, std::array<int64_t, 3> grid,
           ArrayRef<int64_t> sizes, const Device &device)
    : grid(grid), threads(kernel.getKnownBlockSize()->front()),
      waveSize(device.waveSize) {
  auto integers =
      llvm::make_filter_range(kernel.getArguments(), [](Value argument) {
        return argument.getType().isInteger();
      });
  for (auto [argument, size] : llvm::zip(integers, sizes))
    nodes[argument].lanes = {size};
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) { addNode(op); });
}

void Wave::addNode(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    nodes[loop.getInductionVar()].sources = getSource(loop);
    return;
  }
  if (op->getNumResults() != 1 || !op->getResultTypes().front().isIntOrIndex())
    return;
  Sources sources = 0;
  if (isa<gpu::ThreadIdOp>(op))
    sources = kThread;
  else if (isa<gpu::BlockIdOp>(op))
    sources = kWorkgroup;
  else if (!isa_and_present<arith::ArithDialect>(op->getDialect()))
    return;
  for (Value operand : op->getOperands())
    sources |= getSources(operand);
  nodes[op->getResult(0)].sources = sources;
}

Wave::Sources Wave::getSources(Value value) const {
  auto found = nodes.find(value);
  return found == nodes.end() ? kData : found->second.sources;
}

Wave::Sources Wave::getSource(scf::ForOp loop) {
  // The deepest loops share the last bit.
  Sources source = 2 * kWorkgroup;
  while ((loop = loop->getParentOfType<scf::ForOp>()) && 2 * source != 0)
    source *= 2;
  return source;
}

void Wave::noteChange(Sources source) {
  changes[llvm::countr_zero(source)] = ++now;
}

void Wave::setWorkgroup(int64_t number) {
  if (std::exchange(workgroup, number) != number)
    noteChange(kWorkgroup);
}

void Wave::setWave(int64_t number) {
  if (std::exchange(wave, number) != number)
    noteChange(kThread);
}

void Wave::setIteration(scf::ForOp loop, int64_t number) {
  auto first = uint64_t(evaluate(loop.getLowerBound()).front());
  auto step = uint64_t(evaluate(loop.getStep()).front());
  nodes[loop.getInductionVar()].lanes = {int64_t(first + number * step)};
  noteChange(getSource(loop));
}

int64_t Wave::countIterations(scf::ForOp loop) {
  // Data counts as 0, with which attention skips no keys.
  int64_t least = getSources(loop.getUpperBound()) & kData ? 1 : 0;
  int64_t span = 0, step = evaluate(loop.getStep()).front();
  if (llvm::SubOverflow(evaluate(loop.getUpperBound()).front(),
                        evaluate(loop.getLowerBound()).front(), span) ||
      span <= 0 || step <= 0)
    return least;
  return llvm::divideCeilSigned(span, step);
}

uint64_t Wave::getLanes() const {
  return llvm::maskTrailingOnes<uint64_t>(
      std::min(waveSize, threads - wave * waveSize));
}

uint64_t Wave::getLanesTaking(scf::IfOp branch) {
  if (getSources(branch.getCondition()) & kData)
    return 0;
  ArrayRef<int64_t> holds = evaluate(branch.getCondition());
  if (holds.size() == 1)
    return holds.front() ? ~uint64_t(0) : 0;
  uint64_t lanes = 0;
  for (auto [lane, value] : llvm::enumerate(holds))
    lanes |= uint64_t(value != 0) << lane;
  return lanes;
}

ArrayRef<int64_t> Wave::evaluate(Value value) {
  static constexpr int64_t zero = 0;
  auto found = nodes.find(value);
  if (found == nodes.end())
    return zero;
  Node &node = found->second;
  bool isStale = node.time == 0;
  for (Sources rest = node.sources; rest; rest &= rest - 1)
    isStale |= changes[llvm::countr_zero(rest)] > node.time;
  if (Operation *op = value.getDefiningOp(); op && isStale) {
    compute(op, node);
    node.time = now;
  }
  return node.lanes;
}

namespace {
/// An integer of some width, in both readings.
struct Integer {
  int64_t s;
  uint64_t u;
};
} // namespace

static bool compare(arith::CmpIPredicate predicate, Integer x, Integer y) {
  using enum arith::CmpIPredicate;
  bool isSigned = llvm::is_contained({slt, sle, sgt, sge}, predicate);
  if (x.u == y.u)
    return llvm::is_contained({eq, sle, sge, ule, uge}, predicate);
  if (isSigned ? x.s < y.s : x.u < y.u)
    return llvm::is_contained({ne, slt, sle, ult, ule}, predicate);
  return llvm::is_contained({ne, sgt, sge, ugt, uge}, predicate);
}

void Wave::compute(Operation *op, Node &node) {
  if (isa<gpu::ThreadIdOp>(op)) {
    node.lanes.resize(waveSize);
    std::iota(node.lanes.begin(), node.lanes.end(), wave * waveSize);
    return;
  }
  if (auto id = dyn_cast<gpu::BlockIdOp>(op)) {
    auto axis = static_cast<size_t>(id.getDimension());
    node.lanes = {workgroup /
                  llvm::product_of(ArrayRef(grid).take_front(axis)) %
                  grid[axis]};
    return;
  }
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    node.lanes = {cast<IntegerAttr>(constant.getValue())
                      .getValue()
                      .trySExtValue()
                      .value_or(0)};
    return;
  }

  SmallVector<ArrayRef<int64_t>, 3> operands;
  for (Value operand : op->getOperands())
    operands.push_back(evaluate(operand));
  node.lanes.assign(node.sources & kThread ? waveSize : 1, 0);
  if (!op->getOperands().back().getType().isIntOrIndex())
    return;
  auto at = [](ArrayRef<int64_t> lanes, size_t lane) {
    return lanes[lanes.size() > 1 ? lane : 0];
  };
  // Values are kept extended by their sign. A unary op's `y` repeats `x`.
  auto mask =
      llvm::maskTrailingOnes<uint64_t>(getWidth(op->getOperands().back()));
  unsigned width = getWidth(op->getResult(0));
  auto apply = [&](auto function) {
    for (size_t lane = 0; lane < node.lanes.size(); ++lane) {
      int64_t x = at(operands.front(), lane), y = at(operands.back(), lane);
      node.lanes[lane] = llvm::SignExtend64(
          uint64_t(function(Integer{x, x & mask}, Integer{y, y & mask})),
          width);
    }
  };
  using I = Integer;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](arith::AddIOp) { apply([](I x, I y) { return x.u + y.u; }); })
      .Case([&](arith::SubIOp) { apply([](I x, I y) { return x.u - y.u; }); })
      .Case([&](arith::MulIOp) { apply([](I x, I y) { return x.u * y.u; }); })
      .Case([&](arith::DivUIOp) {
        apply([](I x, I y) { return y.u ? x.u / y.u : 0; });
      })
      .Case([&](arith::RemUIOp) {
        apply([](I x, I y) { return y.u ? x.u % y.u : 0; });
      })
      .Case([&](arith::DivSIOp) {
        apply([](I x, I y) { return y.s > 0 ? x.s / y.s : 0; });
      })
      .Case([&](arith::RemSIOp) {
        apply([](I x, I y) { return y.s > 0 ? x.s % y.s : 0; });
      })
      .Case([&](arith::ShLIOp) {
        apply([](I x, I y) { return x.u << y.u % 64; });
      })
      .Case([&](arith::ShRUIOp) {
        apply([](I x, I y) { return x.u >> y.u % 64; });
      })
      .Case([&](arith::ShRSIOp) {
        apply([](I x, I y) { return x.s >> y.u % 64; });
      })
      .Case([&](arith::AndIOp) { apply([](I x, I y) { return x.u & y.u; }); })
      .Case([&](arith::OrIOp) { apply([](I x, I y) { return x.u | y.u; }); })
      .Case([&](arith::XOrIOp) { apply([](I x, I y) { return x.u ^ y.u; }); })
      .Case([&](arith::MinSIOp) {
        apply([](I x, I y) { return std::min(x.s, y.s); });
      })
      .Case([&](arith::MaxSIOp) {
        apply([](I x, I y) { return std::max(x.s, y.s); });
      })
      .Case([&](arith::MinUIOp) {
        apply([](I x, I y) { return std::min(x.u, y.u); });
      })
      .Case([&](arith::MaxUIOp) {
        apply([](I x, I y) { return std::max(x.u, y.u); });
      })
      .Case<arith::ExtSIOp, arith::IndexCastOp, arith::TruncIOp>(
          [&](auto) { apply([](I x, I) { return x.s; }); })
      .Case<arith::ExtUIOp, arith::IndexCastUIOp>(
          [&](auto) { apply([](I x, I) { return x.u; }); })
      .Case([&](arith::CmpIOp test) {
        apply([predicate = test.getPredicate()](I x, I y) {
          return compare(predicate, x, y);
        });
      })
      .Case([&](arith::SelectOp) {
        for (size_t lane = 0; lane < node.lanes.size(); ++lane)
          node.lanes[lane] = at(operands[at(operands[0], lane) ? 1 : 2], lane);
      });
}
