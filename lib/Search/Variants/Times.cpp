//===- Times.cpp - What each variant takes at each size -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Corrections.h"
#include "Proposals.h"
#include "Variants.h"
#include "autosched/Cost/AnalyticalModel.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

/// So many of the best estimates are tried for one that has a profile.
static constexpr PointId kMaxAttempts = 4;
/// A variant is timed at another's sizes unless the model finds it so many
/// times slower there.
static constexpr double kRivalSlowdown = 4;

/// Returns the times of `sequence` at `points`, as multiples of that at the
/// task's own sizes; or nothing if it fails.
static std::vector<double> predictGrowth(const TuningTask &task,
                                         StringRef sequence,
                                         ArrayRef<SizeValues> points,
                                         Setup &setup) {
  auto own = task.function->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName);
  CompileRequest request{task.isolatedText, sequence, /*onlyProfiles=*/true,
                         own.asArrayRef().vec()};
  for (const SizeValues &sizes : points)
    llvm::append_range(request.sizes, sizes);
  std::vector<KernelProfile> profiles =
      setup.compilers->compile(request).profiles;
  size_t kernels = profiles.size() / (points.size() + 1);
  if (kernels == 0)
    return {};
  auto getUs = [&](size_t index) {
    return estimateLatencyUs(ArrayRef(profiles).slice(index * kernels, kernels),
                             setup.device);
  };
  std::vector<double> growth;
  for (size_t index = 1; index <= points.size(); ++index)
    growth.push_back(getUs(index) / getUs(0));
  return growth;
}

void Variants::Variant::setTimes(double us) {
  ownUs = us;
  timesUs = growth;
  for (double &time : timesUs)
    time *= us;
}

/// Each variant is taken to reach its best estimate at its own sizes.
void Variants::predictTimes(MutableArrayRef<TuningTask> tasks) {
  DenseMap<Operation *, std::pair<Family *, Variant *>> places;
  for (Family &family : llvm::make_second_range(families))
    for (Variant &variant : family.variants)
      places[variant.function] = {&family, &variant};
  setup.forEach(tasks.size(), [&](size_t index) {
    const TuningTask &task = tasks[index];
    auto [family, variant] = places.lookup(task.function);
    if (!variant || task.space->size() == 0)
      return;
    auto hasFacts = [&](const SizeValues &sizes) {
      return holds(variant->facts, sizes);
    };
    SmallVector<SizeValues, 0> points =
        llvm::filter_to_vector<0>(family->points, hasFacts);
    auto predict = [&](const std::string &sequence) {
      if (sequence == variant->sequence)
        return true;
      std::vector<double> growth = predictGrowth(task, sequence, points, setup);
      if (growth.empty())
        return false;
      variant->sequence = sequence;
      variant->growth.assign(family->points.size(), INFINITY);
      for (auto [sizes, factor] : llvm::zip_equal(points, growth))
        variant->growth[family->findPoint(sizes)] = factor;
      return true;
    };
    if (!task.givenSequence.empty())
      predict(task.givenSequence);
    else if (task.choice)
      predict(task.choice->record.sequence);
    else if (family->variants.size() > 1)
      for (PointId point :
           llvm::seq(std::min(kMaxAttempts, task.space->size())))
        if (predict(task.makeRecord(point).sequence))
          break;
    if (!variant->growth.empty())
      variant->setTimes(task.space->getPredictedUs(0));
  });
}

void Variants::creditFacts(const TasksByFunction &tasks) {
  SmallVector<std::pair<const Variant *, Variant *>> pairs;
  for (Family &family : llvm::make_second_range(families)) {
    const Variant &general = family.variants.front();
    for (Variant &variant : llvm::drop_begin(family.variants))
      if (!general.timesUs.empty() && !variant.timesUs.empty() &&
          getTunedSizes(variant.function) == getTunedSizes(general.function))
        pairs.emplace_back(&general, &variant);
  }
  setup.forEach(pairs.size(), [&](size_t index) {
    auto [general, variant] = pairs[index];
    auto profile = [&](const Variant &of) {
      return tasks.at(of.function)->profile(general->sequence).profiles;
    };
    std::vector<KernelProfile> before = profile(*general),
                               after = profile(*variant);
    if (before.empty() || after.empty())
      return;
    double share = estimateLatencyUs(after, setup.device) /
                   estimateLatencyUs(before, setup.device);
    variant->setTimes(std::min(variant->ownUs, share * general->ownUs));
  });
}

/// Returns the time of `sequence` for `task`, if it is of the kind that the
/// task's choice has, and not the model's.
static std::optional<double> findTimeUs(const TuningTask &task,
                                        StringRef sequence) {
  const TrialRecord &chosen = task.choice->record;
  if (chosen.source == TimeSource::Predicted)
    return std::nullopt;
  if (sequence == chosen.sequence || sequence == task.givenSequence)
    return chosen.latencyUs;
  if (auto timed = task.rivalTimesUs.find(sequence);
      timed != task.rivalTimesUs.end())
    return timed->second;
  for (const History::Entry *entry : task.history.getRanking(chosen.source))
    if (entry->record.sequence == sequence &&
        entry->record.runtime == chosen.runtime)
      return entry->record.latencyUs;
  return std::nullopt;
}

/// The model's error differs much from size to size, and so says little about
/// the variant that was timed there. All share it, and only times that several
/// variants have at the same sizes tell them apart.
void Variants::correctTimes(Family &family, const TasksByFunction &tasks) {
  Corrections shared;
  for (const Variant &variant : family.variants)
    if (auto us = findTimeUs(*tasks.at(variant.function), variant.sequence))
      shared.add(getTunedSizes(variant.function), *us / variant.ownUs);

  for (Variant &variant : family.variants) {
    if (variant.timesUs.empty())
      continue;
    Corrections own;
    for (const Variant &other : family.variants) {
      SizeValues sizes(getTunedSizes(other.function));
      size_t point = family.findPoint(sizes);
      std::optional<double> us =
          findTimeUs(*tasks.at(other.function), variant.sequence);
      if (&other == &variant && us)
        own.add(sizes, *us / variant.ownUs / shared.at(sizes));
      else if (us && other.facts == variant.facts &&
               point < family.points.size())
        own.add(sizes, *us / variant.timesUs[point] / shared.at(sizes));
    }
    for (auto [us, sizes] : llvm::zip_equal(variant.timesUs, family.points))
      us *= shared.at(sizes) * own.at(sizes);
    ArrayRef<int64_t> tuned = getTunedSizes(variant.function);
    variant.ownUs *= shared.at(tuned) * own.at(tuned);
  }
}

void Variants::nameRivals(const Family &family, const TasksByFunction &tasks) {
  for (const Variant &variant : family.variants) {
    size_t point =
        family.findPoint(SizeValues(getTunedSizes(variant.function)));
    for (const Variant &other : family.variants)
      if (&other != &variant && other.facts == variant.facts &&
          point < other.timesUs.size() &&
          other.timesUs[point] < kRivalSlowdown * variant.ownUs)
        tasks.at(variant.function)
            ->rivals.push_back(tasks.at(other.function)->name);
  }
}
