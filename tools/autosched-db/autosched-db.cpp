//===- autosched-db.cpp - Looks into tuning databases and joins them ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Curve.h"
#include "JsonLines.h"
#include "Replay.h"
#include "autosched/Input/Source.h"
#include "autosched/Runtime/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace autosched;
using namespace llvm;

namespace {
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::SubCommand show{"show", "List the tasks, their trials and best times"};
  cl::SubCommand best{"best", "Print the best schedule of each task"};
  cl::SubCommand merge{"merge", "Add the rows of other databases"};
  cl::SubCommand exporting{"export", "Print all rows as JSON Lines"};
  cl::SubCommand importing{"import", "Add the rows of JSON Lines files"};
  cl::SubCommand curve{"curve", "Print the tuning curve as TSV"};
  cl::SubCommand replay{"replay", "Time the program along the tuning curve"};
  cl::SubCommandGroup all{&show,      &best,  &merge, &exporting,
                          &importing, &curve, &replay};
  cl::SubCommandGroup adding{&merge, &importing};
  cl::SubCommandGroup listing{&show, &best};
  cl::SubCommandGroup tracing{&curve, &replay};
  cl::SubCommandGroup reading{&show, &best, &curve, &replay};

  cl::opt<std::string> database{cl::Positional, cl::Required, cl::sub(all),
                                cl::desc("<database>"), cl::cat(category)};
  cl::list<std::string> sources{cl::Positional, cl::OneOrMore, cl::sub(adding),
                                cl::desc("<source>..."), cl::cat(category)};
  cl::opt<std::string> program{cl::Positional, cl::Required, cl::sub(replay),
                               cl::desc("<program.mlir>"), cl::cat(category)};
  cl::opt<std::string> device{
      "device", cl::sub(reading), cl::cat(category),
      cl::desc("Only this chip, or chip and CU count as in gfx942/304")};
  cl::opt<std::string> task{
      "task", cl::sub(listing), cl::cat(category),
      cl::desc("Only the task with this name, or whose key starts with this")};
  cl::opt<unsigned> points{
      "points", cl::sub(tracing), cl::cat(category),
      cl::desc("Most rows to print (default: 200 for curve, 5 for replay)")};
  cl::opt<std::string> on{
      "on", cl::init("auto"), cl::sub(replay), cl::cat(category),
      cl::desc("Where to run: auto, hip, cuda or emulator")};
  cl::opt<std::string> options{
      "options", cl::sub(replay), cl::cat(category),
      cl::desc("Options of --autosched that the tuning had, such as entry=f")};
};

struct TaskSummary {
  TrialKey key;
  std::string name;
  int64_t trials = 0;
  int64_t failures = 0;
  std::optional<TrialRecord> best;
};
} // namespace

static Expected<std::vector<TaskSummary>> summarize(Database &database,
                                                    const Flags &flags) {
  Expected<std::vector<TrialKey>> keys = database.getKeys();
  if (!keys)
    return keys.takeError();
  std::vector<TaskSummary> tasks;
  for (const TrialKey &key : *keys) {
    if (!matchesDevice(key.device, flags.device))
      continue;
    Expected<std::string> name = database.getTaskName(key);
    if (!name)
      return name.takeError();
    if (*name != flags.task && !StringRef(key.task).starts_with(flags.task))
      continue;
    Expected<TrialSummary> summary = database.summarize(key);
    if (!summary)
      return summary.takeError();
    TaskSummary &task = tasks.emplace_back(
        TaskSummary{key, std::move(*name), summary->getTrialCount()});
    for (const TrialSummary::Entry &entry : summary->getEntries())
      task.failures += entry.record.failure.has_value();
    if (const TrialRecord *best = summary->findBest())
      task.best = *best;
  }
  if (tasks.empty() && (!flags.task.empty() || !flags.device.empty()))
    return createStringError("no task matches; 'autosched-db show' lists them");
  sort(tasks, [](const TaskSummary &first, const TaskSummary &second) {
    return std::tie(first.key.device, first.name, first.key.task) <
           std::tie(second.key.device, second.name, second.key.task);
  });
  return tasks;
}

static void printSummaries(ArrayRef<TaskSummary> tasks) {
  constexpr const char *row =
      "{0,-8}  {1,-12}  {2,7}  {3,6}  {4,12}  {5,-9}  {6}\n";
  outs() << formatv(row, "key", "device", "trials", "failed", "best (us)",
                    "source", "name");
  for (const auto &[key, name, trials, failures, best] : tasks)
    outs() << formatv(row, key.task.substr(0, 8), key.device, trials, failures,
                      best ? formatv("{0:f2}", best->latencyUs).str() : "-",
                      best ? stringify(best->source) : "-", name);
}

static void printSchedules(ArrayRef<TaskSummary> tasks) {
  for (const auto &[key, name, trials, failures, best] : tasks) {
    std::string comment = name + " on " + key.device + ": ";
    comment += best ? formatv("{0:f2} us {1}, {2}", best->latencyUs,
                              stringify(best->source), describeDecisions(*best))
                          .str()
                    : "no trial has a time";
    outs() << "// ";
    printEscapedString(comment, outs());
    outs() << "\n" << (best ? best->sequence : "");
  }
}

