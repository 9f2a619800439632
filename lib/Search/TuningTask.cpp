//===- TuningTask.cpp - One task, and what is known about it --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TuningTask.h"
#include "Sequences.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Task.h"

using namespace mlir;
using namespace autosched;

TuningTask::TuningTask(func::FuncOp function)
    : function(function), name(function.getSymName()),
      key(getStructuralHash(function)),
      isolatedText(printIsolatedTask(function)) {
  auto attr = function->getAttrOfType<TaskAttr>(kTaskAttrName);
  weight = attr.getWeight();
  flops = attr.getFlops();
  if (transform::NamedSequenceOp schedule = findSchedule(function))
    givenSequence = printAsCandidate(schedule);
}

void TuningTask::buildSpace(const Device &device,
                            std::vector<TrialRecord> earlierTrials) {
  space = std::make_unique<SearchSpace>(deriveSketches(function, device),
                                        device, rejections);
  history = History(std::move(earlierTrials), *space);
}

/// Charges all the arithmetic and memory traffic to the largest launch.
static SmallVector<KernelProfile, 2>
profileLaunches(const CompileResult &compiled, int64_t flops) {
  SmallVector<KernelProfile, 2> kernels;
  for (const runtime::Step &step : compiled.plan.callSteps) {
    if (const auto *launch = std::get_if<runtime::LaunchStep>(&step)) {
      KernelProfile &kernel = kernels.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        kernel.grid.push_back(launch->grid[axis]);
        kernel.footprint.threads *= launch->block[axis];
      }
    }
  }
  if (kernels.empty())
    kernels.emplace_back();

  auto countThreads = [](const KernelProfile &kernel) {
    return double(kernel.getWorkgroups()) * double(kernel.footprint.threads);
  };
  KernelProfile &largest =
      *llvm::max_element(kernels, [&](const auto &first, const auto &second) {
        return countThreads(first) < countThreads(second);
      });
  for (const runtime::PlanArgument &argument : compiled.plan.arguments)
    largest.distinctBytes += double(argument.spec.getSizeBytes());
  for (const runtime::TensorSpec &result : compiled.plan.results)
    largest.distinctBytes += double(result.getSizeBytes());
  largest.once.arithmetic = double(flops) / 2 / countThreads(largest);
  largest.once.globalBytes = largest.distinctBytes / countThreads(largest);
  return kernels;
}

double TuningTask::predictUs(std::optional<PointId> point,
                             const CompileResult &compiled,
                             const Device &device) const {
  SmallVector<KernelProfile, 2> kernels =
      point ? space->getProfile(*point) : profileLaunches(compiled, flops);
  // PTX does not tell its registers, so the estimate stays there.
  if (device.isAmd() && kernels.size() == compiled.kernels.size())
    for (auto [kernel, resources] : zip_equal(kernels, compiled.kernels))
      kernel.footprint = resources.getFootprint(device);
  return estimateLatencyUs(kernels, device);
}

std::string autosched::describeDecisions(const TrialRecord &record) {
  std::string text = record.sketch;
  for (const auto &[knob, value] : record.decisions)
    text += " " + knob + "=" + std::to_string(value);
  return text;
}
