//===- Variants.cpp - Several schedules for one dynamic task --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Variants.h"
#include "../Schedules/Sequences.h"
#include "Proposals.h"
#include "autosched/Device/Copies.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Graph/Task.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

/// A variant must save these shares of its task's time and of its function's:
/// either in the mean over all sizes, or at one.
static constexpr double kMeanTaskGain = 0.02, kMeanFunctionGain = 0.001;
static constexpr double kPeakTaskGain = 0.25, kPeakFunctionGain = 0.01;
/// So many sizes are proposed for each variant that may be kept. Each takes a
/// whole search space, and a task among many matters less, so a module's tasks
/// share a budget, down to a few for each.
static constexpr size_t kSizesPerVariant = 2, kSizesPerModule = 120,
                        kLeastSizes = 4;
/// At the tuned sizes, this keeps out the variants that are tuned for others:
/// the time that the user is told for those is then one of a trial.
static constexpr double kStrangerCost = 1e4;

static int64_t getWeight(Operation *task) {
  return task->getAttrOfType<TaskAttr>(kTaskAttrName).getWeight();
}

/// A task that updates an operand in place cannot share its results.
static bool mayHaveVariants(func::FuncOp task) {
  return getRoot(task) && task.getOps<ScatterOp>().empty();
}

Variants::Variants(ModuleOp module, Setup &setup) : setup(setup) {
  // An earlier search has chosen them.
  for (func::FuncOp task : getTasks(module))
    if (task->hasAttr(kVariantsAttrName))
      return;
  samples = sampleSizes(module);
  for (const SizeSample &sample : samples)
    for (const auto &[task, sizes] : sample.calls) {
      if (sizes.empty())
        continue;
      Family &family = families[task];
      if (family.variants.empty())
        family = {{SizeValues(getTunedSizes(task))}, {{task}}};
      if (!llvm::is_contained(family.points, sizes))
        family.points.push_back(sizes);
    }

  size_t share = std::max(
      kSizesPerModule / std::max<size_t>(families.size(), 1), kLeastSizes);
  // The emulator would take hours over large sizes.
  ProposalLimits limits{
      std::min(share, setup.options.variants * kSizesPerVariant),
      setup.device.maxVectorBytes,
      /*mayGrow=*/!setup.measures() ||
          setup.getSource() != TimeSource::Emulated,
      hasBufferLoads(setup.device)};
  SymbolTable symbols(module);
  for (Family &family : llvm::make_second_range(families)) {
    func::FuncOp task = family.variants.front().function;
    if (!mayHaveVariants(task))
      continue;
    std::tie(family.withoutKeys, family.keys) = createVariantWithoutKeys(task);
    if (family.withoutKeys)
      symbols.insert(family.withoutKeys, std::next(task->getIterator()));
    if (setup.options.variants <= 1)
      continue;
    for (const auto &[sizes, facts] : proposeVariants(task, samples, limits)) {
      func::FuncOp variant = createVariant(task, sizes, facts);
      symbols.insert(variant,
                     std::next(family.variants.back().function->getIterator()));
      family.variants.push_back(
          {variant, facts.getMargins(module.getContext())});
    }
  }
}

void Variants::keep(Family &family, const llvm::BitVector &isKept) {
  std::vector<Variant> kept;
  for (auto [index, variant] : llvm::enumerate(family.variants)) {
    if (index == 0 || isKept[index] || findSchedule(variant.function))
      kept.push_back(std::move(variant));
    else
      dropped.insert(variant.function);
  }
  family.variants = std::move(kept);
}

void Variants::yieldToGivenSchedules() {
  for (auto &[task, family] : families)
    if (findSchedule(cast<func::FuncOp>(task)))
      keep(family, llvm::BitVector(family.variants.size()));
  for (Operation *function : dropped.takeVector())
    function->erase();
}

double Variants::Family::getLeastUs(size_t point) const {
  double least = INFINITY;
  for (const Variant &variant : variants)
    if (!variant.timesUs.empty())
      least = std::min(least, variant.timesUs[point]);
  return variants.front().timesUs.empty() ? 0 : least;
}

