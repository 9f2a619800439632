//===- LocalSearch.cpp - The model's best, then their neighbours ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Three kinds of proposal take turns:
//
//   diverse    well ranked by the model, with knob values seldom tried so far;
//   neighbour  one or two knobs away from one of the fastest points, and best
//              by the corrected model;
//   distant    best by the corrected model among a sample of the whole space.
//
// The first proposals are all diverse, and most later ones are neighbours.
//
//===----------------------------------------------------------------------===//

#include "CorrectedModel.h"
#include "Strategy.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/MapVector.h"

#include <cmath>
#include <random>

using namespace autosched;

/// Observations that it takes for their best to be worth searching around.
static constexpr size_t kOpeningSize = 12;
/// How many of the model's best points diverse proposals come from.
static constexpr PointId kDiversePoolSize = 4096;
/// The fastest points whose neighbours are looked at.
static constexpr size_t kCenters = 4;
static constexpr size_t kDistantSampleSize = 768;
/// These two keep the cost of a proposal far below that of a trial.
static constexpr size_t kMaxFittedObservations = 192;
static constexpr size_t kProposalsPerFit = 4;

namespace {
class LocalSearch : public Strategy {
public:
  LocalSearch(const SearchSpace &space, uint64_t seed)
      : space(space), random(seed), isTaken(space.size()) {}

  std::optional<PointId> propose() override;

  void observe(PointId point, std::optional<double> latencyUs) override {
    take(point);
    observed[point] = latencyUs;
  }

private:
  void take(PointId point);
  void fit();
  std::optional<PointId> findBest(llvm::ArrayRef<PointId> candidates) const;
  std::optional<PointId> proposeDiverse() const;
  std::optional<PointId> proposeNeighbour(unsigned maxDifferences);
  std::optional<PointId> proposeDistant();

  /// A sketch, one of its coordinates and a value of that.
  using Setting = std::tuple<unsigned, unsigned, unsigned>;

  const SearchSpace &space;
  std::mt19937_64 random;
  llvm::BitVector isTaken;
  llvm::DenseMap<Setting, unsigned> usesOfSetting;
  llvm::MapVector<PointId, std::optional<double>> observed;
  size_t turn = 0;

  std::optional<CorrectedModel> model;
  llvm::SmallVector<PointId> centers;
  llvm::DenseMap<PointId, std::vector<PointId>> neighboursOfCenter;
};
} // namespace

void LocalSearch::take(PointId point) {
  if (isTaken[point])
    return;
  isTaken.set(point);
  SearchSpace::Coordinates coordinates = space.getCoordinates(point);
  for (auto [axis, value] : llvm::enumerate(coordinates))
    ++usesOfSetting[Setting(coordinates.front(), axis, value)];
}

void LocalSearch::fit() {
  std::vector<Observation> sample;
  for (auto [point, latencyUs] : observed)
    if (latencyUs)
      sample.push_back({point, *latencyUs});
  llvm::sort(sample, [](Observation first, Observation second) {
    return std::tie(first.latencyUs, first.point) <
           std::tie(second.latencyUs, second.point);
  });
  centers.clear();
  for (Observation fast : llvm::ArrayRef(sample).take_front(kCenters))
    centers.push_back(fast.point);

  if (!sample.empty()) {
    // A failure counts as slow, and an extreme time as no slower than that, or
    // it would swamp the small differences that matter.
    double slowUs = 4 * sample.front().latencyUs;
    for (auto [point, latencyUs] : observed)
      if (!latencyUs)
        sample.push_back({point, slowUs});
    for (Observation &each : sample)
      each.latencyUs =
          std::min(each.latencyUs,
                   std::max(slowUs, 4 * space.getPredictedUs(each.point)));
  }
  if (sample.size() > kMaxFittedObservations) {
    // The fastest half stays, and the rest is drawn by lot.
    std::shuffle(sample.begin() + kMaxFittedObservations / 2, sample.end(),
                 random);
    sample.resize(kMaxFittedObservations);
  }
  model.emplace(space, sample);
}

std::optional<PointId>
LocalSearch::findBest(llvm::ArrayRef<PointId> candidates) const {
  std::optional<std::pair<double, PointId>> best;
  for (PointId point : candidates)
    if (!isTaken[point])
      if (std::pair scored(model->predictLog(point), point);
          !best || scored < *best)
        best = scored;
  return best ? std::optional(best->second) : std::nullopt;
}

std::optional<PointId> LocalSearch::proposeDiverse() const {
  // A point whose every setting is new may be this much slower, as a logarithm.
  constexpr double noveltyBonus = 1.0;
  std::optional<PointId> best;
  double bestScore = INFINITY;
  for (PointId point = 0; point < space.size(); ++point) {
    if (best && point >= kDiversePoolSize)
      break;
    if (isTaken[point])
      continue;
    SearchSpace::Coordinates coordinates = space.getCoordinates(point);
    double novelty = 0;
    for (auto [axis, value] : llvm::enumerate(coordinates))
      novelty +=
          1.0 /
          (1 + usesOfSetting.lookup(Setting(coordinates.front(), axis, value)));
    double score = std::log(space.getPredictedUs(point)) -
                   noveltyBonus * novelty / double(coordinates.size());
    if (score < bestScore) {
      best = point;
      bestScore = score;
    }
  }
  return best;
}

std::optional<PointId> LocalSearch::proposeNeighbour(unsigned maxDifferences) {
  std::vector<PointId> candidates;
  for (PointId center : centers) {
    auto [entry, isNew] = neighboursOfCenter.try_emplace(center);
    for (PointId point = 0; isNew && point < space.size(); ++point)
      if (space.countDifferences(center, point) <= 2)
        entry->second.push_back(point);
    for (PointId point : entry->second)
      if (!isTaken[point] &&
          space.countDifferences(center, point) <= maxDifferences)
        candidates.push_back(point);
    // Single steps go from the very best first, as in coordinate descent.
    if (maxDifferences == 1 && !candidates.empty())
      break;
  }
  return findBest(candidates);
}

std::optional<PointId> LocalSearch::proposeDistant() {
  std::vector<PointId> candidates;
  for (size_t draw = 0; draw < kDistantSampleSize; ++draw) {
    // Cubing favours the ranks that the model likes, and excludes none.
    double share = std::ldexp(double(random() >> 11), -53);
    auto point = PointId(share * share * share * space.size());
    if (llvm::all_of(centers, [&](PointId center) {
          return space.countDifferences(center, point) > 2;
        }))
      candidates.push_back(point);
  }
  return findBest(candidates);
}

std::optional<PointId> LocalSearch::propose() {
  std::optional<PointId> point;
  if (observed.size() >= kOpeningSize) {
    if (turn % kProposalsPerFit == 0)
      fit();
    size_t slot = turn++ % 8;
    if (slot != 3 && slot != 7)
      point = proposeNeighbour(/*maxDifferences=*/slot % 4 == 1 ? 1 : 2);
    // Every other eighth proposal falls through, to be a diverse one.
    if (!point && turn % 16 != 0)
      point = proposeDistant();
  }
  if (!point)
    point = proposeDiverse();
  if (point)
    take(*point);
  return point;
}

std::unique_ptr<Strategy> autosched::createLocalSearch(const SearchSpace &space,
                                                       uint64_t seed) {
  return std::make_unique<LocalSearch>(space, seed);
}
