//===- Replay.cpp - Times a program at points of its tuning ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Replay.h"
#include "autosched/Runtime/ChildProcess.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using namespace autosched;
using namespace llvm;

static std::string readFile(const Twine &path) {
  auto file = MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

/// Runs a program of autosched, whose output is shown only if it fails.
static Error run(StringRef name, SmallVector<StringRef> arguments,
                 const std::string &folder) {
  auto path = runtime::findInstalledFile("bin/" + name.str());
  if (!path)
    return createStringError(Twine(path.message()));
  arguments.insert(arguments.begin(), *path);
  std::string log = folder + "/log", problem;
  if (std::error_code code = sys::fs::remove(log))
    return createFileError(log, code);
  if (sys::ExecuteAndWait(*path, arguments, std::nullopt, {{""}, {log}, {log}},
                          /*SecondsToWait=*/0, /*MemoryLimit=*/0,
                          &problem) != 0)
    return createStringError(name + " fails: " + problem + "\n" +
                             StringRef(readFile(log)).rtrim());
  return Error::success();
}

static Expected<ReplayedTime> readTime(const std::string &path) {
  Expected<json::Value> report = json::parse(readFile(path));
  if (!report)
    return report.takeError();
  ReplayedTime time;
  const json::Object *top = report->getAsObject();
  if (const json::Array *functions = top ? top->getArray("functions") : nullptr)
    for (const json::Value &function : *functions)
      if (const json::Object *fields = function.getAsObject()) {
        time.totalUs += fields->getNumber("median_us").value_or(0);
        time.source = fields->getString("source").value_or("");
      }
  if (time.source.empty())
    return createStringError("autosched-run has timed nothing");
  return time;
}

static Expected<ReplayedTime> timeProgram(const Curve &curve,
                                          const ReplayOptions &options,
                                          const std::string &folder) {
  auto [chip, units] = StringRef(curve.device).split(' ').first.split('/');
  std::string module = folder + "/module.mlir", report = folder + "/run.json";
  std::string compiling = formatv(
      "--autosched=device={0} compute-units={1} {2} measure=model trials=0 "
      "db=\"{3}/past.db\"",
      chip, units, options.options, folder);
  if (Error error =
          run("autosched-opt", {compiling, "-o", module, "--", options.program},
              folder))
    return error;
  if (Error error = run("autosched-run",
                        {module, "--on", options.on, "--benchmark",
                         "--rotate-parameters", "--json", report},
                        folder))
    return error;
  return readTime(report);
}

Error autosched::replay(
    const Curve &curve, const ReplayOptions &options,
    function_ref<void(const CurvePoint &, const ReplayedTime &)> report) {
  SmallString<128> path;
  if (std::error_code code =
          sys::fs::createUniqueDirectory("autosched-replay", path))
    return createStringError("cannot make a temporary folder: " +
                             code.message());
  std::string folder(path);
  scope_exit cleanUp([&] { (void)sys::fs::remove_directories(folder); });
  auto past = Database::open(folder + "/past.db", Database::Access::ReadWrite);
  if (!past)
    return past.takeError();

  size_t stored = 0;
  for (const CurvePoint &point : curve.points) {
    auto catchUp = [&]() -> Error {
      for (; stored < point.records; ++stored)
        if (Error error = (*past)->addTrial(curve.records[stored]).takeError())
          return error;
      return Error::success();
    };
    if (Error error = (*past)->inTransaction(catchUp))
      return error;
    Expected<ReplayedTime> time = timeProgram(curve, options, folder);
    if (!time)
      return time.takeError();
    report(point, *time);
  }
  return Error::success();
}