void Variants::weighPoints() {
  for (Family &family : llvm::make_second_range(families)) {
    family.importance.assign(family.points.size(), 0);
    family.peakImportance = family.importance;
  }
  for (const SizeSample &sample : samples) {
    llvm::MapVector<std::pair<Family *, size_t>, double> counts;
    double totalUs = 0;
    for (const auto &[task, sizes] : sample.calls) {
      if (sizes.empty())
        continue;
      Family &family = families[task];
      size_t point = family.findPoint(sizes);
      ++counts[{&family, point}];
      totalUs += family.getLeastUs(point);
    }
    for (auto [place, count] : counts) {
      auto [family, point] = place;
      double share = totalUs > 0 ? count / totalUs : 0;
      family->importance[point] += sample.weight * share;
      family->peakImportance[point] =
          std::max(family->peakImportance[point], share);
    }
  }
}

llvm::BitVector Variants::findGainful(const Family &family) const {
  llvm::BitVector isKept(family.variants.size());
  isKept.set(0);
  std::vector<double> bestUs = family.variants.front().timesUs;
  while (!bestUs.empty() && isKept.count() < setup.options.variants) {
    std::optional<size_t> best;
    double bestGain = 0;
    for (auto [index, variant] : llvm::enumerate(family.variants)) {
      double gain = 0, share = 0;
      bool hasPeak = false;
      for (auto [point, us] : llvm::enumerate(variant.timesUs)) {
        double savedUs = std::max(bestUs[point] - us, 0.0);
        gain += family.importance[point] * savedUs;
        share += family.importance[point] * bestUs[point];
        hasPeak |= savedUs >= kPeakTaskGain * bestUs[point] &&
                   family.peakImportance[point] * savedUs >= kPeakFunctionGain;
      }
      if (gain > bestGain && (hasPeak || gain >= std::max(kMeanTaskGain * share,
                                                          kMeanFunctionGain))) {
        best = index;
        bestGain = gain;
      }
    }
    if (!best)
      break;
    isKept.set(*best);
    for (auto [least, us] :
         llvm::zip_equal(bestUs, family.variants[*best].timesUs))
      least = std::min(least, us);
  }
  return isKept;
}

bool Variants::fit(Family &family) {
  family.cases = {{0}};
  func::FuncOp task = family.variants.front().function;
  size_t count = family.variants.size();
  if (count > 1 && !family.variants.front().timesUs.empty()) {
    CostTable table{family.points};
    for (const Variant &variant : family.variants) {
      std::vector<double> costs(family.points.size(), INFINITY);
      for (auto [cost, us, importance] :
           llvm::zip(costs, variant.timesUs, family.importance))
        cost = std::isinf(us) ? us : us * importance;
      if (getTunedSizes(variant.function) != getTunedSizes(task))
        costs.front() *= kStrangerCost;
      table.variants.push_back({variant.facts, std::move(costs)});
    }
    TaskMeasures measures(task);
    SetVector<AffineExpr> compared(llvm::from_range, measures.volumes);
    compared.insert_range(measures.extents);
    family.cases = fitCases(table, compared.getArrayRef());
  }
  llvm::BitVector isUsed(count);
  for (const DispatchCase &each : family.cases)
    isUsed.set(each.variant);
  keep(family, isUsed);
  return family.variants.size() < count;
}

static DenseMap<Operation *, TuningTask *>
indexTasks(MutableArrayRef<TuningTask> tasks) {
  DenseMap<Operation *, TuningTask *> index;
  for (TuningTask &task : tasks)
    index[task.function] = &task;
  return index;
}

void Variants::update(std::vector<TuningTask> &tasks) {
  // Fewer variants weigh the points anew. A run that is given the schedules of
  // those that are left must come to the same cases.
  for (bool hasDropped = true; std::exchange(hasDropped, false);) {
    weighPoints();
    for (Family &family : llvm::make_second_range(families))
      hasDropped |= fit(family);
  }
  llvm::erase_if(tasks, [&](const TuningTask &task) {
    return dropped.contains(task.function);
  });
  for (Operation *function : dropped.takeVector())
    function->erase();

  TasksByFunction tuning = indexTasks(tasks);
  // The unit of worth is a call at the tuned sizes.
  double tunedUs = 0, functions = 0;
  for (const SizeSample &sample : samples)
    functions += sample.kind == SizeSample::Tuned ? 1 : 0;
  for (auto &[function, family] : families)
    tunedUs += double(getWeight(function)) * family.getLeastUs(0) / functions;
  for (auto &[function, family] : families) {
    if (family.withoutKeys)
      tuning[family.withoutKeys]->variantOf = tuning[function]->name;
    if (family.variants.size() == 1)
      continue;
    for (auto [index, variant] : llvm::enumerate(family.variants)) {
      TuningTask &task = *tuning[variant.function];
      double share = kMeanFunctionGain;
      for (auto [point, us] : llvm::enumerate(variant.timesUs))
        if (dispatch(family.cases, family.points[point]) == index)
          share += family.importance[point] * us;
      task.worth = variant.ownUs > 0 ? share * tunedUs / variant.ownUs : 1;
      task.weight = dispatch(family.cases, family.points.front()) == index
                        ? getWeight(function)
                        : 0;
      if (index > 0)
        task.variantOf = tuning[function]->name;
    }
  }
}