/// Adds all rows that `produce` visits, or none.
static Error addRows(StringRef path,
                     function_ref<Error(Database &, RowVisitor)> produce) {
  auto database = Database::open(path, Database::Access::ReadWrite);
  if (!database)
    return database.takeError();
  int64_t seen = 0, added = 0;
  auto add = [&](const Row &row) -> Error {
    if (const auto *task = std::get_if<StoredTask>(&row))
      return (*database)->addTask(*task);
    if (const auto *run = std::get_if<StoredRun>(&row))
      return (*database)->addRun(*run);
    Expected<bool> isNew = (*database)->addTrial(std::get<StoredTrial>(row));
    ++seen;
    added += isNew && *isNew;
    return isNew.takeError();
  };
  if (Error error =
          (*database)->inTransaction([&] { return produce(**database, add); }))
    return error;
  outs() << formatv("added {0} record(s); {1} were there already\n", added,
                    seen - added);
  return Error::success();
}

static Error merge(const Flags &flags) {
  std::vector<std::unique_ptr<Database>> sources;
  for (const std::string &path : flags.sources)
    if (Error error = Database::open(path, Database::Access::Read)
                          .moveInto(sources.emplace_back()))
      return error;
  return addRows(
      flags.database, [&](Database &target, RowVisitor add) -> Error {
        // A second connection to the target would wait for its lock.
        for (auto [path, source] : zip_equal(flags.sources, sources))
          if (Error error = forEachRow(
                  runtime::isSameFile(path, flags.database) ? target : *source,
                  add))
            return error;
        return Error::success();
      });
}

static Error importFiles(const Flags &flags) {
  std::vector<std::unique_ptr<MemoryBuffer>> files;
  for (const std::string &path : flags.sources)
    if (Error error = readSource(path).moveInto(files.emplace_back()))
      return error;
  auto readAll = [&](RowVisitor visit) -> Error {
    for (std::unique_ptr<MemoryBuffer> &file : files)
      if (Error error =
              forEachRow(file->getBuffer(), file->getBufferIdentifier(), visit))
        return error;
    return Error::success();
  };
  // A bad file must not even create the database.
  if (Error error = readAll([](const Row &) { return Error::success(); }))
    return error;
  return addRows(flags.database,
                 [&](Database &, RowVisitor add) { return readAll(add); });
}

static Error printCurve(Database &database, const Flags &flags) {
  size_t points = flags.replay ? 5 : 200;
  if (flags.points.getNumOccurrences() > 0)
    points = flags.points;
  if (points == 0)
    return createStringError("--points must be at least 1");
  Expected<Curve> curve = traceCurve(database, flags.device, points);
  if (!curve)
    return curve.takeError();
  if (curve->untimedTasks > 0)
    WithColor::warning(errs(), "autosched-db")
        << curve->untimedTasks << " task(s) have no "
        << stringify(curve->source) << " time, and are not in the estimate\n";

  auto printPoint = [&](const CurvePoint &point) {
    outs() << formatv("{0:f3}\t{1}\t{2}\t{3}", point.seconds, point.trials,
                      point.totalUs ? formatv("{0:f2}", *point.totalUs).str()
                                    : "NA",
                      stringify(curve->source));
  };
  outs() << "seconds\ttrials\testimated_us\tsource"
         << (flags.replay ? "\treplayed_us\treplayed_source\n" : "\n");
  if (flags.replay)
    return replay(*curve, {flags.program, flags.options, flags.on},
                  [&](const CurvePoint &point, const ReplayedTime &time) {
                    printPoint(point);
                    outs() << formatv("\t{0:f2}\t{1}\n", time.totalUs,
                                      time.source);
                    outs().flush();
                  });
  for (const CurvePoint &point : curve->points) {
    printPoint(point);
    outs() << "\n";
  }
  return Error::success();
}

static Error run(const Flags &flags) {
  if (cl::SubCommand::getTopLevel())
    return createStringError("expected a command; --help lists them");
  if (runtime::isSameFile("/dev/stdout", flags.database) ||
      any_of(flags.sources, [](const std::string &source) {
        return runtime::isSameFile("/dev/stdout", source);
      }))
    return createStringError("standard output leads to a file that is read");
  if (flags.merge)
    return merge(flags);
  if (flags.importing)
    return importFiles(flags);

  auto database = Database::open(flags.database, Database::Access::Read);
  if (!database)
    return database.takeError();
  if (flags.exporting)
    return exportRows(**database, outs());
  if (flags.curve || flags.replay)
    return printCurve(**database, flags);
  Expected<std::vector<TaskSummary>> tasks = summarize(**database, flags);
  if (!tasks)
    return tasks.takeError();
  flags.show ? printSummaries(*tasks) : printSchedules(*tasks);
  return Error::success();
}

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv, "Looks into tuning databases\n");
  Error error = run(flags);
  outs().flush();
  if (std::error_code code = outs().error()) {
    outs().clear_error();
    error = joinErrors(std::move(error), createFileError("stdout", code));
  }
  if (!error)
    return EXIT_SUCCESS;
  WithColor::error(errs(), "autosched-db")
      << toString(std::move(error)) << "\n";
  return EXIT_FAILURE;
}
