//===- UnfusedSketch.cpp - A task cut at its inner ops --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each subtask is scheduled as if it were a task, and then the rest. Their
// spaces multiplied would be far too large, so each has one knob, which chooses
// among the points of its sketches that the analytical model ranks first.
//
//===----------------------------------------------------------------------===//

#include "SequenceBuilder.h"
#include "Sketches.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "autosched/Graph/Subtasks.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

/// The most choices for one subtask, and the most points in all.
static constexpr double kMaxChoices = 12, kMaxPoints = 2048;

namespace {

struct Choice {
  const Sketch *sketch;
  Decisions decisions;
  KernelProfiles kernels;
  double latencyUs;
};

/// The best schedules of one subtask.
struct Shortlist {
  Shortlist(func::FuncOp task, const Device &device, size_t length);

  SmallVector<std::unique_ptr<Sketch>> sketches;
  /// The fastest first.
  std::vector<Choice> choices;
};

class UnfusedSketch : public Sketch {
public:
  explicit UnfusedSketch(SmallVector<Shortlist, 3> allLists)
      : Sketch("unfused"), lists(std::move(allLists)) {
    for (auto [number, list] : llvm::enumerate(lists))
      knobs.push_back({number + 1 < lists.size()
                           ? "subtask" + std::to_string(number)
                           : "root",
                       llvm::to_vector(llvm::seq(std::ssize(list.choices)))});
  }

  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override {
    KernelProfiles kernels;
    for (auto [list, rank] : llvm::zip_equal(lists, decisions))
      kernels.append(list.choices[rank].kernels);
    return kernels;
  }

private:
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override {
    Value root = steps.matchRoot();
    SmallVector<Value> ops =
        steps.splitHandle(steps.matchSubtasks(root), lists.size() - 1);
    ops.push_back(root);
    for (auto [list, rank, op] : llvm::zip_equal(lists, decisions, ops))
      steps.include(*list.choices[rank].sketch, list.choices[rank].decisions,
                    op);
  }

  SmallVector<Shortlist, 3> lists;
};

} // namespace

Shortlist::Shortlist(func::FuncOp task, const Device &device, size_t length)
    : sketches(deriveSketches(task, device)) {
  for (const std::unique_ptr<Sketch> &sketch : sketches)
    sketch->enumerate([&](ArrayRef<int64_t> decisions) {
      KernelProfiles kernels = sketch->estimate(decisions);
      if (findViolation(kernels, device))
        return;
      double latencyUs = estimateLatencyUs(kernels, device);
      auto place = llvm::partition_point(choices, [&](const Choice &choice) {
        return choice.latencyUs <= latencyUs;
      });
      if (size_t(place - choices.begin()) == length)
        return;
      choices.insert(place,
                     {sketch.get(), Decisions(decisions), kernels, latencyUs});
      if (choices.size() > length)
        choices.pop_back();
    });
}

std::unique_ptr<Sketch> autosched::deriveUnfusedSketch(func::FuncOp task,
                                                       const Device &device) {
  SmallVector<OwningOpRef<func::FuncOp>> parts = cutTask(task);
  auto length = size_t(
      std::min(kMaxChoices, std::pow(kMaxPoints, 1 / double(parts.size()))));
  SmallVector<Shortlist, 3> lists;
  for (OwningOpRef<func::FuncOp> &part : parts)
    if (lists.emplace_back(*part, device, length).choices.empty())
      return nullptr;
  return std::make_unique<UnfusedSketch>(std::move(lists));
}
