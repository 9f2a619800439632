//===- Runner.cpp - Runs, checks and times the functions of a module ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runner.h"
#include "TestCase.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Plan/Convention.h"
#include "autosched/Plan/Extraction.h"
#include "autosched/Reference/CpuFunction.h"
#include "autosched/Runtime/ChildProcess.h"
#include "autosched/Runtime/Npy.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace autosched;
using runtime::DriverKind;
using runtime::Verdict;

std::optional<Verdict> RunReport::getVerdict() const {
  if (!comparisons || comparisons->empty())
    return std::nullopt;
  for (Verdict verdict : {Verdict::Mismatch, Verdict::Match})
    for (const runtime::Comparison &comparison : *comparisons)
      if (comparison.verdict == verdict)
        return verdict;
  return Verdict::Inconclusive;
}

runtime::Status Runner::openDevice(const std::string &chip) {
  if (driver)
    return {};
  auto open = [&](DriverKind kind) {
    return runtime::openDriver({.kind = kind,
                                .chip = chip,
                                .checksHazards = options.checksHazards,
                                .countsEvents = options.countsEvents});
  };
  auto opened = open(options.driver);
  if (opened) {
    driver = std::move(*opened);
    llvm::WithColor::note()
        << "running " << chip << " code on " << getDevice()->name << " ("
        << runtime::getName(getDevice()->driver) << ")\n";
  } else if (options.driver == DriverKind::Auto) {
    auto emulator = open(DriverKind::Emulator);
    if (!emulator)
      return runtime::fail(opened.message(), "; and ", emulator.message());
    driver = std::move(*emulator);
    bool hasNoGpu = opened.failure().kind == runtime::FailureKind::NoDevice;
    (hasNoGpu ? llvm::WithColor::note() : llvm::WithColor::warning())
        << "no attached GPU runs " << chip
        << " code, so it runs in the emulator: " << opened.message() << "\n";
  } else {
    return opened.failure();
  }
  executor.emplace(*driver);
  return {};
}

runtime::Result<Runner::Tensors> Runner::runPlan(runtime::LaunchPlan plan,
                                                 const Tensors &inputs) {
  AUTOSCHED_TRY(executor->load(std::move(plan)));
  AUTOSCHED_TRY(executor->setInputs(inputs));
  AUTOSCHED_TRY(executor->run());
  return executor->readResults();
}

/// Emits the failure of `result`, if any, as an error at `op`.
template <typename T>
static FailureOr<T> check(runtime::Result<T> result, Operation *op) {
  if (!result)
    return emitError(op->getLoc()) << result.message();
  return std::move(*result);
}

static LogicalResult check(const runtime::Status &status, Operation *op) {
  if (!status)
    return emitError(op->getLoc()) << status.message();
  return success();
}

FailureOr<Runner::Tensors>
Runner::runHostCode(func::FuncOp entry, const runtime::LaunchPlan &signature,
                    const Tensors &inputs) {
  FailureOr<std::string> library =
      check(runtime::findInstalledFile("lib/libAutoschedRuntime.so"), entry);
  if (failed(library))
    return failure();
  FailureOr<CpuFunction> function =
      CpuFunction::compile(entry, *library, getExtents(entry, signature));
  if (failed(function))
    return failure();
  llvm::outs().flush();
  runtime::Result<Tensors> results = function->run(inputs);
  std::fflush(stdout);
  return check(std::move(results), entry);
}

static LogicalResult checkFileCounts(func::FuncOp entry,
                                     const runtime::LaunchPlan &plan,
                                     const RunOptions &options) {
  if (options.inputs.size() > plan.arguments.size())
    return emitError(entry.getLoc())
           << "got " << options.inputs.size() << " --input, but @" << plan.name
           << " takes " << plan.arguments.size();
  if (!options.outputs.empty() && options.outputs.size() != plan.results.size())
    return emitError(entry.getLoc())
           << "got " << options.outputs.size() << " --output, but @"
           << plan.name << " returns " << plan.results.size();
  return success();
}

LogicalResult Runner::run(func::FuncOp entry, RunReport &report) {
  FailureOr<SmallVector<int64_t>> extents = chooseExtents(entry, options);
  if (failed(extents))
    return failure();
  // Only a launch plan can be timed, and extraction says why there is none.
  bool isHostCode = entry->hasAttr(kHostOpAttrName) && !options.timing;
  FailureOr<runtime::LaunchPlan> plan =
      isHostCode ? extractSignature(entry, *extents)
                 : extractLaunchPlan(entry->getParentOfType<ModuleOp>(),
                                     entry.getName(), *extents);
  if (failed(plan) || failed(checkFileCounts(entry, *plan, options)) ||
      failed(check(openDevice(plan->chip), entry)))
    return failure();
  FailureOr<TestCase> test = makeTestCase(entry, *plan, options);
  if (failed(test))
    return failure();

  // Drops what timing the last function has added.
  driver->takeCounters();
  FailureOr<Tensors> results =
      isHostCode ? runHostCode(entry, *plan, test->inputs)
                 : check(runPlan(std::move(*plan), test->inputs), entry);
  if (failed(results))
    return failure();
  report.kernels = driver->takeCounters();
  for (auto [path, result] : llvm::zip(options.outputs, *results))
    if (failed(check(runtime::writeNpy(path, result), entry)))
      return failure();

  if (options.original) {
    report.precision = getPrecisionName(entry);
    report.comparisons.emplace();
    for (auto [result, expected] : llvm::zip_equal(*results, test->expected))
      report.comparisons->push_back(runtime::compareTensors(
          result, expected,
          options.tolerance.value_or(runtime::getTolerance(
              expected.spec.elementType, report.precision)),
          /*byRow=*/!report.precision.empty()));
  }
  // The time of a wrong result means nothing.
  if (!options.timing || report.getVerdict() == Verdict::Mismatch)
    return success();
  FailureOr<runtime::Timing> timing =
      check(executor->time(*options.timing), entry);
  report.timing = timing;
  return timing;
}

RunReport Runner::run(func::FuncOp entry) {
  RunReport report{.function = entry.getName().str()};
  report.hasError = failed(run(entry, report));
  return report;
}
