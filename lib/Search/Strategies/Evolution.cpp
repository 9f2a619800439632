//===- Evolution.cpp - The default strategy -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Evolution.h"

#include <cmath>

using namespace autosched;

/// A family's first point is tried if it is predicted to be this near the best.
static constexpr double kOpenerMargin = 2;
static constexpr size_t kProposalsBeforeDescent = 32;

/// The first trials do best near the models' favourites. Later ones gain more
/// by looking wider: at offspring that are uncertain, and then around several
/// of the fastest points, each of which may lie on another slope.
static constexpr size_t kTrialsBeforeHoping = 32;
static constexpr size_t kTrialsBeforeManyStarts = 64;
static constexpr size_t kDescentStarts = 4;

static constexpr size_t kPopulation = 160;
static constexpr size_t kGenerations = 3;
static constexpr size_t kObservedParents = 12;
static constexpr double kCrossoverShare = 0.3;
/// How many deviations below its mean a point is hoped to be.
static constexpr double kOptimism = 2;
/// An offspring is put back if its profile exceeds its estimate by this factor
/// more than is usual in its family.
static constexpr double kToleratedSurprise = 1.15;

/// These three keep the cost of a proposal far below that of a trial.
static constexpr size_t kProposalsPerEvolution = 4;
static constexpr size_t kOffspring = 256;
static constexpr size_t kMaxFitted = 128;

Evolution::Evolution(const SearchSpace &space, LearnedModel &model,
                     uint64_t seed)
    : space(space), model(model), breeder(space, seed), isTaken(space.size()) {
  for (unsigned family = 0; family < space.getFamilies().size(); ++family)
    for (PointId first : space.getPoints(family).take_front())
      if (space.getPredictedUs(first) <=
          kOpenerMargin * space.getPredictedUs(0))
        openers.push_back(first);
  llvm::sort(openers, std::greater());
}

void Evolution::observe(PointId point, std::optional<double> latencyUs) {
  isTaken.set(point);
  inFlight.remove(point);
  penalties.erase(point);
  observed[point] = latencyUs;
  model.observe(space, point, latencyUs);
  correction.reset();

  std::optional<Scored> earlier = std::exchange(fastest, std::nullopt);
  for (auto [other, otherUs] : observed)
    if (otherUs && (!fastest || *otherUs < fastest->first))
      fastest = {*otherUs, other};
  if (fastest &&
      (!earlier || fastest->first < kNoticeableGain * earlier->first))
    proposalsSinceGain = 0;
}

void Evolution::updatePriors(llvm::ArrayRef<PointId> points) {
  std::vector<PointId> unknown;
  for (PointId point : points)
    if (priors.try_emplace(point).second)
      unknown.push_back(point);
  for (auto [point, prior] :
       llvm::zip_equal(unknown, model.predict(space, unknown)))
    priors[point] = prior;
}

/// Brings the priors and their correction up to date.
void Evolution::fit() {
  if (int64_t trainings = model.getTrainings();
      trainings != trainingsOfPriors) {
    trainingsOfPriors = trainings;
    priors.clear();
    correction.reset();
  }
  if (correction)
    return;

  std::vector<Scored> sample;
  for (auto [observation, logTime] :
       llvm::zip_equal(observed, getLogTimes(space, observed)))
    sample.emplace_back(logTime, observation.first);
  if (sample.size() > kMaxFitted) {
    // The latest stay, and the fastest of the rest.
    auto latest = sample.end() - kMaxFitted / 2;
    std::sort(sample.begin(), latest);
    sample.erase(sample.begin() + kMaxFitted / 2, latest);
  }
  auto points = llvm::to_vector(llvm::make_second_range(sample));
  updatePriors(points);
  std::vector<double> errors;
  for (auto [logTime, point] : sample)
    errors.push_back(logTime - priors[point]);
  correction.emplace(space, points, errors);
  for (PointId point : inFlight)
    correction->expect(point);
}

std::vector<Evolution::Scored>
Evolution::score(llvm::ArrayRef<PointId> points) {
  updatePriors(points);
  std::vector<Scored> scored;
  for (PointId point : points)
    scored.emplace_back(priors[point] + correction->getMean(point) +
                            penalties.lookup(point),
                        point);
  return scored;
}

std::vector<Evolution::Scored> Evolution::hope(llvm::ArrayRef<PointId> points) {
  std::vector<Scored> hopes = score(points);
  for (auto &[logTime, point] : hopes)
    logTime -= kOptimism * correction->getDeviation(point);
  llvm::sort(hopes);
  return hopes;
}

