//===- Merging.cpp - The instructions that plain accesses become ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM makes fewer instructions than there are loads and stores. It unrolls
// small loops, drops a load that repeats an earlier one, moves a load into the
// next branch if that alone uses it, and then merges neighbours. A walk through
// one wave's addresses does the same.
//
//===----------------------------------------------------------------------===//

#include "Merging.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

/// LLVM's limits for AMD, in instructions: of a loop that it unrolls whole, of
/// one that also moves through LDS, and of the body of any other.
static constexpr int64_t kWholeSize = 400, kWholeSizeWithLds = 1000,
                         kPartialSize = 150;

/// Returns how many iterations of `loop` LLVM puts into one block.
static int64_t getUnrollFactor(scf::ForOp loop, const Wave &wave) {
  std::optional<APInt> known = loop.getStaticTripCount();
  if (!known || known->isZero() || loop->hasAttr("loop_annotation"))
    return 1;
  int64_t count = known->getSExtValue(), size = 1, limit = kWholeSize;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (op.getNumRegions() > 0)
      return 1;
    SmallVector<Access, 2> accesses = getAccesses(&op);
    size += accesses.empty() ? !isFree(&op) : 2;
    for (const Access &access : accesses)
      if (access.isInLds() &&
          wave.getSources(access.index) & Wave::getSource(loop))
        limit = kWholeSizeWithLds;
  }
  if (count <= limit / size)
    return count;
  int64_t factor = std::max<int64_t>(kPartialSize / size, 1);
  while (count % factor != 0)
    --factor;
  return factor;
}

static Value dropConstants(Value index) {
  while (Operation *op = index ? index.getDefiningOp() : nullptr) {
    if (op->hasTrait<OpTrait::ConstantLike>())
      return nullptr;
    if (!isa<arith::IndexCastUIOp>(op) &&
        !(isa<arith::AddIOp>(op) &&
          matchPattern(op->getOperand(1), m_Constant())))
      break;
    index = op->getOperand(0);
  }
  return index;
}

/// Whether LLVM can tell how far `index` moves between iterations of `loop`.
/// If it `isWhole`, all that follows from the counter alone is constant.
static bool hasKnownSteps(Value index, scf::ForOp loop, bool isWhole,
                          const Wave &wave) {
  Wave::Sources sources = wave.getSources(index), own = Wave::getSource(loop);
  Operation *op = index.getDefiningOp();
  if (!op || !(sources & own) || (isWhole && sources == own))
    return true;
  return isa<arith::AddIOp, arith::MulIOp, arith::IndexCastUIOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return hasKnownSteps(operand, loop, isWhole, wave);
         });
}

namespace {

class AccessMerger {
public:
  AccessMerger(Wave &wave, const DenseMap<Block *, double> &executions,
               const Device &device, WorkOfLoops &work)
      : wave(wave), executions(executions), device(device), work(work) {}

  void run(gpu::GPUFuncOp kernel);

private:
  /// The innermost loop, and which copy of its body this is.
  struct Iteration {
    scf::ForOp loop;
    int64_t copy = 0, copies = 1;
    bool isWhole = true;
  };

  /// Accesses at known distances from each other.
  struct Group {
    Operation *loop;
    double times;
    bool isInLds, isWrite;
    /// In bytes, for the first lane.
    SmallVector<std::pair<int64_t, int64_t>> ranges;
  };

  void findSunkOps(Block &block);
  void visit(Block &block, const Iteration &iteration);
  void visit(scf::ForOp loop);
  void add(Operation *op, const Access &access, const Iteration &iteration);
  double countInstructions(Group &group) const;
  void flush();

  Wave &wave;
  const DenseMap<Block *, double> &executions;
  const Device &device;
  WorkOfLoops &work;
  /// The side of a branch that an op moves into.
  DenseMap<Operation *, Block *> sunk;
  /// The loads from memory that have run whenever the current op does.
  llvm::SetVector<llvm::hash_code> loaded;
  /// Since the last barrier.
  llvm::MapVector<llvm::hash_code, Group> groups;
};

} // namespace

void AccessMerger::findSunkOps(Block &block) {
  // No op moves past the first of these, and no read of LDS past the second.
  Operation *branch = nullptr, *fence = block.getTerminator();
  for (Operation &op : llvm::reverse(block)) {
    bool isFixed = false, readsLds = false;
    op.walk([&](Operation *nested) {
      bool isFence = isBarrier(nested);
      isFixed |= isFence || isa<gpu::ShuffleOp>(nested);
      for (const Access &access : getAccesses(nested)) {
        isFixed |= access.isWrite || !access.isPlain;
        readsLds |= access.isInLds();
        isFence |= access.isInLds() && access.isWrite;
      }
      if (isFence)
        fence = &op;
    });
    auto getSide = [&](Operation *user) {
      Operation *outer = block.findAncestorOpInBlock(*user);
      return outer == user || !isa<scf::IfOp>(outer)
                 ? sunk.lookup(outer)
                 : &outer
                        ->getRegion(!outer->getRegion(0).isAncestor(
                            user->getParentRegion()))
                        .front();
    };
    Block *side =
        isFixed || op.use_empty() ? nullptr : getSide(*op.user_begin());
    if (side && side->getParentOp() == branch &&
        !(readsLds && fence->isBeforeInBlock(branch)) &&
        llvm::all_of(op.getUsers(),
                     [&](Operation *user) { return getSide(user) == side; }))
      sunk[&op] = side;
    if (isa<scf::IfOp>(op))
      branch = &op;
  }
}

