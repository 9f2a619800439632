//===- Neighbours.cpp - The best schedules of similar tasks ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Neighbours.h"
#include "autosched/Graph/Task.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>
#include <set>

using namespace mlir;
using namespace autosched;

static constexpr size_t kMaxNeighbours = 3;
/// In doublings, over all loops.
static constexpr double kMaxDistance = 6;

StoredTask autosched::describeTask(func::FuncOp task) {
  StoredTask description{getStructuralHash(task), task.getSymName().str()};
  linalg::LinalgOp root = getRoot(task);
  if (!root)
    return description;
  llvm::raw_string_ostream kind(description.kind);
  for (utils::IteratorType type : root.getIteratorTypesArray())
    kind << utils::stringifyIteratorType(type).front();
  for (Type type : root->getOperandTypes())
    kind << " " << getElementTypeOrSelf(type);
  llvm::append_range(description.extents, root.getStaticLoopRanges());
  return description;
}

static double getDistance(const StoredTask &first, const StoredTask &second) {
  if (first.key == second.key || first.kind != second.kind ||
      first.extents.size() != second.extents.size())
    return INFINITY;
  double distance = 0;
  for (auto [left, right] : llvm::zip_equal(first.extents, second.extents))
    distance += std::abs(
        std::log2(std::max(1.0, double(left)) / std::max(1.0, double(right))));
  return distance;
}

static std::vector<const StoredTask *>
findNearest(const StoredTask &task, ArrayRef<const StoredTask *> others) {
  std::vector<std::pair<double, size_t>> near;
  for (auto [index, other] : llvm::enumerate(others))
    if (double distance = getDistance(task, *other); distance <= kMaxDistance)
      near.emplace_back(distance, index);
  llvm::sort(near);
  std::vector<const StoredTask *> nearest;
  for (auto [distance, index] : ArrayRef(near).take_front(kMaxNeighbours))
    nearest.push_back(others[index]);
  return nearest;
}

llvm::Error Neighbours::load(Database &database, StringRef device,
                             ArrayRef<StoredTask> tasks) {
  llvm::Expected<std::vector<StoredTask>> stored = database.getTasks(device);
  if (!stored)
    return stored.takeError();
  auto others =
      llvm::to_vector_of<const StoredTask *>(llvm::make_pointer_range(*stored));
  std::set<const StoredTask *> wanted;
  for (const StoredTask &task : tasks)
    for (const StoredTask *other : findNearest(task, others))
      wanted.insert(other);
  for (const StoredTask *task : wanted) {
    llvm::Expected<TrialSummary> summary =
        database.summarize({task->key, device.str()});
    if (!summary)
      return summary.takeError();
    if (const TrialRecord *best = summary->findBest();
        best && best->source != TimeSource::Predicted)
      setWinner(*task, *best);
  }
  return llvm::Error::success();
}

void Neighbours::setWinner(const StoredTask &task, const TrialRecord &record) {
  std::lock_guard lock(mutex);
  winnerOfTask[task.key] = {task, record};
}

std::vector<Neighbours::Winner> Neighbours::find(const StoredTask &task) {
  std::lock_guard lock(mutex);
  SmallVector<const StoredTask *> others;
  for (const auto &[key, winner] : winnerOfTask)
    others.push_back(&winner.task);
  std::vector<Winner> winners;
  for (const StoredTask *other : findNearest(task, others))
    winners.push_back(winnerOfTask[other->key]);
  return winners;
}
