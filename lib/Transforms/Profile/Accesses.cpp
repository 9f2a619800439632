//===- Accesses.cpp - Counts loads, stores and bank conflicts -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions.h"
#include "autosched/Device/Lds.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

bool Access::isInLds() const {
  return gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(
      cast<MemRefType>(buffer.getType()));
}

bool autosched::isBarrier(Operation *op) {
  return isa<gpu::BarrierOp, amdgpu::LDSBarrierOp, ROCDL::SBarrierOp>(op);
}

SmallVector<Access, 2> autosched::getAccesses(Operation *op) {
  using Accesses = SmallVector<Access, 2>;
  // The emitter's buffers are flat.
  auto describe = [](Value buffer, ValueRange indices, Type type) {
    return Access{.buffer = buffer,
                  .index = indices.empty() ? Value() : indices.back(),
                  .bytes = getRegisterBytes(type)};
  };
  auto describeCopy = [&](auto copy, Type type) {
    Accesses sides = {describe(copy.getSrc(), copy.getSrcIndices(), type),
                      describe(copy.getDst(), copy.getDstIndices(), type)};
    sides[0].isCopy = sides[1].isCopy = sides[1].isWrite = true;
    return sides;
  };
  return llvm::TypeSwitch<Operation *, Accesses>(op)
      .Case<memref::LoadOp, vector::LoadOp>([&](auto load) {
        Access access =
            describe(load->getOperand(0), load.getIndices(), load.getType());
        access.isPlain = true;
        return Accesses{access};
      })
      .Case<memref::StoreOp, vector::StoreOp>([&](auto store) {
        Access access = describe(store->getOperand(1), store.getIndices(),
                                 store->getOperand(0).getType());
        access.isPlain = access.isWrite = true;
        return Accesses{access};
      })
      .Case([&](amdgpu::RawBufferLoadOp load) {
        Access access =
            describe(load.getMemref(), load.getIndices(), load.getType());
        access.uniformIndex = load.getSgprOffset();
        return Accesses{access};
      })
      .Case([&](amdgpu::TransposeLoadOp load) {
        return Accesses{
            describe(load.getSrc(), load.getSrcIndices(), load.getType())};
      })
      .Case([&](nvgpu::LdMatrixOp load) {
        // Eight lanes name the rows of each matrix.
        Access access =
            describe(load.getSrcMemref(), load.getIndices(), load.getType());
        access.bytes = 16;
        access.lanes = llvm::maskTrailingOnes<uint64_t>(8 * load.getNumTiles());
        return Accesses{access};
      })
      .Case([&](nvgpu::DeviceAsyncCopyOp copy) {
        return describeCopy(
            copy, VectorType::get(copy.getDstElements().getSExtValue(),
                                  getElementTypeOrSelf(copy.getSrc())));
      })
      .Case([&](amdgpu::GatherToLDSOp copy) {
        Accesses sides = describeCopy(copy, copy.getTransferType());
        sides[1].lanes = 0;
        return sides;
      })
      .Default(Accesses());
}

std::pair<Operation *, int64_t> autosched::findStoreToLds(Operation *load) {
  // A copy selects and repacks its values; a longer way is a computation.
  constexpr int kMaxHops = 16;
  int64_t iterations = 0;
  Value value = load->getResult(0);
  for (int hop = 0; hop < kMaxHops && !value.use_empty(); ++hop) {
    OpOperand &use = *value.use_begin();
    Operation *user = use.getOwner(), *parent = user->getParentOp();
    if (SmallVector<Access, 2> accesses = getAccesses(user); !accesses.empty())
      return {accesses.front().isWrite && accesses.front().isInLds() ? user
                                                                     : nullptr,
              iterations};
    if (auto loop = dyn_cast<scf::ForOp>(user)) {
      if (!(value = loop.getTiedLoopRegionIterArg(&use)))
        break;
    } else if (!isa<scf::YieldOp>(user)) {
      if (user->getNumResults() == 0)
        break;
      value = user->getResult(0);
    } else if (auto loop = dyn_cast<scf::ForOp>(parent)) {
      value = loop.getRegionIterArg(use.getOperandNumber());
      ++iterations;
    } else if (isa<scf::IfOp>(parent)) {
      value = parent->getResult(use.getOperandNumber());
    } else {
      break;
    }
  }
  return {};
}

namespace {
class AccessCounter {
public:
  AccessCounter(Wave &wave, uint64_t lanes, const Device &device,
                ThreadWork &work)
      : wave(wave), lanes(lanes), device(device), work(work) {}

  void count(Block &block, bool hoisted);

private:
  /// A buffer, and the number of a sector in it.
  using Sector = std::pair<const void *, int64_t>;

  void countLds(const Access &access);
  void countGlobal(Operation *op, const Access &access);
  void countSectors();
  void addInstruction(const Access &access);

  Wave &wave;
  uint64_t lanes;
  const Device &device;
  ThreadWork &work;
  /// Of loads on their way to LDS, of other loads, and of stores.
  std::vector<Sector> staged, loaded, stored;
};
} // namespace

SmallVector<int64_t, 64> autosched::getAddresses(const Access &access,
                                                 Wave &wave,
                                                 const Device &device) {
  SmallVector<int64_t, 64> addresses(device.waveSize);
  auto bytes = uint64_t(getElementBytes(access.buffer.getType()));
  for (Value part : {access.index, access.uniformIndex}) {
    ArrayRef<int64_t> values = wave.evaluate(part);
    for (auto [lane, address] : llvm::enumerate(addresses))
      address = int64_t(address + bytes * values[values.size() > 1 ? lane : 0]);
  }
  return addresses;
}

