//===- UnfusedAttentionSketch.cpp - Attention as three stages -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The scores, the softmax and the product are scheduled as if each were a task.
// Their spaces multiplied would be far too large, so a stage's knob chooses
// among the points of its sketches that the analytical model ranks first.
//
//===----------------------------------------------------------------------===//

#include "SequenceBuilder.h"
#include "Sketches.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Attention.h"
#include "autosched/Graph/Task.h"

using namespace mlir;
using namespace autosched;

static constexpr size_t kChoicesPerStage = 12;
static constexpr std::array kStageNames = {"scores", "softmax", "product"};

namespace {

struct Choice {
  const Sketch *sketch;
  Decisions decisions;
  KernelProfiles kernels;
  double latencyUs;
};

struct Stage {
  Stage(func::FuncOp task, const Device &device);

  SmallVector<std::unique_ptr<Sketch>> sketches;
  /// The fastest first.
  std::vector<Choice> choices;
};

class UnfusedAttentionSketch : public Sketch {
public:
  explicit UnfusedAttentionSketch(SmallVector<Stage, 3> allStages)
      : Sketch("unfused_attention"), stages(std::move(allStages)) {
    for (auto [stage, knob] : llvm::zip_equal(stages, kStageNames))
      knobs.push_back(
          {knob, llvm::to_vector(llvm::seq(std::ssize(stage.choices)))});
  }

  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override {
    KernelProfiles kernels;
    for (auto [stage, rank] : llvm::zip_equal(stages, decisions))
      kernels.append(stage.choices[rank].kernels);
    return kernels;
  }

private:
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override {
    Value product = steps.matchRoot();
    auto [scores, softmax] = steps.matchAttention(product);
    for (auto [stage, rank, op] : llvm::zip_equal(
             stages, decisions, std::array{scores, softmax, product}))
      steps.include(*stage.choices[rank].sketch, stage.choices[rank].decisions,
                    op);
  }

  SmallVector<Stage, 3> stages;
};

} // namespace

Stage::Stage(func::FuncOp task, const Device &device)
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
      if (size_t(place - choices.begin()) == kChoicesPerStage)
        return;
      choices.insert(place,
                     {sketch.get(), Decisions(decisions), kernels, latencyUs});
      if (choices.size() > kChoicesPerStage)
        choices.pop_back();
    });
}

/// Returns a task that computes one stage from the result of the one before.
static OwningOpRef<func::FuncOp> isolateStage(func::FuncOp whole,
                                              size_t stage) {
  OwningOpRef<func::FuncOp> task = whole.clone();
  (*task)->setAttr(kNumericsAttrName, getNumerics(whole));
  Attention attention = *matchAttention(getRoot(*task));
  Block &body = task->front();
  std::array<Operation *, 3> roots = {attention.scores.op, attention.weights,
                                      attention.product.op};
  std::array<Value, 3> results = {
      (attention.logits ? attention.logits.getOperation() : roots[0])
          ->getResult(0),
      attention.weights.getResult(0), body.getTerminator()->getOperand(0)};
  roots[stage]->setAttr(kRootAttrName, roots.back()->removeAttr(kRootAttrName));
  body.getTerminator()->setOperands(results[stage]);
  task->removeResAttrsAttr();
  task->setType(FunctionType::get(whole.getContext(), body.getArgumentTypes(),
                                  results[stage].getType()));
  if (stage > 0) {
    Value input = results[stage - 1];
    unsigned last = task->getNumArguments();
    NamedAttrList attributes;
    if (isDynamic(input.getType()))
      attributes.set(kShapeAttrName,
                     AffineMapAttr::get(getSizeMap(*task, getExtents(input))));
    std::ignore = task->insertArgument(
        last, input.getType(), attributes.getDictionary(whole.getContext()),
        whole.getLoc());
    input.replaceAllUsesWith(task->getArgument(last));
  }

  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
  llvm::BitVector unused;
  for (BlockArgument argument : body.getArguments()) {
    unused.push_back(argument.use_empty() && !argument.getType().isIndex());
    task->removeArgAttr(argument.getArgNumber(), kParameterAttrName);
  }
  std::ignore = task->eraseArguments(unused);
  return task;
}

std::unique_ptr<Sketch>
autosched::deriveUnfusedAttentionSketch(func::FuncOp task,
                                        const Device &device) {
  SmallVector<Stage, 3> stages;
  for (size_t stage = 0; stage < kStageNames.size(); ++stage)
    if (stages.emplace_back(*isolateStage(task, stage), device).choices.empty())
      return nullptr;
  return std::make_unique<UnfusedAttentionSketch>(std::move(stages));
}