void Variants::select(std::vector<TuningTask> &tasks) {
  predictTimes(tasks);
  creditFacts(indexTasks(tasks));
  weighPoints();
  for (Family &family : llvm::make_second_range(families))
    keep(family, findGainful(family));
  update(tasks);
  TasksByFunction tuning = indexTasks(tasks);
  for (const Family &family : llvm::make_second_range(families))
    nameRivals(family, tuning);
}

void Variants::assign(std::vector<TuningTask> &tasks) {
  predictTimes(tasks);
  TasksByFunction tuning = indexTasks(tasks);
  creditFacts(tuning);
  for (Family &family : llvm::make_second_range(families))
    correctTimes(family, tuning);
  update(tasks);
  for (auto &[task, family] : families) {
    if (family.variants.size() == 1 && !family.withoutKeys)
      continue;
    SmallVector<Attribute> names, conditions;
    if (family.withoutKeys) {
      names.push_back(SymbolRefAttr::get(family.withoutKeys));
      conditions.push_back(AffineMapAttr::get(getSizeMap(task, -family.keys)));
    }
    for (const auto &[variant, margins] : family.cases) {
      names.push_back(SymbolRefAttr::get(family.variants[variant].function));
      conditions.push_back(AffineMapAttr::get(getSizeMap(task, margins)));
    }
    task->setAttr(kVariantsAttrName, ArrayAttr::get(task->getContext(), names));
    task->setAttr(kConditionsAttrName,
                  ArrayAttr::get(task->getContext(), conditions));
  }
}

/// Returns an empty curve along dynamic extent number `axis`.
static TimeBySize startCurve(func::FuncOp function, unsigned axis) {
  auto [tensor, dim] = SizeAnalysis(function).getSymbols()[axis];
  return {function.getName().str(), cast<BlockArgument>(tensor).getArgNumber(),
          unsigned(dim)};
}

std::vector<TimeBySize>
Variants::getTimesBySize(ArrayRef<TuningTask> tasks) const {
  DenseMap<Operation *, double> latenciesUs;
  for (const TuningTask &task : tasks)
    latenciesUs[task.function] = task.choice->record.latencyUs;
  auto getUs = [&](const SizeSample &sample) {
    double totalUs = 0;
    for (const auto &[task, sizes] : sample.calls) {
      const auto *entry = families.find(task);
      if (entry == families.end() ||
          entry->second.variants.front().timesUs.empty()) {
        totalUs += latenciesUs[task];
        continue;
      }
      const Family &family = entry->second;
      const Variant &variant = family.variants[dispatch(family.cases, sizes)];
      totalUs += latenciesUs[variant.function] *
                 variant.timesUs[family.findPoint(sizes)] / variant.ownUs;
    }
    return totalUs;
  };

  std::vector<TimeBySize> curves;
  const SizeSample *tuned = nullptr;
  std::optional<unsigned> axis;
  for (const SizeSample &sample : samples) {
    if (sample.kind == SizeSample::Tuned)
      tuned = &sample;
    if (std::exchange(axis, sample.axis) != sample.axis && axis) {
      curves.push_back(startCurve(sample.function, *axis));
      curves.back().points.emplace_back(tuned->extents[*axis], getUs(*tuned));
    }
    if (axis)
      curves.back().points.emplace_back(sample.extents[*axis], getUs(sample));
  }
  for (TimeBySize &curve : curves)
    llvm::sort(curve.points);
  return curves;
}
