//===- Profiles.h - Ranks a task's best points by their code ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_PROFILES_H
#define AUTOSCHED_LIB_SEARCH_PROFILES_H

#include "Schedules/SearchSpace.h"
#include "autosched/Measure/Candidate.h"

namespace autosched {

/// Has a compiler child emit and profile a sequence. That takes milliseconds: a
/// thousand times as long as an estimate, and a tenth as long as compiling.
using ProfileFunction = std::function<CompileResult(llvm::StringRef sequence)>;

/// The profiles of the points of one space, each made on first use. Any thread
/// may use it.
class Profiles {
public:
  /// The space's families must be `ScheduleFamily`s.
  Profiles(const SearchSpace &space, ProfileFunction profile)
      : space(space), profile(std::move(profile)) {}

  /// The point's estimate, if its schedule fails.
  KernelProfiles get(PointId point);
  double predictUs(PointId point);

  /// Returns the few points with the best estimates, in the order of their
  /// profiles. The space must not be empty.
  std::vector<PointId> rankBest();

private:
  const SearchSpace &space;
  ProfileFunction profile;
  std::mutex mutex;
  llvm::DenseMap<PointId, KernelProfiles> known;
};

/// For a family that has no estimates: returns one whose estimates are the
/// profiles of its points, or of an even sample of many. Points whose schedules
/// fail are left out, and counted in `rejections`. `family` must outlive it.
std::unique_ptr<ScheduleFamily> profileFamily(const ScheduleFamily &family,
                                              const ProfileFunction &profile,
                                              Rejections &rejections);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_PROFILES_H
