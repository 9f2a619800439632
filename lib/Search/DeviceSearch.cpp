//===- DeviceSearch.cpp - Tunes all tasks on a GPU ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A lane is a thread that makes one trial after another: it has a child compile
// the candidate, has its own worker load it, and waits for its turn on the GPU.
// Lanes never wait for each other otherwise, so every core stays busy.
//
//===----------------------------------------------------------------------===//

#include "DeviceSearch.h"
#include "TaskTuner.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/thread.h"

#include <deque>

using namespace autosched;

static constexpr double kProgressIntervalSeconds = 5;
static constexpr int64_t kMaxRoundTrials = 16;
/// The least number of rounds that a budget should give the average task.
static constexpr int64_t kMinRoundsPerTask = 3;

namespace {
class DeviceSearch {
public:
  DeviceSearch(llvm::MutableArrayRef<TuningTask> tasks, Setup &setup);
  StopReason run();

private:
  void onEveryLane(llvm::function_ref<void(Measurer &)> work);
  std::optional<size_t> beginTrial(TaskScheduler::Round &round);
  void makeTrials(Measurer &measurer);
  void printStatus();
  void printTimes() const;

  llvm::MutableArrayRef<TuningTask> tasks;
  Setup &setup;
  std::deque<TaskTuner> tuners;
  std::mutex gpuTurn;
  std::deque<Measurer> measurers;
  /// When the finals must begin.
  double endSeconds = INFINITY;

  /// Guards all below.
  std::mutex mutex;
  std::optional<TaskScheduler> scheduler;
  int64_t trialsBegun = 0;
  int64_t trialsEnded = 0;
  double lastStatusSeconds = 0;
  StopReason reason = StopReason::Converged;
};
} // namespace

static int64_t getFootprintBytes(const TuningTask &task) {
  double bytes = 0;
  if (task.space->size() > 0)
    for (const KernelProfile &kernel : task.space->getProfile(0))
      bytes += kernel.distinctBytes;
  return int64_t(bytes);
}

static int64_t countLanes(llvm::ArrayRef<TuningTask> tasks,
                          const Setup &setup) {
  // A few more than there are cores, since some wait for the GPU. But AMD's
  // hardware scheduler holds eight processes, and time-slices any more; and the
  // GPU's turns, not the cores, bound the rate beyond about 24.
  int64_t lanes = setup.options.jobs ? setup.jobs : setup.jobs * 5 / 4;
  lanes = std::min<int64_t>(lanes, setup.device.isAmd() ? 8 : 24);

  // Each worker holds a driver's context, a buffer to flush the caches with,
  // and a task with its temporaries and copies of its parameters.
  constexpr int64_t workerBytes = 768 << 20;
  int64_t taskBytes = 0;
  for (const TuningTask &task : tasks)
    taskBytes = std::max(taskBytes, getFootprintBytes(task));
  if (int64_t memoryBytes = setup.gpu->memoryBytes)
    lanes =
        std::min(lanes, memoryBytes * 3 / 4 / (workerBytes + 4 * taskBytes));
  return std::clamp<int64_t>(lanes, 1, setup.maxTrials.value_or(INT64_MAX));
}

DeviceSearch::DeviceSearch(llvm::MutableArrayRef<TuningTask> tasks,
                           Setup &setup)
    : tasks(tasks), setup(setup) {
  std::vector<TaskProgress> progress;
  double slowestUs = 0;
  for (TuningTask &task : tasks) {
    progress.push_back(tuners.emplace_back(task, setup).getProgress());
    if (task.space->size() > 0)
      slowestUs = std::max(slowestUs, task.space->getPredictedUs(0));
  }

  // A hang holds up every lane, so the deadline is no longer than it must be.
  runtime::WorkerOptions worker{setup.driver};
  worker.driver.kind = setup.gpu->driver;
  worker.measureTimeout += std::chrono::milliseconds(int64_t(slowestUs / 10));
  if (setup.getSource() == TimeSource::Emulated)
    worker.measureTimeout = worker.setupTimeout = std::chrono::minutes(10);
  int64_t lanes = countLanes(tasks, setup);
  for (int64_t lane = 0; lane < lanes; ++lane)
    measurers.emplace_back(worker, gpuTurn);

  int64_t rounds = kMinRoundsPerTask * std::max<int64_t>(tasks.size(), 1);
  int64_t roundTrials = std::clamp<int64_t>(
      setup.maxTrials.value_or(INT64_MAX) / rounds, 1, kMaxRoundTrials);
  if (setup.maxSeconds) {
    constexpr double finalSecondsPerTask = 0.3;
    endSeconds = *setup.maxSeconds -
                 std::min(*setup.maxSeconds / 8,
                          1 + finalSecondsPerTask * double(tasks.size()));
  }
  scheduler.emplace(std::move(progress), roundTrials,
                    endSeconds * double(lanes) / double(rounds));
}

