//===- Breeding.cpp - Makes points from other points ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Breeding.h"

#include <cmath>

using namespace autosched;

/// Knobs constrain each other, so many changes lead out of the space.
static constexpr int kAttempts = 6;

using Genes = llvm::SmallVector<uint16_t, 16>;

/// From 0 up to 1. Unlike the standard distributions, it gives the same numbers
/// with every library.
double Breeder::drawShare() { return std::ldexp(double(random() >> 11), -53); }

size_t Breeder::drawRank(size_t count) {
  double share = drawShare();
  return size_t(share * share * share * double(count));
}

PointId Breeder::drawPoint() {
  llvm::ArrayRef<PointId> family =
      space.getPoints(drawIndex(space.getFamilies().size()));
  if (family.empty() || drawChance(0.5))
    return drawRank(space.size());
  return family[drawRank(family.size())];
}

std::optional<PointId> Breeder::mutate(PointId parent) {
  llvm::ArrayRef<Knob> knobs = space.getFamily(parent).getKnobs();
  for (int attempt = 0; attempt < kAttempts && !knobs.empty(); ++attempt) {
    Genes genes(space.getCoordinates(parent));
    size_t knob = drawIndex(knobs.size());
    int step = drawChance(0.5) ? 1 : -1;
    // A step off either end of a list gives genes that no point has.
    if (drawChance(0.25)) {
      genes[1 + knob] = drawIndex(knobs[knob].values.size());
    } else {
      genes[1 + knob] += step;
      if (drawChance(0.5))
        genes[1 + drawIndex(knobs.size())] -= step;
    }
    if (std::optional<PointId> child = space.find(genes);
        child && child != parent)
      return child;
  }
  return std::nullopt;
}

std::optional<PointId> Breeder::cross(PointId first, PointId second) {
  if (&space.getFamily(first) != &space.getFamily(second) || first == second)
    return std::nullopt;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Genes genes(space.getCoordinates(first));
    for (auto [gene, other] :
         llvm::zip_equal(genes, space.getCoordinates(second)))
      if (drawChance(0.5))
        gene = other;
    if (std::optional<PointId> child = space.find(genes);
        child && child != first && child != second)
      return child;
  }
  return std::nullopt;
}

std::vector<PointId> Breeder::getAxisNeighbours(PointId center) const {
  std::vector<PointId> neighbours;
  for (auto [index, knob] : llvm::enumerate(space.getFamily(center).getKnobs()))
    for (int step : {-1, 1}) {
      Genes genes(space.getCoordinates(center));
      std::optional<PointId> found;
      while (!found && (genes[1 + index] += step) < knob.values.size())
        found = space.find(genes);
      if (found)
        neighbours.push_back(*found);
    }
  return neighbours;
}
