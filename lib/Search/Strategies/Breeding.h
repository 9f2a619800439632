//===- Breeding.h - Makes points from other points --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_STRATEGIES_BREEDING_H
#define AUTOSCHED_LIB_SEARCH_STRATEGIES_BREEDING_H

#include "../Schedules/SearchSpace.h"

#include <random>

namespace autosched {

/// The random steps of evolution. All results are points of the space, and so
/// legal.
class Breeder {
public:
  Breeder(const SearchSpace &space, uint64_t seed)
      : space(space), random(seed) {}

  /// An index below `count`. Low ones are far likelier, and none is excluded.
  size_t drawRank(size_t count);
  bool drawChance(double probability) { return drawShare() < probability; }

  /// Any point, by the analytical model's rank among all or within a family.
  PointId drawPoint();
  /// Changes one knob, or moves a step from one knob to another.
  std::optional<PointId> mutate(PointId parent);
  /// Takes each knob from either parent.
  std::optional<PointId> cross(PointId first, PointId second);

  /// For each knob and direction, the nearest point that differs in it alone.
  std::vector<PointId> getAxisNeighbours(PointId center) const;

private:
  double drawShare();
  size_t drawIndex(size_t count) { return random() % count; }

  const SearchSpace &space;
  std::mt19937_64 random;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_STRATEGIES_BREEDING_H
