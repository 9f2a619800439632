//===- RecordedProfile.cpp - Profiles the kernels of a recorded sweep -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The kernels have the shape of the contraction sketch, and are counted the
// same way. Settings that only reorder the work, such as the mapping of
// workgroups, have no place in a profile.
//
//===----------------------------------------------------------------------===//

#include "Sweep.h"

#include <cmath>

using namespace autosched;
using llvm::divideCeilSigned;

namespace {
class RecordedKernel {
public:
  RecordedKernel(const GemmProblem &problem, const GemmConfig &config,
                 int64_t elementBytes, const Device &device)
      : problem(problem), config(config), bytes(elementBytes), device(device) {}

  KernelProfile profileProduct() const;
  KernelProfile profileClearing() const;

  /// A setting that counts something, and so is at least 1.
  int64_t get(std::string_view column) const {
    return std::max<int64_t>(getOr(column, 1), 1);
  }

private:
  int64_t getOr(std::string_view column, int64_t absent) const {
    auto found = config.find(column);
    return found == config.end() ? absent : found->second;
  }
  /// Both return the registers that they need.
  double addCopy(int64_t size, bool isAlongK, ThreadWork &work) const;
  double addReadsAndArithmetic(KernelProfile &kernel) const;

  const GemmProblem &problem;
  const GemmConfig &config;
  int64_t bytes;
  const Device &device;

  int64_t tileM = get("macro_m"), tileN = get("macro_n");
  int64_t depth = get("depth_k"), slices = get("local_split_k");
  int64_t threads = get("wg_0") * get("wg_1") * slices;
  int64_t prefetchDepth = getOr("prefetch_global", 1);
  double owned = double(tileM * tileN * slices) / double(threads);
};
} // namespace

double RecordedKernel::addCopy(int64_t size, bool isAlongK,
                               ThreadWork &work) const {
  constexpr int64_t sectorBytes = 32;
  int64_t elements = divideCeilSigned(size * depth, threads);
  int64_t vector =
      std::min(elements, get(config.contains("load_width") ? "load_width"
                                                           : "vector_width"));
  auto loads = double(divideCeilSigned(elements, vector));
  int64_t run = isAlongK ? depth : size;
  work.globalLoads += loads;
  work.globalBytes += double(elements) *
                      double(llvm::alignTo(run * bytes, sectorBytes)) /
                      double(run);

  // LDS is k-major, so what was loaded along k is scattered.
  double writes =
      isAlongK ? double(elements) / double(get("dot_layout")) : loads;
  double writeBytes = std::max(double(elements * bytes), 4 * writes);
  int64_t conflicts =
      isAlongK ? std::clamp<int64_t>(depth / vector / 2, 1, 4) : 1;
  work.ldsWrites += writes;
  work.ldsWriteBytes += writeBytes * double(conflicts);
  work.ldsConflictBytes += writeBytes * double(conflicts - 1);
  return double(elements * bytes) / 4 + loads;
}

double RecordedKernel::addReadsAndArithmetic(KernelProfile &kernel) const {
  ThreadWork &step = kernel.perStep;
  double iterations = double(depth) / double(slices);
  if (!config.contains("matrix_inst")) {
    auto operands = double(get("thread_m") + get("thread_n"));
    // Only pairs along k suit the dot instruction; the other sums one product.
    kernel.isVectorized = get("dot_layout") == 2;
    step.arithmetic = owned * iterations;
    step.ldsReadBytes = operands * iterations * double(bytes);
    step.ldsReads =
        step.ldsReadBytes /
        double(std::min(device.maxVectorBytes,
                        get("vector_width") * get("dot_layout") * bytes));
    return owned + operands * double(bytes * get("inner_unroll")) / 4 *
                       (getOr("prefetch_local", 1) ? 2 : 1);
  }
  int64_t waves = divideCeilSigned(threads, device.waveSize);
  int64_t wavesM =
      std::clamp<int64_t>(get("wg_0") / get("matrix_inst"), 1, waves);
  double operands =
      double(tileM) / double(wavesM) + double(tileN * wavesM) / double(waves);
  // CDNA's f32 matrix instructions have twice the plain rate.
  kernel.matrixFlopsPerClock = 2 * device.f32FlopsPerClock;
  step.matrixMultiplyAdds = owned * iterations;
  step.ldsReads = operands * iterations / double(device.waveSize);
  step.ldsReadBytes = step.ldsReads * double(bytes);
  return step.ldsReads;
}

