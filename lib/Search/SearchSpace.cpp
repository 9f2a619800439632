//===- SearchSpace.cpp - The legal schedules of one task, ranked ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SearchSpace.h"
#include "Sequences.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "autosched/Measure/Candidate.h"

using namespace mlir;
using namespace autosched;

SearchSpace::SearchSpace(SmallVector<std::unique_ptr<Sketch>> allSketches,
                         const Device &device, Rejections &rejections)
    : sketches(std::move(allSketches)), device(device) {
  for (unsigned index = 0; index < sketches.size(); ++index) {
    const Sketch &sketch = *sketches[index];
    sketch.enumerate([&](ArrayRef<int64_t> decisions) {
      SmallVector<KernelProfile, 2> kernels = sketch.profile(decisions);
      if (std::optional<Violation> violation = findViolation(kernels, device))
        return rejections.add(*violation);
      points.push_back({toCoordinates(index, decisions),
                        estimateLatencyUs(kernels, device)});
    });
  }
  llvm::sort(points, [](const Point &first, const Point &second) {
    return std::tie(first.predictedUs, first.coordinates) <
           std::tie(second.predictedUs, second.coordinates);
  });
}

SmallVector<uint16_t, 16>
SearchSpace::toCoordinates(unsigned sketch, ArrayRef<int64_t> decisions) const {
  SmallVector<uint16_t, 16> coordinates(1, sketch);
  for (auto [knob, value] : zip_equal(sketches[sketch]->getKnobs(), decisions))
    coordinates.push_back(llvm::find(knob.values, value) - knob.values.begin());
  return coordinates;
}

Decisions SearchSpace::getDecisions(PointId id) const {
  Decisions decisions;
  for (auto [knob, index] :
       zip_equal(getSketch(id).getKnobs(), getCoordinates(id).drop_front()))
    decisions.push_back(knob.values[index]);
  return decisions;
}

unsigned SearchSpace::countDifferences(PointId first, PointId second) const {
  Coordinates left = getCoordinates(first), right = getCoordinates(second);
  if (left.front() != right.front())
    return kUnrelated;
  unsigned count = 0;
  for (size_t axis = 1; axis < left.size(); ++axis)
    count += left[axis] != right[axis];
  return count;
}

std::optional<PointId> SearchSpace::findPlain() const {
  for (PointId id = 0; id < size(); ++id)
    if (getSketch(id).getName() == kPlainSketchName)
      return id;
  return std::nullopt;
}

std::optional<std::pair<unsigned, Decisions>>
SearchSpace::interpret(const TrialRecord &record) const {
  for (auto [index, sketch] : llvm::enumerate(sketches)) {
    if (sketch->getName() != record.sketch ||
        sketch->getKnobs().size() != record.decisions.size())
      continue;
    Decisions decisions;
    for (const Knob &knob : sketch->getKnobs())
      if (auto found = record.decisions.find(knob.name);
          found != record.decisions.end())
        decisions.push_back(found->second);
    if (decisions.size() == record.decisions.size() &&
        sketch->contains(decisions))
      return std::pair(unsigned(index), decisions);
  }
  return std::nullopt;
}

std::vector<std::optional<PointId>>
SearchSpace::locate(ArrayRef<TrialRecord> records) const {
  std::vector<std::optional<PointId>> located(records.size());
  if (records.empty())
    return located;
  DenseMap<Coordinates, PointId> ids(size());
  for (PointId id = 0; id < size(); ++id)
    ids[getCoordinates(id)] = id;
  for (auto [record, point] : zip_equal(records, located))
    if (auto meaning = interpret(record))
      if (auto found = ids.find(toCoordinates(meaning->first, meaning->second));
          found != ids.end())
        point = found->second;
  return located;
}

bool SearchSpace::breaksLimit(const TrialRecord &record) const {
  auto meaning = interpret(record);
  return meaning &&
         findViolation(sketches[meaning->first]->profile(meaning->second),
                       device);
}

TrialRecord SearchSpace::makeRecord(PointId id, MLIRContext *context) const {
  const Sketch &sketch = getSketch(id);
  Decisions decisions = getDecisions(id);
  TrialRecord record;
  record.sketch = sketch.getName();
  for (auto [knob, value] : zip_equal(sketch.getKnobs(), decisions))
    record.decisions[knob.name] = value;

  OwningOpRef<ModuleOp> holder = createSequenceModule(context);
  auto builder = OpBuilder::atBlockEnd(holder->getBody());
  record.sequence = printSequence(sketch.build(
      builder, holder->getLoc(), kCandidateScheduleName, decisions));
  return record;
}
