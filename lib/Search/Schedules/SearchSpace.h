//===- SearchSpace.h - The legal schedules of one task, ranked --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_SCHEDULES_SEARCHSPACE_H
#define AUTOSCHED_LIB_SEARCH_SCHEDULES_SEARCHSPACE_H

#include "KnobFamily.h"
#include "Rejections.h"
#include "llvm/ADT/DenseMap.h"

#include <mutex>

namespace autosched {

/// A point's rank by its estimate: 0 is predicted to be fastest.
using PointId = uint32_t;

/// Which points of the sketches are searched.
enum class Rules {
  All,
  /// Tiles that divide the problem, no split of a reduction across workgroups,
  /// and one buffer in LDS.
  Ansor,
};

/// Every point of every family that breaks no limit before compiling. It never
/// changes, so any thread may use it.
class SearchSpace {
public:
  /// The index of a point's family, then of each knob's value in its list.
  using Coordinates = llvm::ArrayRef<uint16_t>;

  /// Counts the points that limits leave out in `rejections`. A point without
  /// an estimate ranks just behind the best with one, or else `unknownUs`.
  /// `families` must outlive the space.
  SearchSpace(llvm::ArrayRef<const KnobFamily *> families, const Device &device,
              Rejections &rejections, Rules rules = Rules::All,
              double unknownUs = 1);

  PointId size() const { return points.size(); }
  const Device &getDevice() const { return device; }
  llvm::ArrayRef<const KnobFamily *> getFamilies() const { return families; }
  /// Of the family with this index, in order.
  llvm::ArrayRef<PointId> getPoints(unsigned family) const {
    return pointsOfFamily[family];
  }
  /// The least of any point; 0 if none has an estimate.
  double getRooflineUs() const { return rooflineUs; }

  double getPredictedUs(PointId id) const { return points[id].predictedUs; }
  Coordinates getCoordinates(PointId id) const {
    return points[id].coordinates;
  }
  const KnobFamily &getFamily(PointId id) const {
    return *families[points[id].coordinates.front()];
  }
  Decisions getDecisions(PointId id) const;
  KernelProfiles getEstimate(PointId id) const {
    return getFamily(id).estimate(getDecisions(id));
  }
  /// A record with the family and decisions of a point.
  TrialRecord describe(PointId id) const;

  /// How many knobs differ, or `kUnrelated` for points of different families.
  unsigned countDifferences(PointId first, PointId second) const;
  static constexpr unsigned kUnrelated = 1000;

  std::optional<PointId> find(Coordinates coordinates) const;
  /// The best-ranked point of the plain sketch.
  std::optional<PointId> findPlain() const;
  /// The point that has the record's family and decisions.
  std::optional<PointId> locate(const TrialRecord &record) const;
  /// The point of the record's family whose decisions are most like its own.
  /// The record may be of another task.
  std::optional<PointId> findNearest(const TrialRecord &record) const;
  /// Whether `record` names a point of a family that the space leaves out.
  bool excludes(const TrialRecord &record) const;

private:
  struct Point {
    llvm::SmallVector<uint16_t, 16> coordinates;
    double predictedUs;
  };

  std::optional<unsigned> findFamily(llvm::StringRef name) const;
  /// The record's coordinates, if its family and decisions still exist.
  std::optional<llvm::SmallVector<uint16_t, 16>>
  interpret(const TrialRecord &record) const;
  llvm::SmallVector<uint16_t, 16>
  toCoordinates(unsigned family, llvm::ArrayRef<int64_t> decisions) const;

  llvm::SmallVector<const KnobFamily *> families;
  Device device;
  std::vector<Point> points;
  std::vector<std::vector<PointId>> pointsOfFamily;
  double rooflineUs = 0;
  /// Made on first use, which a choice by the model alone never comes to.
  mutable std::once_flag isIndexed;
  mutable llvm::DenseMap<Coordinates, PointId> pointOfCoordinates;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_SCHEDULES_SEARCHSPACE_H
