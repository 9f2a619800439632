//===- Calibration.cpp - Fits the analytical model to sweeps --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Calibration.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace autosched;

/// What one timed launch of the recordings takes beyond a launch in a graph:
/// their shortest times are about 6 us.
static constexpr double kRecordingOverheadUs = 3;
/// A choice is taken to be spread over the points predicted this near the best,
/// which makes the share of the best speed a smooth function of the constants.
static constexpr double kChoiceSpread = 0.04;
/// These are against the lost share of the best speed.
static constexpr double kWeightOfErrors = 1;
static constexpr double kWeightOfMeanError = 0.1;
static constexpr double kWeightOfChanges = 0.004;

#define CONSTANT(name) std::pair(#name, &ModelConstants::name)
static constexpr std::array kFitted = {
    CONSTANT(barrierClocks),      CONSTANT(memoryLatencyClocks),
    CONSTANT(dispatchClocks),     CONSTANT(cacheBytes),
    CONSTANT(addressClocks),      CONSTANT(memoryIssue),
    CONSTANT(matrixIssue),        CONSTANT(arithmeticWait),
    CONSTANT(accessWait),         CONSTANT(exposedLds),
    CONSTANT(exposedCache),       CONSTANT(exposedMemory),
    CONSTANT(exposedMemoryAlone), CONSTANT(overlap),
    CONSTANT(overlapLostAlone)};

namespace {
/// Points that the model cannot tell apart are one, with their mean time.
struct Sample {
  KernelProfiles kernels;
  double logUs;
  /// Of the sweep's best speed.
  double share;
};

struct SampledSweep {
  const Device &device;
  std::vector<Sample> samples;
  /// Each set counts the same.
  double weight;
};
} // namespace

static std::vector<Sample> getSamples(const Sweep &sweep,
                                      const ModelConstants &constants) {
  const SearchSpace &space = sweep.getSpace();
  std::map<double, std::vector<PointId>> pointsOfEstimate;
  for (PointId point = 0; point < space.size(); ++point)
    pointsOfEstimate[estimateLatencyUs(space.getEstimate(point),
                                       space.getDevice(), constants)]
        .push_back(point);
  std::vector<Sample> samples;
  for (const auto &[estimate, points] : pointsOfEstimate) {
    double logUs = 0;
    for (PointId point : points)
      logUs += std::log(sweep.getRecordedUs(point)) / double(points.size());
    samples.push_back({space.getEstimate(points.front()), logUs,
                       sweep.getBestUs() / std::exp(logUs)});
  }
  return samples;
}

/// The share of the best speed that the model's choice loses, plus its squared
/// errors, among which those of fast points weigh most.
static double getLoss(const SampledSweep &sweep,
                      const ModelConstants &constants) {
  std::vector<double> predictions;
  for (const Sample &sample : sweep.samples)
    predictions.push_back(
        std::log(kRecordingOverheadUs +
                 estimateLatencyUs(sample.kernels, sweep.device, constants)));
  double least = *llvm::min_element(predictions);
  double chances = 0, shares = 0, weights = 0, errors = 0, squares = 0;
  for (auto [sample, prediction] :
       llvm::zip_equal(sweep.samples, predictions)) {
    double chance = std::exp((least - prediction) / kChoiceSpread);
    chances += chance;
    shares += chance * sample.share;
    double error = prediction - sample.logUs;
    double weight = sample.share * sample.share;
    weights += weight;
    errors += weight * error;
    squares += weight * error * error;
  }
  double squaredMean = std::pow(errors / weights, 2);
  return 1 - shares / chances +
         kWeightOfErrors * (squares / weights - squaredMean) +
         kWeightOfMeanError * squaredMean;
}

void autosched::calibrate(llvm::ArrayRef<SweepSet> sets) {
  ModelConstants start = getModelConstants(*lookupDevice("sm_90"));
  start.launchUs = getModelConstants(*lookupDevice("gfx906")).launchUs;
  // On GCN, computing an address takes a whole slot, and the cache takes four
  // addresses in a clock.
  start.addressingIssue = 1;
  start.addressClocks = 16;
  start.exposedMemoryAlone = 1;

  std::vector<SampledSweep> sweeps;
  for (const SweepSet &set : sets) {
    auto isFitted = [](const auto &sweep) { return !sweep->isHeldOut; };
    double weight =
        1 / double(llvm::count_if(set.sweeps, isFitted) * sets.size());
    for (const auto &sweep : llvm::make_filter_range(set.sweeps, isFitted))
      sweeps.push_back(
          {sweep->getSpace().getDevice(), getSamples(*sweep, start), weight});
  }

  auto getTotalLoss = [&](const ModelConstants &constants) {
    double loss = 0;
    for (const SampledSweep &sweep : sweeps)
      loss += sweep.weight * getLoss(sweep, constants);
    for (auto [name, field] : kFitted)
      loss += kWeightOfChanges *
              std::pow(std::log(constants.*field / start.*field), 2);
    return loss;
  };

  // Coordinate descent, by ever smaller factors.
  constexpr double leastGain = 1e-5;
  ModelConstants best = start;
  double bestLoss = getTotalLoss(best);
  for (double step : {1.5, 1.2, 1.07}) {
    for (double before = INFINITY; bestLoss < before;) {
      before = bestLoss;
      for (auto [name, field] : kFitted)
        for (double factor : {step, 1 / step}) {
          ModelConstants changed = best;
          changed.*field *= factor;
          if (changed.overlap - changed.overlapLostAlone < 1)
            continue;
          if (double loss = getTotalLoss(changed);
              loss < bestLoss - leastGain) {
            best = changed;
            bestLoss = loss;
            break;
          }
        }
    }
  }
  for (auto [name, field] : kFitted)
    llvm::outs() << llvm::format(".%s = %.3g,\n", name, best.*field);
  llvm::outs() << llvm::formatv("// loss {0:f4}, from {1:f4}\n", bestLoss,
                                getTotalLoss(start));
}
