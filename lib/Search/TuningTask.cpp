//===- TuningTask.cpp - One task, and what is known about it --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TuningTask.h"
#include "Schedules/Sequences.h"
#include "Schedules/Template.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Task.h"

using namespace mlir;
using namespace autosched;

TuningTask::TuningTask(func::FuncOp function)
    : function(function), name(function.getSymName()),
      description(describeTask(function)),
      isolatedText(printIsolatedTask(function)) {
  auto attr = function->getAttrOfType<TaskAttr>(kTaskAttrName);
  weight = attr.getWeight();
  flops = attr.getFlops();
}

LogicalResult TuningTask::readSchedule() {
  transform::NamedSequenceOp schedule = findSchedule(function);
  if (!schedule)
    return success();
  FailureOr<std::unique_ptr<ScheduleFamily>> family = readTemplate(schedule);
  if (failed(family))
    return failure();
  if (*family)
    templateFamily = families.emplace_back(std::move(*family)).get();
  else
    givenSequence =
        printSequences(*copyAsCandidate(schedule), /*withLocations=*/true);
  return success();
}

/// The most that one kernel of a point reads and writes.
static int64_t getMostBytes(const SearchSpace &space, PointId point) {
  double bytes = 0;
  for (const KernelProfile &kernel : space.getProfile(point))
    bytes = std::max(bytes, kernel.distinctBytes);
  return int64_t(bytes);
}

void TuningTask::buildSpace(const Setup &setup, Standings stored) {
  SmallVector<const KnobFamily *> searched;
  for (std::unique_ptr<Sketch> &sketch : deriveSketches(function, setup.device))
    families.push_back(wrapSketch(std::move(sketch), function.getContext()));
  for (const std::unique_ptr<ScheduleFamily> &family : families)
    if (family.get() != templateFamily || setup.searchesBesideTemplates)
      searched.push_back(family.get());
  space = std::make_unique<SearchSpace>(searched, setup.device, rejections,
                                        setup.rules);
  rooflineUs = space->getRooflineUs();
  for (unsigned family = 0; family < searched.size(); ++family)
    for (PointId first : space->getPoints(family).take_front())
      footprintBytes = std::max(footprintBytes, getMostBytes(*space, first));
  std::optional<PointId> plain = space->findPlain();
  distinctBytes = plain ? getMostBytes(*space, *plain) : footprintBytes;
  if (plain)
    plainSequence = makeRecord(*plain).sequence;

  // A template that is searched alone now takes the sketches' place.
  isConfined = setup.rules != Rules::All;
  if (templateFamily && !setup.searchesBesideTemplates) {
    isConfined = true;
    rejections = {};
    space = std::make_unique<SearchSpace>(
        templateFamily, setup.device, rejections, setup.rules,
        space->size() > 0 ? space->getPredictedUs(0) : 1);
  }
  history = History(std::move(stored), *space);
}

TrialRecord TuningTask::makeRecord(const SearchSpace &from,
                                   PointId point) const {
  TrialRecord record = from.describe(point);
  for (const std::unique_ptr<ScheduleFamily> &family : families)
    if (family.get() == &from.getFamily(point))
      record.sequence = family->print(from.getDecisions(point));
  return record;
}

CompileResult TuningTask::compile(Setup &setup, StringRef sequence) const {
  CompileResult result = setup.compilers->compile({isolatedText, sequence});
  if (result.isLost)
    setup.abort(result.failure->message);
  return result;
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
  SmallVector<KernelProfile, 2> kernels;
  if (point)
    kernels = space->getProfile(*point);
  if (kernels.empty())
    kernels = profileLaunches(compiled, flops);
  // PTX does not tell its registers, so the estimate stays there.
  if (device.isAmd() && kernels.size() == compiled.kernels.size())
    for (auto [kernel, resources] : zip_equal(kernels, compiled.kernels))
      kernel.footprint = resources.getFootprint(device);
  return estimateLatencyUs(kernels, device);
}

/// Adds what the database knows of `tasks` to `standings` and the neighbours.
static llvm::Error readDatabase(ArrayRef<TuningTask> tasks, Setup &setup,
                                MutableArrayRef<Standings> standings) {
  std::vector<StoredTask> descriptions;
  for (auto [task, stored] : zip_equal(tasks, standings)) {
    descriptions.push_back(task.description);
    if (llvm::Error error =
            setup.database
                ->getStandings({task.description.key, setup.deviceKey})
                .moveInto(stored))
      return error;
  }
  return setup.neighbours.load(*setup.database, setup.deviceKey, descriptions);
}

FailureOr<std::vector<TuningTask>> autosched::loadTasks(ModuleOp module,
                                                        Setup &setup) {
  std::vector<TuningTask> tasks;
  for (func::FuncOp function : getTasks(module))
    if (failed(verifyTask(function)) ||
        failed(tasks.emplace_back(function).readSchedule()))
      return failure();
  std::vector<Standings> standings(tasks.size());
  if (setup.database)
    if (llvm::Error error = readDatabase(tasks, setup, standings))
      return emitError(module.getLoc(), llvm::toString(std::move(error)));
  setup.forEach(tasks.size(), [&](size_t index) {
    tasks[index].buildSpace(setup, std::move(standings[index]));
  });
  return tasks;
}

std::vector<const SearchSpace *>
autosched::getSpaces(ArrayRef<TuningTask> tasks) {
  std::vector<const SearchSpace *> spaces;
  for (const TuningTask &task : tasks)
    spaces.push_back(task.space.get());
  return spaces;
}