std::vector<PointId> Evolution::getFastest(size_t count) const {
  std::vector<Scored> timed;
  for (auto [point, latencyUs] : observed)
    if (latencyUs)
      timed.emplace_back(*latencyUs, point);
  llvm::sort(timed);
  std::vector<PointId> points;
  llvm::append_range(
      points, llvm::make_second_range(llvm::ArrayRef(timed).take_front(count)));
  return points;
}

/// Breeds new offspring from the fastest points, the old offspring and a sample
/// of the space.
void Evolution::evolve() {
  llvm::SetVector<PointId> born;
  born.insert_range(getFastest(kObservedParents));
  born.insert_range(offspring);
  for (size_t draw = 0; draw < kPopulation; ++draw)
    born.insert(breeder.drawPoint());

  std::vector<Scored> population;
  auto admit = [&] {
    llvm::append_range(population,
                       score(born.getArrayRef().drop_front(population.size())));
    llvm::sort(population);
  };
  auto drawParent = [&] {
    return population[breeder.drawRank(population.size())].second;
  };
  admit();
  for (size_t generation = 0; generation < kGenerations; ++generation) {
    for (size_t draw = 0; draw < kPopulation; ++draw) {
      PointId parent = drawParent();
      if (std::optional<PointId> child =
              breeder.drawChance(kCrossoverShare)
                  ? breeder.cross(parent, drawParent())
                  : breeder.mutate(parent))
        born.insert(*child);
    }
    admit();
  }

  // By their expected times, only variants of the fastest would be kept.
  offspring.clear();
  if (observed.size() >= kTrialsBeforeHoping)
    population = hope(born.getArrayRef());
  for (auto [logTime, point] : population)
    if (!isTaken[point] && offspring.size() < kOffspring)
      offspring.push_back(point);
}

std::optional<PointId> Evolution::takeOpener() {
  while (!openers.empty()) {
    PointId point = openers.back();
    openers.pop_back();
    if (!isTaken[point])
      return point;
  }
  return std::nullopt;
}

std::optional<PointId> Evolution::descend() {
  std::vector<PointId> steps;
  for (PointId start : getFastest(
           observed.size() < kTrialsBeforeManyStarts ? 1 : kDescentStarts))
    llvm::append_range(steps, breeder.getAxisNeighbours(start));
  llvm::erase_if(steps, [&](PointId point) { return isTaken[point]; });
  if (steps.empty())
    return std::nullopt;
  return std::ranges::min(score(steps)).second;
}

std::optional<PointId> Evolution::takeOffspring() {
  llvm::erase_if(offspring, [&](PointId point) { return isTaken[point]; });
  if (proposalsSinceEvolving++ % kProposalsPerEvolution == 0 ||
      offspring.empty())
    evolve();
  if (!offspring.empty())
    return hope(offspring).front().second;
  // So little is left that breeding does not find it.
  int left = isTaken.find_first_unset();
  return left < 0 ? std::nullopt : std::optional<PointId>(left);
}

std::optional<PointId> Evolution::propose(bool isEnding) {
  if (space.size() == 0)
    return std::nullopt;
  fit();
  std::optional<PointId> point = takeOpener();
  if (!point && fastest &&
      (isEnding || (proposalsSinceGain >= kProposalsBeforeDescent &&
                    proposalsSinceGain % 2 == 0)))
    point = descend();
  if (!point && (point = takeOffspring()) && !surprises.contains(*point))
    unconfirmed.insert(*point);
  if (point) {
    isTaken.set(*point);
    inFlight.insert(*point);
    correction->expect(*point);
    ++proposalsSinceGain;
  }
  return point;
}

bool Evolution::confirm(PointId point, double profiledUs) {
  double surprise = std::log(profiledUs / space.getPredictedUs(point));
  double excess = 0, count = 0;
  for (auto [other, usual] : surprises) {
    if (&space.getFamily(other) == &space.getFamily(point)) {
      excess += surprise - usual;
      ++count;
    }
  }
  unconfirmed.erase(point);
  surprises[point] = surprise;
  if (excess <= count * std::log(kToleratedSurprise))
    return true;
  penalties[point] = excess / count;
  isTaken.reset(point);
  inFlight.remove(point);
  offspring.push_back(point);
  correction.reset();
  proposalsSinceGain -= proposalsSinceGain > 0;
  return false;
}