void AccessMerger::add(Operation *op, const Access &access,
                       const Iteration &iteration) {
  SmallVector<int64_t, 64> addresses = getAddresses(access, wave, device);
  int64_t first = addresses.front();
  for (int64_t &address : addresses)
    address = int64_t(uint64_t(address) - uint64_t(first));
  llvm::hash_code key =
      llvm::hash_combine(access.buffer, dropConstants(access.index),
                         access.isWrite, llvm::hash_combine_range(addresses));
  if (!access.isWrite && !access.isInLds() &&
      !(wave.getSources(access.index) & Wave::kData) &&
      !loaded.insert(llvm::hash_combine(key, first, access.bytes)))
    return;

  scf::ForOp loop = iteration.loop;
  Block *block = sunk.lookup_or(op, op->getBlock());
  double times = executions.lookup(block) / double(iteration.copies);
  if (isHoisted(op, wave)) {
    times = executions.lookup(loop->getBlock());
    loop = loop->getParentOfType<scf::ForOp>();
  } else if (iteration.copies > 1 &&
             !hasKnownSteps(access.index, loop, iteration.isWhole, wave)) {
    key = llvm::hash_combine(key, iteration.copy);
  }
  if (Block *side = sunk.lookup(iteration.loop); side && iteration.isWhole)
    times *=
        executions.lookup(side) / executions.lookup(iteration.loop->getBlock());
  groups
      .try_emplace(llvm::hash_combine(key, block),
                   Group{loop, times, access.isInLds(), access.isWrite})
      .first->second.ranges.emplace_back(first, first + access.bytes);
}

/// Neighbours in memory merge, aligned or not. In LDS narrow ones do, and then
/// any two of 4 or of 8 bytes.
double AccessMerger::countInstructions(Group &group) const {
  llvm::sort(group.ranges);
  SmallVector<int64_t> sizes;
  int64_t end = group.ranges.front().first;
  for (auto [first, last] : group.ranges) {
    if (last <= end)
      continue;
    if (sizes.empty() || first > end || (group.isInLds && last - first >= 4) ||
        sizes.back() + last - end > device.maxVectorBytes)
      sizes.push_back(last - first);
    else
      sizes.back() += last - end;
    end = last;
  }
  int64_t count = 0;
  // A last byte or two take an instruction of their own.
  for (int64_t size : sizes)
    count += (size >= 4) + llvm::popcount(uint64_t(size % 4));
  if (group.isInLds)
    count -= llvm::count(sizes, 4) / 2 + llvm::count(sizes, 8) / 2;
  return double(count);
}

void AccessMerger::flush() {
  for (Group &group : llvm::make_second_range(groups))
    getInstructions(work[group.loop], group.isInLds, group.isWrite) +=
        group.times * countInstructions(group);
  groups.clear();
}

void AccessMerger::visit(scf::ForOp loop) {
  int64_t count = wave.countIterations(loop);
  Iteration iteration{.loop = loop, .copies = getUnrollFactor(loop, wave)};
  iteration.isWhole = loop.getStaticTripCount() && iteration.copies == count;
  int64_t first = count / 2 / iteration.copies * iteration.copies;
  size_t known = loaded.size();
  for (; iteration.copy < iteration.copies; ++iteration.copy) {
    wave.setIteration(loop, first + iteration.copy);
    visit(*loop.getBody(), iteration);
  }
  while (!iteration.isWhole && loaded.size() > known)
    loaded.pop_back();
}

void AccessMerger::visit(Block &block, const Iteration &iteration) {
  if (executions.lookup(&block) == 0)
    return;
  if (iteration.copy == 0)
    findSunkOps(block);
  for (Operation &op : block) {
    for (const Access &access : getAccesses(&op))
      if (access.isPlain && !isScalarLoad(access, wave, device))
        add(&op, access, iteration);
    if (isBarrier(&op))
      flush();
    if (auto loop = dyn_cast<scf::ForOp>(op))
      visit(loop);
    if (!isa<scf::IfOp>(op))
      continue;
    size_t known = loaded.size();
    for (Region &side : op.getRegions()) {
      if (!side.empty())
        visit(side.front(), iteration);
      while (loaded.size() > known)
        loaded.pop_back();
    }
  }
}

void AccessMerger::run(gpu::GPUFuncOp kernel) {
  visit(kernel.front(), {});
  flush();
}

void autosched::countMergedAccesses(gpu::GPUFuncOp kernel, Wave &wave,
                                    const DenseMap<Block *, double> &executions,
                                    const Device &device, WorkOfLoops &work) {
  AccessMerger(wave, executions, device, work).run(kernel);
}
