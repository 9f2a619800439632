//===- Setup.cpp - What all tasks of a search share -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Setup.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Runtime/ChildProcess.h"
#include "autosched/Runtime/WorkerClient.h"
#include "autosched/Search/Files.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

#include <cmath>

using namespace mlir;
using namespace autosched;
using llvm::Error;
namespace fs = llvm::sys::fs;

static constexpr double kDefaultSeconds = 300;
static constexpr unsigned kMaxJobs = 1024;

static Error refuse(StringRef option, StringRef value, const Twine &problem) {
  return llvm::createStringError(option + " '" + value + "' " + problem);
}

Error Setup::readOptions(MLIRContext *context) {
  if (StringRef text = options.trials; !text.empty())
    if (text.getAsInteger(10, maxTrials.emplace()) || *maxTrials < 0)
      return refuse("trials", text, "is not a whole number of at least 0");
  if (StringRef text = options.seconds; !text.empty())
    if (text.getAsDouble(maxSeconds.emplace()) || !std::isfinite(*maxSeconds) ||
        *maxSeconds < 0)
      return refuse("seconds", text, "is not a number of at least 0");
  if (!maxTrials && !maxSeconds)
    maxSeconds = kDefaultSeconds;

  if (!llvm::is_contained<StringRef>({"auto", "device", "model"},
                                     options.measure))
    return refuse("measure", options.measure, "is not auto, device or model");
  std::optional<runtime::DriverKind> kind =
      runtime::parseDriverKind(options.on);
  if (!kind)
    return refuse("on", options.on, "is not auto, hip, cuda or emulator");
  driver.kind = *kind;

  if (options.strategy == "random")
    strategy = StrategyKind::Random;
  else if (options.strategy == "exhaustive")
    strategy = StrategyKind::Exhaustive;
  else if (options.strategy != "evolution")
    return refuse("strategy", options.strategy,
                  "is not evolution, random or exhaustive");
  if (options.rules == "ansor")
    rules = Rules::Ansor;
  else if (options.rules != "all")
    return refuse("rules", options.rules, "is not all or ansor");
  searchesBesideTemplates = options.templates == "beside";
  if (!searchesBesideTemplates && options.templates != "alone")
    return refuse("templates", options.templates, "is not alone or beside");

  if (options.jobs > kMaxJobs)
    return refuse("jobs", std::to_string(options.jobs),
                  "is more than " + Twine(kMaxJobs));
  if (context->isMultithreadingEnabled())
    jobs = llvm::hardware_concurrency(options.jobs).compute_thread_count();
  return Error::success();
}

static bool isSameFile(StringRef first, StringRef second) {
  return first == second || fs::equivalent(first, second);
}

Error Setup::checkPaths() {
  if (!options.schedules.empty() && !fs::is_directory(options.schedules))
    return refuse("schedules", options.schedules, "is not a folder");
  if (!options.dump.empty()) {
    std::error_code code = fs::create_directories(options.dump);
    if (code || (code = probeFolder(options.dump)))
      return refuse("dump", options.dump,
                    "cannot be written: " + code.message());
  }
  if (options.report == "-")
    return refuse("report", "-", "would mix with the IR; name a file");
  if (!options.report.empty())
    if (std::error_code code = probeFile(options.report))
      return refuse("report", options.report,
                    "cannot be written: " + code.message());
  return Error::success();
}

Error Setup::openDatabase() {
  // Without a search nothing is stored, so no file is made either.
  if (options.db.empty() || (!searches() && !fs::exists(options.db)))
    return Error::success();
  using Access = Database::Access;
  if (Error error = Database::open(options.db, searches() ? Access::ReadWrite
                                                          : Access::Read)
                        .moveInto(database))
    return error;
  if (isSameFile(options.report, options.db))
    return refuse("report", options.report, "would overwrite the database");
  return Error::success();
}

template <typename T>
static std::string printOrEmpty(T attr) {
  return attr ? llvm::formatv("{0}", attr).str() : "";
}

