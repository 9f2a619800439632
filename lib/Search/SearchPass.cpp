//===- SearchPass.cpp - Finds a schedule for each task --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A reading guide to this folder. `search`, below, takes these steps in order.
//
// 1. Setup checks the options and Paths, and finds the device, its GPUs and
//    the database.
// 2. Each task becomes a TuningTask, with its History from the database.
//      Schedules/   says what can be chosen. A sketch or a user's Template is a
//                   KnobFamily, and the SearchSpace ranks their legal points by
//                   estimates. Sequences moves schedules between IR, text and
//                   files.
//    Profiles ranks the best few again, by the code that they really give.
//      Variants/    adds copies of the dynamic tasks, for other sizes. At the
//                   end, it says which sizes run which.
// 3. With a GPU, the tasks are tuned on it.
//      Trials/      starts at DeviceSearch. Each of its TrialThreads asks the
//                   TaskScheduler for a task, whose TaskTuner asks its strategy
//                   for a point, tries that on its TaskBench, and stores the
//                   trial. In the Finals, a task's best are timed again: alone,
//                   and then in a ProgramRace.
//      Strategies/  picks the points, and knows nothing of IR or GPUs. The
//                   default is Evolution, which the LearnedModel leads.
// 4. ModelSearch serves the tasks that are left, and runs nothing. It takes the
//    database's best schedule, that of one of the task's Neighbours, or the
//    analytical model's choice.
// 5. The schedules are added to the module.
//      Reports/     holds what the user reads: progress, the Table, the JSON
//                   Report, remarks, and commands that repeat a fault.
//
//===----------------------------------------------------------------------===//

#include "Interruption.h"
#include "ModelSearch.h"
#include "Reports/MatrixRemarks.h"
#include "Reports/Report.h"
#include "Schedules/Sequences.h"
#include "Trials/DeviceSearch.h"
#include "Variants/Variants.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/TransformOps/TransformOps.h"
#include "autosched/Graph/Task.h"
#include "autosched/Search/Passes.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

