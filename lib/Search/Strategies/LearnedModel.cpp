//===- LearnedModel.cpp - The cost model that all tasks train -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LearnedModel.h"
#include "autosched/Cost/Features.h"
#include "autosched/Measure/Measurer.h"

#include <cmath>
#include <random>

using namespace autosched;

/// A failure counts as this many times slower than expected.
static constexpr double kSlowFactor = 3;
/// The trees are trained again once the data have grown by both of these, so
/// that all trainings together cost a few times the last.
static constexpr size_t kLeastNewObservations = 8;
static constexpr double kLeastGrowth = 1.1;
/// The tasks share these equally.
static constexpr size_t kMaxExamples = 12'000;

static std::optional<double> getBestUs(const Observations &observations) {
  std::optional<double> bestUs;
  for (auto [point, latencyUs] : observations)
    if (latencyUs && (!bestUs || latencyUs < bestUs))
      bestUs = latencyUs;
  return bestUs;
}

std::vector<double> autosched::getLogTimes(const SearchSpace &space,
                                           const Observations &observations) {
  std::vector<double> logTimes;
  if (observations.empty())
    return logTimes;
  double bestPredictedUs = space.getPredictedUs(0);
  double scale =
      getBestUs(observations).value_or(bestPredictedUs) / bestPredictedUs;
  for (auto [point, latencyUs] : observations) {
    double slowUs = kSlowFactor * scale * space.getPredictedUs(point);
    logTimes.push_back(std::log(std::min(slowUs, latencyUs.value_or(slowUs))));
  }
  return logTimes;
}

LearnedModel::LearnedModel(llvm::ArrayRef<const SearchSpace *> spaces,
                           uint64_t seed)
    : seed(seed) {
  for (const SearchSpace *space : spaces)
    for (const KnobFamily *family : space->getFamilies())
      for (const Knob &knob : family->getKnobs())
        columnOfKnob.try_emplace(knob.name, columnOfKnob.size());
}

void LearnedModel::appendRow(const SearchSpace &space, PointId point,
                             std::vector<float> &rows) const {
  const KnobFamily &family = space.getFamily(point);
  Decisions decisions = space.getDecisions(point);
  appendFeatures(family.estimate(decisions), space.getDevice(), rows);
  rows.push_back(float(space.getPredictedUs(point) / space.getPredictedUs(0)));
  size_t start = rows.size();
  rows.resize(start + columnOfKnob.size(), NAN);
  for (auto [knob, value] : llvm::zip_equal(family.getKnobs(), decisions))
    rows[start + columnOfKnob.lookup(knob.name)] = float(value);
}

void LearnedModel::observe(const SearchSpace &space, PointId point,
                           std::optional<double> latencyUs) {
  std::lock_guard lock(mutex);
  observed[&space][point] = latencyUs;
  ++observationCount;
}

void LearnedModel::addExamples(const SearchSpace &space,
                               const Observations &observations, size_t limit,
                               Examples &examples) const {
  // Fast points count most, since it is their order that decides the search.
  constexpr double leastWeight = 0.2, weightOfFailure = 0.5;
  struct Example {
    PointId point;
    double error, weight;
  };
  std::vector<Example> chosen;
  std::optional<double> bestUs = getBestUs(observations);
  double errorSum = 0, weightSum = 0;
  for (auto [observation, logTime] :
       llvm::zip_equal(observations, getLogTimes(space, observations))) {
    auto [point, latencyUs] = observation;
    double error = logTime - std::log(space.getPredictedUs(point));
    double weight = latencyUs ? std::max(leastWeight, *bestUs / *latencyUs)
                              : weightOfFailure;
    chosen.push_back({point, error, weight});
    errorSum += latencyUs ? weight * error : 0;
    weightSum += latencyUs ? weight : 0;
  }
  if (chosen.size() > limit) {
    std::shuffle(chosen.begin(), chosen.end(), std::mt19937_64(seed));
    chosen.resize(limit);
  }
  double meanError = weightSum > 0 ? errorSum / weightSum : 0;
  for (auto [point, error, weight] : chosen) {
    appendRow(space, point, examples.features);
    examples.labels.push_back(float(error - meanError));
    examples.weights.push_back(float(weight));
  }
}

void LearnedModel::trainIfDue() {
  std::unique_lock lock(mutex);
  if (isTraining || !problem.empty() ||
      observationCount < observationsTrainedOn + kLeastNewObservations ||
      double(observationCount) < kLeastGrowth * double(observationsTrainedOn))
    return;
  isTraining = true;
  observationsTrainedOn = observationCount;
  auto snapshot = observed;
  lock.unlock();

  double seconds = 0;
  auto trained = [&] {
    Stopwatch stopwatch(seconds);
    Examples examples;
    for (const auto &[space, observations] : snapshot)
      addExamples(*space, observations, kMaxExamples / snapshot.size() + 1,
                  examples);
    return BoostedTrees::train(examples, seed);
  }();
  if (!trained)
    return fail(trained.takeError());
  lock.lock();
  trees = std::move(*trained);
  isTraining = false;
  ++trainings;
  trainingSeconds += seconds;
}

std::vector<double> LearnedModel::predict(const SearchSpace &space,
                                          llvm::ArrayRef<PointId> points) {
  std::unique_lock lock(mutex);
  std::shared_ptr<const BoostedTrees> current = trees;
  lock.unlock();

  std::vector<float> errors(points.size());
  if (current) {
    std::vector<float> rows;
    for (PointId point : points)
      appendRow(space, point, rows);
    if (llvm::Error error = current->predict(rows).moveInto(errors))
      fail(std::move(error));
  }
  std::vector<double> logTimes;
  for (auto [point, error] : llvm::zip_equal(points, errors))
    logTimes.push_back(std::log(space.getPredictedUs(point)) + error);
  return logTimes;
}

void LearnedModel::fail(llvm::Error error) {
  std::lock_guard lock(mutex);
  std::string message = llvm::toString(std::move(error));
  if (problem.empty())
    problem = message;
  trees.reset();
  ++trainings;
}

int64_t LearnedModel::getTrainings() {
  std::lock_guard lock(mutex);
  return trainings;
}

double LearnedModel::getTrainingSeconds() {
  std::lock_guard lock(mutex);
  return trainingSeconds;
}

std::string LearnedModel::getProblem() {
  std::lock_guard lock(mutex);
  return problem;
}
