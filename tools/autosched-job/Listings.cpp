//===- Listings.cpp - Lists tasks, devices and best trials ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Job.h"
#include "autosched/Database/Database.h"
#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Task.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::job;
namespace json = llvm::json;

static void printLine(std::initializer_list<json::Object::KV> fields) {
  llvm::outs() << json::Value(json::Object(fields)) << "\n";
}

LogicalResult job::listTasks(Job &job) {
  OwningOpRef<ModuleOp> module = partition(job);
  if (!module)
    return failure();
  for (func::FuncOp task : getTasks(*module)) {
    auto mark = task->getAttrOfType<TaskAttr>(kTaskAttrName);
    std::string text;
    llvm::raw_string_ostream stream(text);
    task->print(stream, OpPrintingFlags().useLocalScope().assumeVerified());
    printLine({{"name", makeUtf8(task.getSymName())},
               {"key", getStructuralHash(task)},
               {"weight", mark.getWeight()},
               {"flops", mark.getFlops()},
               {"mlir", makeUtf8(text)}});
  }
  return success();
}

LogicalResult job::listDevices(Job &job) {
  for (const Device &device : getDeviceTable())
    printLine({{"chip", device.chip},
               {"product", device.product},
               {"compute_units", device.computeUnits},
               {"clock_mhz", device.clockMhz},
               {"f32_tflops",
                device.getPeakFlops(device.packedF32FlopsPerClock) / 1e12},
               {"bandwidth_gb_per_s", device.bandwidthGBPerSecond},
               {"wave_size", device.waveSize},
               {"lds_bytes", device.ldsBytes}});
  return success();
}

static llvm::Error printBest(StringRef path) {
  std::unique_ptr<Database> database;
  std::vector<TrialKey> keys;
  if (auto error =
          Database::open(path, Database::Access::Read).moveInto(database))
    return error;
  if (auto error = database->getKeys().moveInto(keys))
    return error;
  for (const TrialKey &key : keys) {
    std::string name;
    if (auto error = database->getTaskName(key).moveInto(name))
      return error;
    llvm::Expected<TrialSummary> summary = database->summarize(key);
    if (!summary)
      return summary.takeError();
    if (const TrialRecord *best = summary->findBest())
      printLine({{"name", makeUtf8(name)},
                 {"key", makeUtf8(key.task)},
                 {"device", makeUtf8(key.device)},
                 {"trials", summary->getTrialCount()},
                 {"latency_us", best->latencyUs},
                 {"source", stringify(best->source)},
                 {"schedule", makeUtf8(best->sequence)}});
  }
  return llvm::Error::success();
}

LogicalResult job::listBest(Job &job) {
  if (!job.options.contains("db"))
    return job.emitError() << "the option 'db' is needed";
  if (llvm::Error error = printBest(job.options["db"]))
    return job.emitError() << llvm::toString(std::move(error));
  return success();
}
