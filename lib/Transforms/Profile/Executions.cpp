//===- Executions.cpp - How often each block runs -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Wave.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

/// The most that are looked at. Conditions on threads cost a wave's size more.
static constexpr int64_t kWorkgroups = 128, kWaves = 64, kIterations = 32;

/// Calls `visit` with up to `most` numbers below `count`, and how many each
/// stands for. They spread evenly over the range, and also over the remainders
/// by any divisor of `count`, as the dimensions of a grid need.
static void sample(int64_t count, int64_t most,
                   function_ref<void(int64_t, double)> visit) {
  constexpr double kGoldenSection = 0.618034;
  auto stride = count <= most ? 1 : int64_t(kGoldenSection * double(count));
  while (std::gcd(stride, count) != 1)
    ++stride;
  most = std::min(most, count);
  for (uint64_t number = 0, left = most; left > 0;
       --left, number = (number + stride) % count)
    visit(int64_t(number), double(count) / double(most));
}

namespace {
/// Follows only the branches and loops of a kernel. Those that depend on the
/// thread, or lie in one that does, are *divergent*.
class ControlWalker {
public:
  ControlWalker(gpu::GPUFuncOp kernel, Wave &wave)
      : wave(wave), body(kernel.front()) {
    addControls(body, /*outer=*/0);
  }

  DenseMap<Block *, double> run();

private:
  struct Control {
    Operation *op;
    bool isDivergent;
    /// Of its own condition or bounds, and of the controls inside it.
    Wave::Sources own, inner = 0;
  };

  Wave::Sources addControls(Block &block, Wave::Sources outer);
  void visit(Block &block, uint64_t lanes, double times, bool isDivergent);

  Wave &wave;
  Block &body;
  DenseMap<Block *, SmallVector<Control>> controls;
  DenseMap<Block *, double> executions;
  /// Of the uniform controls, and of all.
  Wave::Sources uniformSources = 0, allSources = 0;
  /// Whether this pass counts the divergent blocks, or the others.
  bool countsDivergent = false;
};
} // namespace

Wave::Sources ControlWalker::addControls(Block &block, Wave::Sources outer) {
  Wave::Sources all = 0;
  for (Operation &op : block) {
    if (!isa<scf::IfOp, scf::ForOp>(op))
      continue;
    Wave::Sources own = 0;
    for (Value operand :
         op.getOperands().take_front(isa<scf::IfOp>(op) ? 1 : 3))
      own |= wave.getSources(operand);
    if (own & Wave::kData)
      own = 0;
    Control control{&op, ((outer | own) & Wave::kThread) != 0, own};
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        control.inner |= addControls(nested, outer | own);
    uniformSources |= control.isDivergent ? 0 : own;
    all |= own | control.inner;
    controls[&block].push_back(control);
  }
  allSources |= all;
  return all;
}

void ControlWalker::visit(Block &block, uint64_t lanes, double times,
                          bool isDivergent) {
  if (lanes == 0)
    return;
  if (isDivergent == countsDivergent)
    executions[&block] += times;
  auto found = controls.find(&block);
  if (found == controls.end())
    return;
  for (const Control &control : found->second) {
    if (countsDivergent
            ? !control.isDivergent && !(control.inner & Wave::kThread)
            : control.isDivergent)
      continue;
    if (auto branch = dyn_cast<scf::IfOp>(control.op)) {
      uint64_t taking = wave.getLanesTaking(branch);
      visit(*branch.thenBlock(), lanes & taking, times, control.isDivergent);
      if (Block *otherwise = branch.elseBlock())
        visit(*otherwise, lanes & ~taking, times, control.isDivergent);
      continue;
    }
    auto loop = cast<scf::ForOp>(control.op);
    // Nested loops would multiply their samples.
    int64_t most = !(control.inner & Wave::getSource(loop)) ? 1
                   : loop->getParentOfType<scf::ForOp>()    ? 2
                                                            : kIterations;
    sample(wave.countIterations(loop), most, [&](int64_t number, double share) {
      wave.setIteration(loop, number);
      visit(*loop.getBody(), lanes, times * share, control.isDivergent);
    });
  }
}

DenseMap<Block *, double> ControlWalker::run() {
  int64_t workgroups =
      uniformSources & Wave::kWorkgroup ? wave.countWorkgroups() : 1;
  sample(workgroups, kWorkgroups, [&](int64_t number, double share) {
    wave.setWorkgroup(number);
    visit(body, wave.getLanes(), share / double(workgroups),
          /*isDivergent=*/false);
  });
  if (!(allSources & Wave::kThread))
    return executions;

  countsDivergent = true;
  int64_t waves = wave.countWaves();
  int64_t all =
      waves * (allSources & Wave::kWorkgroup ? wave.countWorkgroups() : 1);
  sample(all, kWaves, [&](int64_t number, double share) {
    wave.setWorkgroup(number / waves);
    wave.setWave(number % waves);
    visit(body, wave.getLanes(), share / double(all), /*isDivergent=*/false);
  });
  return executions;
}

DenseMap<Block *, double> autosched::countExecutions(gpu::GPUFuncOp kernel,
                                                     Wave &wave) {
  return ControlWalker(kernel, wave).run();
}