void DeviceSearch::onEveryLane(llvm::function_ref<void(Measurer &)> work) {
  std::vector<llvm::thread> lanes;
  for (Measurer &measurer : measurers)
    lanes.emplace_back([&] { work(measurer); });
  for (llvm::thread &lane : lanes)
    lane.join();
}

/// Takes one trial from the budget, and returns its task.
std::optional<size_t> DeviceSearch::beginTrial(TaskScheduler::Round &round) {
  std::lock_guard lock(mutex);
  double now = setup.getElapsedSeconds();
  std::optional<size_t> task = scheduler->next(round, now);
  if (!task)
    return std::nullopt;
  reason = !setup.getStoreError().empty()   ? StopReason::Error
           : now >= endSeconds              ? StopReason::Seconds
           : trialsBegun == setup.maxTrials ? StopReason::Trials
                                            : StopReason::Converged;
  if (reason != StopReason::Converged)
    return std::nullopt;
  ++trialsBegun;
  return task;
}

void DeviceSearch::makeTrials(Measurer &measurer) {
  TaskScheduler::Round round;
  while (std::optional<size_t> task = beginTrial(round)) {
    bool wasTrial = tuners[*task].step(measurer);
    std::lock_guard lock(mutex);
    if (wasTrial) {
      ++trialsEnded;
    } else {
      --trialsBegun;
      ++round.trialsLeft;
    }
    scheduler->update(*task, tuners[*task].getProgress());
    if (setup.getElapsedSeconds() - lastStatusSeconds >=
        kProgressIntervalSeconds)
      printStatus();
  }
}

void DeviceSearch::printStatus() {
  lastStatusSeconds = setup.getElapsedSeconds();
  double totalUs = 0;
  size_t timed = 0, finished = 0;
  for (const TaskProgress &task : scheduler->getTasks()) {
    totalUs += task.hasTime ? task.costUs : 0;
    timed += task.hasTime;
    finished += task.isFinished;
  }
  printProgress(llvm::formatv(
      "{0,4:f0} s, {1,5} trials ({2:f1}/s): {3:f2} us {4} for {5} of {6} "
      "task(s), {7} finished",
      lastStatusSeconds, trialsEnded, double(trialsEnded) / lastStatusSeconds,
      totalUs, stringify(setup.getSource()), timed, tasks.size(), finished));
}

/// Shows what limits the rate of trials.
void DeviceSearch::printTimes() const {
  double compiling = 0;
  for (const TaskTuner &tuner : tuners)
    compiling += tuner.getCompilingSeconds();
  MeasuringTimes sum;
  for (const Measurer &measurer : measurers) {
    sum.loading += measurer.getTimes().loading;
    sum.waiting += measurer.getTimes().waiting;
    sum.references += measurer.getTimes().references;
    sum.timing += measurer.getTimes().timing;
  }
  printProgress(llvm::formatv(
      "{0} lane(s) spent {1:f1} s compiling, {2:f1} s loading and {3:f1} s "
      "waiting for the GPU, which spent {4:f1} s on references and {5:f1} s on "
      "candidates",
      measurers.size(), compiling, sum.loading, sum.waiting, sum.references,
      sum.timing));
}

StopReason DeviceSearch::run() {
  onEveryLane([&](Measurer &measurer) { makeTrials(measurer); });

  std::atomic<size_t> nextTask = 0;
  onEveryLane([&](Measurer &measurer) {
    for (size_t task; (task = nextTask++) < tuners.size();) {
      bool isLate =
          setup.maxSeconds && setup.getElapsedSeconds() > *setup.maxSeconds;
      tuners[task].chooseWinner(measurer, /*passes=*/isLate ? 1 : 2);
    }
  });
  printTimes();

  bool hasTried = false, hasTime = false;
  for (auto [task, tuner] : llvm::zip_equal(tasks, tuners)) {
    if (!tuner.getProblem().empty())
      task.warnings.push_back("task @" + task.name +
                              " cannot be measured: " + tuner.getProblem());
    hasTried |= !task.failedOnDevice.empty() || !tuner.getProblem().empty();
    hasTime |= task.choice && task.choice->record.source == setup.getSource();
  }
  // Falling back to the model is for the odd task, not for a broken GPU.
  return hasTried && !hasTime ? StopReason::Error : reason;
}

StopReason autosched::tuneOnDevice(llvm::MutableArrayRef<TuningTask> tasks,
                                   Setup &setup) {
  return DeviceSearch(tasks, setup).run();
}