double &autosched::getInstructions(ThreadWork &work, bool isInLds,
                                   bool isWrite) {
  if (isInLds)
    return isWrite ? work.ldsWrites : work.ldsReads;
  return isWrite ? work.globalStores : work.globalLoads;
}

bool autosched::isScalarLoad(const Access &access, const Wave &wave,
                             const Device &device) {
  return access.isPlain && !access.isWrite && !access.isInLds() &&
         device.maxSgprs > 0 && access.bytes >= 4 &&
         !(wave.getSources(access.index) & (Wave::kThread | Wave::kData));
}

void AccessCounter::addInstruction(const Access &access) {
  if (!access.isPlain || !getLdsBanks(device).mergesAccesses)
    ++getInstructions(work, access.isInLds(), access.isWrite);
}

void AccessCounter::countLds(const Access &access) {
  if (access.lanes == 0) {
    work.ldsWriteBytes += double(access.bytes);
    return;
  }
  SmallVector<int64_t, 64> addresses = getAddresses(access, wave, device);
  LdsCycles cycles = countLdsCycles(device, addresses, lanes & access.lanes,
                                    access.bytes, !access.isWrite);
  double bytesPerCycle = double(4 * device.ldsBanks) / double(device.waveSize);
  (access.isWrite ? work.ldsWriteBytes : work.ldsReadBytes) +=
      double(cycles.total) * bytesPerCycle;
  work.ldsConflictBytes += double(cycles.conflicts) * bytesPerCycle;
  if (!access.isCopy)
    addInstruction(access);
}

void AccessCounter::countGlobal(Operation *op, const Access &access) {
  if (isScalarLoad(access, wave, device))
    return;
  SmallVector<int64_t, 64> addresses = getAddresses(access, wave, device);
  addInstruction(access);
  bool isStaged =
      !access.isWrite && (access.isCopy || findStoreToLds(op).first);
  std::vector<Sector> &sectors = access.isWrite ? stored
                                 : isStaged     ? staged
                                                : loaded;
  SmallVector<int64_t, 64> lines;
  for (auto [lane, address] : llvm::enumerate(addresses)) {
    if (!(lanes >> lane & 1))
      continue;
    Sector sector(access.buffer.getAsOpaquePointer(), address / kSectorBytes);
    if (sectors.empty() || sectors.back() != sector)
      sectors.push_back(sector);
    lines.push_back(address / kCacheLineBytes);
  }
  if (access.isWrite || isStaged)
    return;
  llvm::sort(lines);
  work.l1Bytes +=
      double((llvm::unique(lines) - lines.begin()) * kCacheLineBytes) /
      double(device.waveSize);
}

/// What the wave touches twice in one block comes from L1 the second time.
void AccessCounter::countSectors() {
  auto getBytes = [&](size_t count, int64_t size) {
    return double(count * size) / double(llvm::popcount(lanes));
  };
  for (std::vector<Sector> *sectors : {&staged, &loaded, &stored}) {
    llvm::sort(*sectors);
    sectors->erase(llvm::unique(*sectors), sectors->end());
    work.globalBytes += getBytes(sectors->size(), kSectorBytes);
  }
  work.partialLineBytes -= getBytes(staged.size(), kSectorBytes);
  for (Sector &sector : staged)
    sector.second /= kCacheLineBytes / kSectorBytes;
  work.partialLineBytes +=
      getBytes(llvm::unique(staged) - staged.begin(), kCacheLineBytes);
}

bool autosched::isHoisted(Operation *op, const Wave &wave) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  SmallVector<Access, 2> accesses = getAccesses(op);
  return loop && accesses.size() == 1 && accesses.front().isPlain &&
         !accesses.front().isWrite && !accesses.front().isInLds() &&
         !(wave.getSources(accesses.front().index) &
           (Wave::getSource(loop) | Wave::kData));
}

void AccessCounter::count(Block &block, bool hoisted) {
  // For what a shuffle has led to: how many there were, one after another.
  DenseMap<Value, int64_t> rounds;
  for (Operation &op : block) {
    if (isHoisted(&op, wave) != hoisted)
      continue;
    for (const Access &access : getAccesses(&op))
      access.isInLds() ? countLds(access) : countGlobal(&op, access);
    work.barriers += isBarrier(&op);
    // Half of the waves pass a barrier there.
    work.barriers += isa<StaggerOp>(op) ? 0.5 : 0;
    bool isShuffle = isa<gpu::ShuffleOp>(op);
    if (!isShuffle && rounds.empty())
      continue;
    int64_t round = isShuffle;
    for (Value operand : op.getOperands())
      round = std::max(round, rounds.lookup(operand) + isShuffle);
    for (Value result : op.getResults())
      rounds[result] = round;
    work.ldsReads += isShuffle;
    work.shuffleRounds = std::max(work.shuffleRounds, double(round));
  }
  countSectors();
}

void autosched::countAccesses(Block &block, Wave &wave, uint64_t lanes,
                              const Device &device, ThreadWork &work,
                              ThreadWork &hoisted) {
  AccessCounter(wave, lanes, device, work).count(block, /*hoisted=*/false);
  AccessCounter(wave, lanes, device, hoisted).count(block, /*hoisted=*/true);
}
