//===- Profiles.cpp - Ranks a task's best points by their code ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiles.h"
#include "autosched/Cost/AnalyticalModel.h"

#include <map>
#include <numeric>

using namespace autosched;

/// So many of the best estimates are ranked, and each other family's first.
static constexpr PointId kRanked = 8;
/// A point is not profiled if its estimate is this far over the time to beat.
/// Estimates of different families compare less well.
static constexpr double kSlack = 1.05, kOtherFamilySlack = 1.5;
static constexpr size_t kMaxProfiledInstances = 256;

/// Takes over what a sketch knows and the emitted code does not tell.
static void complete(KernelProfile &kernel, const KernelProfile &estimate) {
  kernel.distinctBytes = estimate.distinctBytes;
  kernel.edgeWaste = estimate.edgeWaste;
  kernel.l2MissRate = estimate.l2MissRate;
  kernel.imbalance = estimate.imbalance;
  // The backend reorders the code, and keeps to any limit.
  kernel.footprint.registers = estimate.footprint.registers;
}

KernelProfiles Profiles::get(PointId point) {
  std::unique_lock lock(mutex);
  if (auto found = known.find(point); found != known.end())
    return found->second;
  lock.unlock();

  const auto &family =
      static_cast<const ScheduleFamily &>(space.getFamily(point));
  KernelProfiles estimates = space.getEstimate(point), kernels;
  llvm::append_range(kernels,
                     profile(family.print(space.getDecisions(point))).profiles);
  if (kernels.empty())
    kernels = estimates;
  else if (kernels.size() == estimates.size())
    for (auto [kernel, estimate] : llvm::zip_equal(kernels, estimates))
      complete(kernel, estimate);
  lock.lock();
  return known[point] = std::move(kernels);
}

double Profiles::predictUs(PointId point) {
  KernelProfiles kernels = get(point);
  return kernels.empty() ? space.getPredictedUs(point)
                         : estimateLatencyUs(kernels, space.getDevice());
}

std::vector<PointId> Profiles::rankBest() {
  double margin = getModelConstants(space.getDevice()).profileMargin;
  std::map<PointId, double> timesUs = {{0, predictUs(0) * (1 - margin)}};
  double bestUs = timesUs[0];
  auto consider = [&](PointId point, double slack) {
    if (!timesUs.contains(point) &&
        space.getPredictedUs(point) <= slack * bestUs)
      bestUs = std::min(bestUs, timesUs[point] = predictUs(point));
  };
  for (PointId point = 1; point < std::min(kRanked, space.size()); ++point)
    consider(point, kSlack);
  for (unsigned family = 0; family < space.getFamilies().size(); ++family)
    for (PointId first : space.getPoints(family).take_front())
      consider(first, kOtherFamilySlack);

  std::vector<PointId> points;
  llvm::append_range(points, llvm::make_first_range(timesUs));
  llvm::sort(points, [&](PointId first, PointId second) {
    return std::pair(timesUs[first], first) <
           std::pair(timesUs[second], second);
  });
  return points;
}

namespace {
class ProfiledFamily : public ScheduleFamily {
public:
  ProfiledFamily(const ScheduleFamily &family, const ProfileFunction &profile,
                 Rejections &rejections);

  llvm::StringRef getName() const override { return family.getName(); }
  llvm::ArrayRef<Knob> getKnobs() const override { return family.getKnobs(); }
  bool contains(llvm::ArrayRef<int64_t> decisions) const override {
    return family.contains(decisions);
  }
  void enumerate(
      llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit) const override {
    family.enumerate([&](llvm::ArrayRef<int64_t> decisions) {
      auto found = known.find(Decisions(decisions));
      if (found == known.end() || found->second)
        visit(decisions);
    });
  }
  KernelProfiles estimate(llvm::ArrayRef<int64_t> decisions) const override {
    auto found = known.find(Decisions(decisions));
    return found == known.end() ? KernelProfiles()
                                : found->second.value_or(KernelProfiles());
  }
  std::string print(llvm::ArrayRef<int64_t> decisions) const override {
    return family.print(decisions);
  }

private:
  const ScheduleFamily &family;
  /// Nothing for a point whose schedule fails.
  std::map<Decisions, std::optional<KernelProfiles>> known;
};
} // namespace

ProfiledFamily::ProfiledFamily(const ScheduleFamily &family,
                               const ProfileFunction &profile,
                               Rejections &rejections)
    : family(family) {
  size_t count = 0, number = 0;
  family.enumerate([&](llvm::ArrayRef<int64_t>) { ++count; });
  // A stride with a factor in common would keep the last knobs at one value.
  size_t stride = llvm::divideCeil(count, kMaxProfiledInstances);
  while (std::gcd(stride, count) != 1)
    ++stride;
  bool isBroken = false;
  family.enumerate([&](llvm::ArrayRef<int64_t> decisions) {
    if (number++ % stride != 0 || isBroken)
      return;
    CompileResult result = profile(family.print(decisions));
    if (!result.failure) {
      known[Decisions(decisions)].emplace(result.profiles.begin(),
                                          result.profiles.end());
    } else if (result.failure->kind == TrialFailureKind::Rejected) {
      known[Decisions(decisions)] = std::nullopt;
      rejections.add(*result.failure);
    } else {
      // Crashes and hangs are left to the trials, which report them.
      isBroken = true;
    }
  });
}

std::unique_ptr<ScheduleFamily>
autosched::profileFamily(const ScheduleFamily &family,
                         const ProfileFunction &profile,
                         Rejections &rejections) {
  return std::make_unique<ProfiledFamily>(family, profile, rejections);
}
