//===- SearchSpace.h - The legal schedules of one task, ranked ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_SEARCHSPACE_H
#define AUTOSCHED_LIB_SEARCH_SEARCHSPACE_H

#include "Rejections.h"
#include "autosched/Space/Sketch.h"
#include "llvm/ADT/DenseMap.h"

namespace autosched {

/// A point's rank by the analytical model: 0 is predicted to be fastest.
using PointId = uint32_t;

/// Every point of every sketch that breaks no limit before compiling. It never
/// changes, so any thread may use it.
class SearchSpace {
public:
  /// The index of a point's sketch, then of each knob's value in its list.
  using Coordinates = llvm::ArrayRef<uint16_t>;

  /// Counts the points that it leaves out in `rejections`.
  SearchSpace(llvm::SmallVector<std::unique_ptr<Sketch>> sketches,
              const Device &device, Rejections &rejections);

  PointId size() const { return points.size(); }
  double getPredictedUs(PointId id) const { return points[id].predictedUs; }
  Coordinates getCoordinates(PointId id) const {
    return points[id].coordinates;
  }
  const Sketch &getSketch(PointId id) const {
    return *sketches[points[id].coordinates.front()];
  }
  Decisions getDecisions(PointId id) const;
  llvm::SmallVector<KernelProfile, 2> getProfile(PointId id) const {
    return getSketch(id).profile(getDecisions(id));
  }

  /// How many knobs differ, or `kUnrelated` for points of different sketches.
  unsigned countDifferences(PointId first, PointId second) const;
  static constexpr unsigned kUnrelated = 1000;

  /// The best-ranked point of the plain sketch.
  std::optional<PointId> findPlain() const;

  /// For each record, the point that has its sketch and decisions, if any.
  std::vector<std::optional<PointId>>
  locate(llvm::ArrayRef<TrialRecord> records) const;
  /// Whether `record` names a point that only a limit keeps out of the space.
  bool breaksLimit(const TrialRecord &record) const;

  /// A record with the sketch, decisions and sequence of a point.
  TrialRecord makeRecord(PointId id, mlir::MLIRContext *context) const;

private:
  struct Point {
    llvm::SmallVector<uint16_t, 16> coordinates;
    double predictedUs;
  };

  /// The index of the record's sketch and its decisions, if both still exist.
  std::optional<std::pair<unsigned, Decisions>>
  interpret(const TrialRecord &record) const;
  llvm::SmallVector<uint16_t, 16>
  toCoordinates(unsigned sketch, llvm::ArrayRef<int64_t> decisions) const;

  llvm::SmallVector<std::unique_ptr<Sketch>> sketches;
  Device device;
  std::vector<Point> points;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_SEARCHSPACE_H