namespace autosched {
#define GEN_PASS_DEF_SEARCHPASS
#include "autosched/Search/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

/// Tells the database of the program, for its tuning curve and for the tasks
/// that will look for neighbours.
static void storeRun(ArrayRef<TuningTask> tasks, Setup &setup) {
  StoredRun run{setup.deviceKey, {}, getCurrentMoment()};
  std::vector<StoredTask> descriptions;
  for (const TuningTask &task : tasks) {
    run.weights[task.description.key] += task.weight;
    descriptions.push_back(task.description);
  }
  setup.writer->add([run, descriptions](Database &database) -> llvm::Error {
    for (const StoredTask &description : descriptions)
      if (llvm::Error error = database.addTask(description))
        return error;
    return database.addRun(run);
  });
}

/// Makes the user's schedule the task's choice. It has a stored time if its
/// code is that of an earlier trial, and else a predicted one.
static void acceptGiven(TuningTask &task, const CompileResult &compiled,
                        const Setup &setup) {
  TrialRecord record;
  record.codeHash = compiled.codeHash;
  record.latencyUs =
      task.predictUs(std::nullopt, task.givenSequence, compiled, setup.device);
  for (const History::Entry &entry : task.history.getEntries()) {
    const TrialRecord &stored = entry.record;
    if (stored.codeHash == compiled.codeHash && !stored.failure &&
        stored.source >= record.source && !setup.hasReplacedRuntimeOf(stored))
      record = stored;
  }
  task.choice = {std::move(record), compiled.kernels, Origin::User};
}

/// Compiles the user's schedules, so that a mistake shows before the search.
static LogicalResult checkGiven(MutableArrayRef<TuningTask> tasks,
                                Setup &setup) {
  std::vector<CompileResult> results(tasks.size());
  setup.forEach(tasks.size(), [&](size_t index) {
    if (!tasks[index].givenSequence.empty())
      results[index] = tasks[index].compile(setup, tasks[index].givenSequence);
  });

  // A fault of the machine is no schedule's.
  if (std::string problem = setup.getFatalError(); !problem.empty())
    return emitError(tasks.front().function.getLoc(), problem);
  LogicalResult status = success();
  for (auto [task, compiled] : zip_equal(tasks, results)) {
    if (task.givenSequence.empty())
      continue;
    if (!compiled.failure) {
      acceptGiven(task, compiled, setup);
      continue;
    }
    // Blame the step that failed if it is known, else the whole schedule.
    Location loc = findSchedule(task.function).getLoc();
    auto start = loc->findInstanceOf<FileLineColLoc>();
    if (const std::optional<SourcePosition> &at = compiled.position;
        at && start && start.getFilename() == at->file)
      loc = FileLineColLoc::get(start.getFilename(), at->line, at->column);
    status = emitError(loc) << "the schedule of task @" << task.name
                            << " fails: " << compiled.failure->message;
  }
  return status;
}

static LogicalResult reportNoSchedule(const TuningTask &task,
                                      const Device &device) {
  InFlightDiagnostic error =
      emitError(task.hasTemplate() ? findSchedule(task.function).getLoc()
                                   : task.function->getLoc());
  error << "no schedule of task @" << task.name << " is accepted for "
        << device.chip;
  for (const std::string &line : task.rejections.describe(device))
    error.attachNote() << line;
  return error;
}

static void warnAboutUntuned(ModuleOp module, ArrayRef<TuningTask> tasks,
                             const Setup &setup) {
  SmallVector<std::string> names;
  for (const TuningTask &task : tasks)
    if (task.choice->origin == Origin::Model)
      names.push_back("@" + task.name);
  // A search by the model has said what it is.
  if (names.empty() || (setup.searches() && !setup.measures()))
    return;
  InFlightDiagnostic warning = emitWarning(module.getLoc());
  warning << names.size() << " of " << tasks.size()
          << " task(s) are not tuned, and use the analytical model's choice: "
          << llvm::join(names, ", ");
  if (!setup.options.db.empty() && !setup.database)
    warning.attachNote() << "db '" << setup.options.db << "' "
                         << (llvm::sys::fs::exists(setup.options.db)
                                 ? "is empty"
                                 : "does not exist");
}

static void announce(size_t taskCount, const Setup &setup) {
  std::string subject =
      llvm::formatv("{0} task(s) for {1} ({2} CUs)", taskCount,
                    setup.device.chip, setup.device.computeUnits);
  if (!setup.searches())
    printProgress(subject + ", with no search");
  else if (!setup.measures())
    printProgress(subject + ", ranked by the analytical model because " +
                  setup.whyNoGpu + "; its times are predicted, not measured");
  else
    printProgress(subject + ", " + stringify(setup.getSource()) + " on " +
                  (setup.gpus.size() > 1
                       ? std::to_string(setup.gpus.size()) + " GPUs: "
                       : "") +
                  setup.getRuntime());
}

/// Emits what the search's threads have held back. Succeeds if every task has a
/// choice that can be used.
static LogicalResult reportProblems(ModuleOp module,
                                    MutableArrayRef<TuningTask> tasks,
                                    Setup &setup, StopReason reason) {
  for (TuningTask &task : tasks)
    for (const std::string &warning : task.warnings)
      emitWarning(task.function.getLoc(), warning);
  if (std::string problem = setup.getFatalError(); !problem.empty()) {
    InFlightDiagnostic error = emitError(module.getLoc(), problem);
    if (setup.database)
      error.attachNote() << "the trials stored so far are kept; to continue, "
                            "run again with db="
                         << setup.options.db;
    return error;
  }
  for (TuningTask &task : tasks) {
    if (!task.choice)
      return reportNoSchedule(task, setup.device);
    if (const auto &failure = task.choice->record.failure)
      return emitError(findSchedule(task.function).getLoc())
             << "the schedule of task @" << task.name
             << " fails on the device: " << failure->message;
  }
  if (reason == StopReason::Error)
    return emitError(module.getLoc(), "no candidate could be measured");
  return success();
}

/// Gives every task a choice.
static FailureOr<StopReason> chooseSchedules(ModuleOp module,
                                             MutableArrayRef<TuningTask> tasks,
                                             Setup &setup) {
  if (failed(checkGiven(tasks, setup)))
    return failure();
  for (TuningTask &task : tasks)
    if (!task.choice && task.space->size() == 0)
      return reportNoSchedule(task, setup.device);

  std::optional<Interruption> interruption;
  if (setup.searches())
    interruption.emplace();
  if (setup.writer)
    storeRun(tasks, setup);

  StopReason reason = StopReason::NoSearch;
  if (setup.measures()) {
    reason = tuneOnDevice(tasks, setup);
    if (setup.getFatalError().empty())
      chooseByModel(tasks, setup, /*trials=*/0);
  } else if (setup.searches()) {
    reason = chooseByModel(tasks, setup, setup.maxTrials.value_or(INT64_MAX));
  } else {
    chooseByModel(tasks, setup, /*trials=*/0);
  }

  if (llvm::Error error =
          setup.writer ? setup.writer->finish() : llvm::Error::success())
    emitWarning(module.getLoc())
        << "not all trials are stored, so a later run will lack them: "
        << llvm::toString(std::move(error));
  if (failed(reportProblems(module, tasks, setup, reason)))
    return failure();
  return reason;
}

/// Puts the task's choice into the module, and into the folder of `dump=`.
static LogicalResult emitSchedule(TuningTask &task, const Setup &setup) {
  const TrialRecord &record = task.choice->record;
  bool isGiven = !task.givenSequence.empty();
  if (task.hasTemplate())
    eraseSchedule(findSchedule(task.function));
  if (!isGiven && failed(addSchedule(task.function, record.sequence)))
    return failure();
  if (setup.options.dump.empty())
    return success();
  std::string description =
      llvm::formatv("For {0}: {1}", setup.device.chip,
                    isGiven ? "as given" : describeDecisions(record));
  return writeScheduleFile(task.function, setup.options.dump, description);
}

static LogicalResult search(ModuleOp module, Setup &setup) {
  const SearchOptions &options = setup.options;
  if (llvm::any_of(getTasks(module),
                   [](func::FuncOp task) { return failed(verifyTask(task)); }))
    return failure();
  Variants variants(module, setup);
  if (!options.schedules.empty() &&
      failed(readScheduleFiles(module, options.schedules)))
    return failure();
  variants.yieldToGivenSchedules();
  FailureOr<std::vector<TuningTask>> tasks = loadTasks(module, setup);
  if (failed(tasks))
    return failure();
  variants.select(*tasks);
  announce(tasks->size(), setup);
  FailureOr<StopReason> reason = chooseSchedules(module, *tasks, setup);
  if (failed(reason))
    return failure();
  variants.assign(*tasks);
  warnAboutUntuned(module, *tasks, setup);
  explainMissingMatrixInstructions(*tasks, setup.device);

  SearchResult result{*tasks, setup, *reason, variants.getTimesBySize(*tasks)};
  printTable(result, llvm::errs());
  for (TuningTask &task : *tasks)
    if (failed(emitSchedule(task, setup)))
      return failure();
  if (!options.report.empty())
    if (llvm::Error error = writeReport(result, options.report))
      return emitError(module.getLoc(), llvm::toString(std::move(error)));
  return success();
}

namespace {
struct SearchPass : autosched::impl::SearchPassBase<SearchPass> {
  using Base::Base;
  friend DeviceOptions;
  friend SearchOptions;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerTransformExtension(registry);
  }

  void runOnOperation() override {
    // Taken, so that the children and the database close when the pass ends.
    std::shared_ptr<Setup> setup = std::move(readySetup);
    if (!setup)
      setup = Setup::create(getOperation(), SearchOptions::of(*this));
    if (!setup || failed(search(getOperation(), *setup)))
      signalPassFailure();
  }

  /// From `setUpSearch`; it stands in for the options.
  std::shared_ptr<Setup> readySetup;
};
} // namespace

std::unique_ptr<Pass> autosched::setUpSearch(ModuleOp module,
                                             const SearchOptions &options) {
  auto pass = std::make_unique<SearchPass>();
  pass->readySetup = Setup::create(module, options);
  return pass->readySetup ? std::move(pass) : nullptr;
}