KernelProfile RecordedKernel::profileProduct() const {
  constexpr double fixedRegisters = 16;
  int64_t ways = get("global_split_k");
  KernelProfile kernel;
  kernel.grid = {ways * problem.batch, divideCeilSigned(problem.m, tileM),
                 divideCeilSigned(problem.n, tileN)};
  kernel.steps = double(divideCeilSigned(problem.k, depth * ways));
  bool prefetches = prefetchDepth > 0;
  kernel.prefetchSteps = prefetches ? get("prefetch_global") : 0;
  kernel.arithmeticBits = 8 * bytes;
  kernel.distinctBytes =
      double(problem.batch * bytes) *
      double((problem.m + problem.n) * problem.k + problem.m * problem.n);
  kernel.edgeWaste = 1 - double(problem.m * problem.n * problem.k) *
                             double(problem.batch) /
                             double(kernel.getWorkgroups()) / kernel.steps /
                             double(tileM * tileN * depth);

  ThreadWork &step = kernel.perStep, &once = kernel.once;
  auto addCopies = [&](ThreadWork &work) {
    return addCopy(tileM, problem.trans[0] == 'T', work) +
           addCopy(tileN, problem.trans[1] == 'N', work);
  };
  double registers =
      fixedRegisters + addCopies(step) + addReadsAndArithmetic(kernel);
  if (prefetches)
    addCopies(once);
  // Addresses advance on the scalar unit; only those of LDS need the vector
  // one.
  step.addressing = 4;
  step.barriers = threads <= device.waveSize ? 0.5 : prefetches ? 1 : 2;

  // A second buffer starts at a power of two.
  int64_t slabBytes = (tileM + tileN) * depth * bytes;
  int64_t ldsBytes =
      slabBytes + (prefetches ? llvm::PowerOf2Ceil(slabBytes) : 0);
  if (slices > 1) {
    ldsBytes = std::max(ldsBytes, 4 * tileM * tileN * slices);
    once.barriers = 2;
    once.arithmetic = owned;
    once.ldsReads = owned / double(get("vector_width"));
    once.ldsWrites += once.ldsReads;
    once.ldsReadBytes = 4 * owned;
    once.ldsWriteBytes += 4 * owned;
  }
  // Accumulators of matrix instructions have a register file of their own.
  kernel.footprint = {threads, std::min(ldsBytes, device.ldsBytes),
                      std::llround(std::max(registers, owned))};

  // Parts of a split sum are added to the result one element at a time, by a
  // load and a compare-and-swap.
  double results = owned / double(slices);
  once.addressing += 100 + 3 * results;
  once.globalStores = ways > 1 ? results : results / 4;
  once.globalLoads += ways > 1 ? 2 * results : 0;
  once.globalBytes += results * double(bytes) * (ways > 1 ? 8 : 1);
  return kernel;
}

KernelProfile RecordedKernel::profileClearing() const {
  KernelProfile kernel;
  kernel.footprint.threads = 64;
  kernel.grid = {problem.batch, divideCeilSigned(problem.m * problem.n, 64)};
  kernel.once = {.addressing = 10, .globalStores = 1, .globalBytes = 4};
  kernel.distinctBytes = double(problem.m * problem.n * bytes);
  return kernel;
}

KernelProfiles autosched::profileRecorded(const GemmProblem &problem,
                                          const GemmConfig &config,
                                          int64_t elementBytes,
                                          const Device &device) {
  RecordedKernel kernel(problem, config, elementBytes, device);
  if (kernel.get("global_split_k") == 1)
    return {kernel.profileProduct()};
  return {kernel.profileClearing(), kernel.profileProduct()};
}
