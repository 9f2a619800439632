//===- Launch.cpp - Runs a kernel over a grid -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Launch.h"

#include "KernelAbi.h"
#include "Monitor/Monitor.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/Threading.h"

#include <atomic>
#include <mutex>
#include <thread>

namespace autosched::emulator {
namespace {

/// Runs workgroups of one launch, one at a time, in the same storage.
class WorkgroupRunner {
public:
  WorkgroupRunner(const Launch &launch, const Chip &chip, const Memory &memory,
                  const RunOptions &options, GlobalMarks &marks);

  /// Runs the workgroup whose number, with x varying fastest, is `number`.
  Status run(uint64_t number);

  const Counters &getCounters() const { return counters; }

private:
  template <bool IsMonitored>
  void runToBarrier(Wave &wave) const;
  Status describeFault(const Wave &wave, const Extent &workgroup) const;

  const Launch &launch;
  uint64_t instructionLimit;
  Counters counters;
  std::unique_ptr<Wave[]> storage;
  llvm::MutableArrayRef<Wave> waves;
  std::vector<uint32_t> lds;
  std::vector<uint32_t> scratch;
  std::optional<Monitor> monitor;
};

} // namespace

/// Returns the largest allocation that an argument points into, or null.
static const Allocation *findLargestBuffer(const Launch &launch,
                                           const Memory &memory) {
  const Allocation *largest = nullptr;
  for (size_t end = 8; end <= launch.arguments.size(); end += 8) {
    const Allocation *buffer = memory.find(
        llvm::support::endian::read64le(&launch.arguments[end - 8]), 1);
    if (buffer && (!largest || buffer->size > largest->size))
      largest = buffer;
  }
  return largest;
}

WorkgroupRunner::WorkgroupRunner(const Launch &launch, const Chip &chip,
                                 const Memory &memory,
                                 const RunOptions &options, GlobalMarks &marks)
    : launch(launch), instructionLimit(options.instructionLimit),
      lds(llvm::divideCeil(launch.getLdsBytes(), 4)) {
  unsigned waveSize = launch.kernel->getWaveSize();
  size_t count = llvm::divideCeil(launch.getThreadsPerWorkgroup(), waveSize);
  storage = std::make_unique_for_overwrite<Wave[]>(count);
  waves = {storage.get(), count};
  size_t scratchWords = size_t(launch.getScratchBytesPerLane()) / 4 * waveSize;
  scratch.resize(count * scratchWords);
  if (options.checksHazards || options.countsEvents)
    monitor.emplace(options, chip.family, waves, launch.getLdsBytes(), marks,
                    counters, findLargestBuffer(launch, memory));
  for (auto [index, wave] : llvm::enumerate(waves)) {
    wave.size = waveSize;
    wave.laneMask = llvm::maskTrailingOnes<uint64_t>(waveSize);
    wave.monitor = monitor ? &*monitor : nullptr;
    wave.chip = &chip;
    wave.program = launch.kernel->program;
    wave.memory = &memory;
    wave.lds = {reinterpret_cast<uint8_t *>(lds.data()), launch.getLdsBytes()};
    wave.scratch =
        reinterpret_cast<uint8_t *>(scratch.data() + index * scratchWords);
    wave.scratchBytesPerLane = launch.getScratchBytesPerLane();
  }
}

template <bool IsMonitored>
void WorkgroupRunner::runToBarrier(Wave &wave) const {
  uint64_t executed = wave.executedInstructions;
  const uint64_t limit = instructionLimit;
  wave.state = Wave::State::Running;
  do {
    const Action *action = wave.next++;
    if (++executed > limit) [[unlikely]]
      wave.stop(fail(
          Code::LaunchTimeOut,
          "still running after {0} instructions, so it may never end", limit));
    else if constexpr (IsMonitored)
      wave.monitor->run(*action, wave);
    else
      action->run(action->closure, wave);
  } while (wave.state == Wave::State::Running);
  wave.executedInstructions = executed;
}

Status WorkgroupRunner::describeFault(const Wave &wave,
                                      const Extent &workgroup) const {
  const Action *action = wave.next - 1;
  size_t index = &wave - waves.data();
  Extent thread = delinearize(index * wave.size + wave.faultLane, launch.block);
  const Kernel &kernel = *launch.kernel;
  return fail(wave.fault.code,
              "kernel '{0}', instruction '{1}' at byte {2}, workgroup ({3}), "
              "thread ({4}), wave {5}: {6}",
              kernel.name, kernel.program->getText(action),
              int64_t(kernel.program->getAddress(action) - kernel.entryAddress),
              llvm::iterator_range(workgroup), llvm::iterator_range(thread),
              index, wave.fault.message);
}

Status WorkgroupRunner::run(uint64_t number) {
  Extent workgroup = delinearize(number, launch.grid);
  if (monitor)
    monitor->startWorkgroup(number);
  llvm::fill(lds, poison);
  llvm::fill(scratch, poison);
  for (auto [index, wave] : llvm::enumerate(waves))
    startWave(wave, launch, workgroup, index);

  auto findWave = [&](Wave::State state) {
    return llvm::find_if(waves,
                         [&](Wave &wave) { return wave.state == state; });
  };
  while (true) {
    // Every other workgroup runs its waves last to first, so that a missing
    // barrier shows whichever wave is the writer.
    for (size_t turn = 0; turn < waves.size(); ++turn) {
      Wave &wave = waves[number % 2 ? waves.size() - 1 - turn : turn];
      monitor ? runToBarrier<true>(wave) : runToBarrier<false>(wave);
      if (wave.state == Wave::State::Faulted)
        return describeFault(wave, workgroup);
    }
    Wave *waiting = findWave(Wave::State::AtBarrier);
    if (waiting == waves.end())
      break;
    if (Wave *ended = findWave(Wave::State::Ended); ended != waves.end()) {
      waiting->stop(fail(Code::LaunchFailure,
                         "wave {0} ended without reaching this barrier",
                         ended - waves.data()));
      return describeFault(*waiting, workgroup);
    }
    if (monitor)
      monitor->passBarrier();
  }
  counters[Counter::Waves] += waves.size();
  for (const Wave &wave : waves)
    counters[Counter::Instructions] += wave.executedInstructions;
  return {};
}

uint32_t Launch::getScratchBytesPerLane() const {
  // The descriptor cannot bound recursion or indirect calls.
  constexpr uint32_t dynamicStackBytes = 16384;
  bool isDynamic = kernel->descriptor.kernel_code_properties &
                   llvm::amdhsa::KERNEL_CODE_PROPERTY_USES_DYNAMIC_STACK;
  return llvm::alignTo(kernel->descriptor.private_segment_fixed_size, 4) +
         (isDynamic ? dynamicStackBytes : 0);
}

Status Launch::verify(const Chip &chip) const {
  auto refuse = [&](Code code, const auto &reason) {
    return fail(code, "cannot launch kernel '{0}': {1}", kernel->name, reason);
  };
  for (auto [workgroups, threads] : llvm::zip(grid, block)) {
    uint64_t total = uint64_t(workgroups) * threads;
    if (total == 0 || total > UINT32_MAX)
      return refuse(
          Code::InvalidConfiguration,
          llvm::formatv("an axis has {0} threads, but must have 1 to {1}",
                        total, UINT32_MAX));
  }
  if (chip.family.architectedWorkgroupIds &&
      std::max(grid[1], grid[2]) > UINT16_MAX)
    return refuse(
        Code::InvalidConfiguration,
        llvm::formatv("the grid is ({0}), but on {1} y and z end at {2}",
                      llvm::iterator_range(grid), chip.name, UINT16_MAX));
  uint64_t threads = getThreadsPerWorkgroup();
  if (*llvm::max_element(block) > maxWorkgroupSize ||
      threads > maxWorkgroupSize)
    return refuse(
        Code::InvalidValue,
        llvm::formatv("a workgroup has {0} threads, but the limit is {1}",
                      threads, maxWorkgroupSize));
  if (threads > kernel->maxThreads)
    return refuse(
        Code::LaunchFailure,
        llvm::formatv(
            "a workgroup has {0} threads, but it was compiled for at most {1}",
            threads, kernel->maxThreads));
  if (kernel->requiredBlock && *kernel->requiredBlock != block)
    return refuse(
        Code::LaunchFailure,
        llvm::formatv(
            "the workgroup size is ({0}), but it was compiled for ({1})",
            llvm::iterator_range(block),
            llvm::iterator_range(*kernel->requiredBlock)));
  if (getLdsBytes() > chip.family.ldsBytes)
    return refuse(Code::InvalidValue,
                  llvm::formatv("it needs {0} bytes of LDS, but {1} has {2}",
                                getLdsBytes(), chip.name,
                                chip.family.ldsBytes));
  if (Status status = verifyDescriptor(*kernel); status.failed())
    return refuse(status.code, status.message);
  return {};
}

Status Launch::run(const Chip &chip, Memory &memory, const RunOptions &options,
                   Counters &counters) const {
  if (Status status = mapLaunchConstants(*this, memory); status.failed())
    return status;

  ++counters[Counter::Launches];
  uint64_t workgroups = uint64_t(grid[0]) * grid[1] * grid[2];
  std::atomic<uint64_t> nextWorkgroup = 0;
  GlobalMarks marks;
  std::mutex resultMutex;
  Status result;
  uint64_t firstFaulted = workgroups;
  auto work = [&] {
    WorkgroupRunner runner(*this, chip, memory, options, marks);
    Status status;
    uint64_t number;
    while (!status.failed() && (number = nextWorkgroup++) < workgroups)
      status = runner.run(number);
    nextWorkgroup = workgroups;

    std::lock_guard lock(resultMutex);
    counters += runner.getCounters();
    if (status.failed() && number < firstFaulted) {
      firstFaulted = number;
      result = std::move(status);
    }
  };

  uint64_t threadCount = std::min<uint64_t>(
      workgroups, llvm::hardware_concurrency().compute_thread_count());
  std::vector<std::thread> threads;
  while (threads.size() + 1 < threadCount)
    threads.emplace_back(work);
  work();
  for (std::thread &thread : threads)
    thread.join();
  return result;
}

} // namespace autosched::emulator
