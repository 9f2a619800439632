//===- LearnedModel.h - The cost model that all tasks train -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_STRATEGIES_LEARNEDMODEL_H
#define AUTOSCHED_LIB_SEARCH_STRATEGIES_LEARNEDMODEL_H

#include "../Schedules/SearchSpace.h"
#include "autosched/Cost/BoostedTrees.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace autosched {

/// What has become of the points of one space; no time means a failure.
using Observations = llvm::MapVector<PointId, std::optional<double>>;

/// The logarithm of each observed time, in order, as a model should learn it. A
/// failure counts as slow, and an extreme time as no slower than that, or it
/// would swamp the small differences that matter.
std::vector<double> getLogTimes(const SearchSpace &space,
                                const Observations &observations);

/// Boosted trees that learn how the analytical model errs, from the features of
/// schedules and their knobs. Each task's mean error is left out, so what they
/// learn is a ranking, which carries over to other tasks. Any thread may use
/// it.
class LearnedModel {
public:
  /// `spaces` are all that it will be asked about, and must outlive it.
  LearnedModel(llvm::ArrayRef<const SearchSpace *> spaces, uint64_t seed);

  /// A later observation of the same point replaces this one.
  void observe(const SearchSpace &space, PointId point,
               std::optional<double> latencyUs);

  /// Trains on the caller's thread if enough is new and no other thread is
  /// training. Until it is done, the others go on with the last trees.
  void trainIfDue();

  /// For each point, the logarithm of its time, up to a constant of the space.
  std::vector<double> predict(const SearchSpace &space,
                              llvm::ArrayRef<PointId> points);

  /// Predictions change only when this does.
  int64_t getTrainings();
  double getTrainingSeconds();
  /// The first error of XGBoost, after which the analytical model stands alone.
  std::string getProblem();

private:
  void appendRow(const SearchSpace &space, PointId point,
                 std::vector<float> &rows) const;
  void addExamples(const SearchSpace &space, const Observations &observations,
                   size_t limit, Examples &examples) const;
  void fail(llvm::Error error);

  uint64_t seed;
  /// Knobs of one name share a column, whatever their family.
  llvm::StringMap<unsigned> columnOfKnob;

  /// Guards all below.
  std::mutex mutex;
  llvm::MapVector<const SearchSpace *, Observations> observed;
  std::shared_ptr<const BoostedTrees> trees;
  size_t observationCount = 0;
  size_t observationsTrainedOn = 0;
  bool isTraining = false;
  int64_t trainings = 0;
  double trainingSeconds = 0;
  std::string problem;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_STRATEGIES_LEARNEDMODEL_H