LogicalResult Setup::findDevice(ModuleOp module) {
  Location loc = module.getLoc();
  bool isNamed = !options.device.device.empty() ||
                 module->hasAttrOfType<DeviceAttr>(kDeviceAttrName);
  if (isNamed) {
    if (failed(options.device.applyTo(module)))
      return failure();
    driver.chip = getDevice(module)->chip;
  }

  if (!isNamed || options.measure != "model") {
    auto found = runtime::WorkerClient({driver}).describeDevice();
    // A driver that was asked for by name must be there.
    bool isRequired =
        searches() && (options.measure == "device" || options.on != "auto");
    if (!found && !isNamed)
      return emitError(loc) << "no device= is given and no GPU is attached: "
                            << found.message();
    if (!found && isRequired)
      return emitError(loc)
             << "cannot measure on " << driver.chip << ": " << found.message();
    if (!found)
      whyNoGpu = "no " + driver.chip + " is attached";
    else if (isNamed && found->chip != driver.chip && !isRequired)
      whyNoGpu = "the attached GPU is " + found->chip + ", not " + driver.chip;
    else
      gpu = *found;
  }

  if (gpu && gpu->driver != runtime::DriverKind::Emulator) {
    AttachedGpu attached{gpu->chip, gpu->name, gpu->computeUnits,
                         gpu->maxThreadsPerWorkgroup,
                         gpu->ldsBytesPerWorkgroup};
    if (failed(options.device.applyTo(module, &attached)))
      return failure();
  }
  FailureOr<Device> resolved = getDevice(module);
  if (failed(resolved))
    return failure();
  device = *resolved;
  driver.chip = device.chip;

  deviceKey = llvm::formatv("{0}/{1}", device.chip, device.computeUnits);
  if (gpu && gpu->chip != device.chip)
    deviceKey += " on " + gpu->chip;
  numerics = llvm::formatv("fma={0} reorder={1} flush-denormals={2}",
                           getNumerics(module).getFma(),
                           getNumerics(module).getReorder(),
                           getNumerics(module).getFlushDenormals());
  if (!getNumerics(module).getWinograd())
    numerics += " winograd=false";
  if (getNumerics(module).getTf32())
    numerics += " tf32=true";
  limits = printOrEmpty(
      module->getAttrOfType<DeviceAttr>(kDeviceAttrName).getOverrides());
  if (options.measure == "model") {
    gpu.reset();
    whyNoGpu = "measure=model";
  }
  return success();
}

std::unique_ptr<Setup> Setup::create(ModuleOp module,
                                     const SearchOptions &options) {
  auto check = [&](Error error) {
    if (!error)
      return true;
    emitError(module.getLoc(), llvm::toString(std::move(error)));
    return false;
  };
  auto setup = std::make_unique<Setup>();
  setup->options = options;
  if (!check(setup->readOptions(module.getContext())) ||
      failed(setup->findDevice(module)) || !check(setup->checkPaths()) ||
      !check(setup->openDatabase()))
    return nullptr;

  auto compiler = runtime::findInstalledFile("bin/autosched-compiler");
  if (!compiler) {
    emitError(module.getLoc(), compiler.message());
    return nullptr;
  }
  setup->compilers = std::make_unique<CompilerPool>(*compiler);
  return setup;
}

TimeSource Setup::getSource() const {
  if (!gpu)
    return TimeSource::Predicted;
  return gpu->driver == runtime::DriverKind::Emulator ? TimeSource::Emulated
                                                      : TimeSource::Measured;
}

std::string Setup::getRuntime() const {
  return gpu ? gpu->name + ", " + gpu->runtimeVersion : "";
}

double Setup::getElapsedSeconds() const {
  std::chrono::duration<double> age = std::chrono::steady_clock::now() - start;
  return age.count();
}

void Setup::forEach(size_t count, function_ref<void(size_t)> work) const {
  llvm::DefaultThreadPool threads(llvm::hardware_concurrency(jobs));
  for (size_t index = 0; index < count; ++index)
    threads.async(work, index);
  threads.wait();
}

void Setup::store(const StoredTask &task, TrialRecord record) {
  if (!database)
    return;
  record.numerics = numerics;
  record.limits = limits;
  record.runtime = getRuntime();
  std::lock_guard lock(databaseMutex);
  std::string problem = llvm::toString(
      database->addTrial({{task.key, deviceKey}, task.name, std::move(record)})
          .takeError());
  if (storeError.empty())
    storeError = problem;
}

std::string Setup::getStoreError() {
  std::lock_guard lock(databaseMutex);
  return storeError;
}
