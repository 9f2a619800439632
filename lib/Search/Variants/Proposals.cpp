//===- Proposals.cpp - The variants that a task might have ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Proposals.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Graph/Task.h"
#include "autosched/Transforms/Analysis.h"
#include "autosched/Transforms/Descriptors.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

/// Tensors of so many elements fill any GPU, so a schedule for them suits
/// larger ones, which would only take longer to measure.
static constexpr int64_t kFillingElements = 1 << 25;
/// In doublings: sizes that are nearer than this share a schedule.
static constexpr double kLeastDistance = 0.9;

bool autosched::holds(ArrayRef<AffineExpr> margins, ArrayRef<int64_t> sizes) {
  return llvm::all_of(margins, [&](AffineExpr margin) {
    return evaluateSize(margin, sizes).value_or(-1) >= 0;
  });
}

/// Returns the bounds under which descriptors reach the arguments of `task`, if
/// it is a product. Other kernels use none.
static SizeFacts findDescriptorBounds(func::FuncOp task) {
  linalg::LinalgOp root = getRoot(task);
  SizeFacts facts;
  if (root.getNumReductionLoops() == 0 || root.getNumDpsInputs() < 2 ||
      llvm::none_of(*root.getBlock(),
                    llvm::IsaPred<arith::MulFOp, arith::MulIOp>))
    return facts;
  for (Value tensor : task.getArguments()) {
    if (!isDynamic(tensor.getType()) || fitsDescriptor(tensor))
      continue;
    std::pair bound(multiply(getExtents(tensor), task.getContext()),
                    kDescriptorBytes / getElementBytes(tensor.getType()));
    if (!llvm::is_contained(facts.bounds, bound))
      facts.bounds.push_back(bound);
  }
  return facts;
}

namespace {
class Proposer {
public:
  Proposer(func::FuncOp task, const ProposalLimits &limits)
      : task(task), limits(limits), measures(task),
        tuned(task->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName)
                  .asArrayRef()) {}

  std::vector<Proposal> run(ArrayRef<SizeSample> samples);

private:
  bool fitsTask(ArrayRef<int64_t> sizes) const;
  /// The most doublings by which a volume grows from `from` to `to`.
  double getGrowth(ArrayRef<int64_t> from, ArrayRef<int64_t> to) const;
  std::vector<SizeValues> spreadSizes(ArrayRef<SizeSample> samples) const;
  /// Adds a proposal at the nearest sizes that have the `multiples`.
  void add(SizeValues sizes, ArrayRef<int64_t> multiples,
           ArrayRef<AffineExpr> lengths);

  func::FuncOp task;
  ProposalLimits limits;
  TaskMeasures measures;
  SizeValues tuned;
  /// What every proposal assumes. Only the task itself takes larger tensors.
  SizeFacts usualFacts;
  std::vector<Proposal> proposals;
};
} // namespace

bool Proposer::fitsTask(ArrayRef<int64_t> sizes) const {
  auto required = task->getAttrOfType<AffineMapAttr>(kRequiresAttrName);
  int64_t elements = measures.countElements(sizes);
  return elements > 0 && elements <= kMaxDynamicElements &&
         (!required || holds(required.getValue().getResults(), sizes));
}

double Proposer::getGrowth(ArrayRef<int64_t> from, ArrayRef<int64_t> to) const {
  double most = 0;
  for (AffineExpr volume : measures.volumes)
    most = std::max(
        most,
        std::log2(double(evaluateSize(volume, to).value_or(INT64_MAX)) /
                  double(evaluateSize(volume, from).value_or(INT64_MAX))));
  return most;
}

/// Takes the named sizes, and then always the farthest from those taken.
std::vector<SizeValues>
Proposer::spreadSizes(ArrayRef<SizeSample> samples) const {
  std::vector<SizeValues> taken = {tuned}, open;
  int64_t mostElements =
      std::max(kFillingElements, measures.countElements(tuned));
  for (const SizeSample &sample : samples)
    for (const auto &[callee, sizes] : sample.calls) {
      if (callee != task || sample.kind == SizeSample::Other ||
          !fitsTask(sizes) || llvm::is_contained(taken, sizes) ||
          llvm::is_contained(open, sizes))
        continue;
      if (sample.kind != SizeSample::Round)
        taken.push_back(sizes);
      else if (measures.countElements(sizes) <= mostElements &&
               (limits.mayGrow || getGrowth(tuned, sizes) == 0))
        open.push_back(sizes);
    }

  auto getDistance = [&](const SizeValues &sizes) {
    double least = INFINITY;
    for (const SizeValues &other : taken)
      least = std::min(
          least, std::max(getGrowth(sizes, other), getGrowth(other, sizes)));
    return least;
  };
  for (size_t count = 0; count < limits.count && !open.empty(); ++count) {
    SmallVector<double> distances = llvm::map_to_vector(open, getDistance);
    double *farthest = llvm::max_element(distances);
    if (*farthest < kLeastDistance)
      break;
    taken.push_back(open[farthest - distances.begin()]);
  }
  return taken;
}

void Proposer::add(SizeValues sizes, ArrayRef<int64_t> multiples,
                   ArrayRef<AffineExpr> lengths) {
  for (auto [size, multiple] : llvm::zip(sizes, multiples))
    size = std::max(size - size % multiple, multiple);
  if (!fitsTask(sizes))
    return;
  Proposal proposal{sizes, {.multiples = llvm::to_vector(multiples)}};
  if (holds(usualFacts.getMargins(task.getContext()), sizes))
    proposal.facts.bounds = usualFacts.bounds;
  for (AffineExpr length : lengths)
    if (auto most = int64_t(
            llvm::PowerOf2Ceil(evaluateSize(length, sizes).value_or(0)));
        most < getSizeRange(task, length).high)
      proposal.facts.bounds.emplace_back(length, most);
  if (proposal != Proposal{tuned} && !llvm::is_contained(proposals, proposal))
    proposals.push_back(std::move(proposal));
}

std::vector<Proposal> Proposer::run(ArrayRef<SizeSample> samples) {
  SmallVector<int64_t> multiples =
      findUsefulMultiples(task, limits.vectorBytes);
  Extents lengths = findRowLengths(task);
  if (limits.hasDescriptors)
    usualFacts = findDescriptorBounds(task);
  for (const SizeValues &sizes : spreadSizes(samples)) {
    add(sizes, {}, {});
    add(sizes, {}, lengths);
    add(sizes, multiples, lengths);
  }
  return std::move(proposals);
}

std::vector<Proposal> autosched::proposeVariants(func::FuncOp task,
                                                 ArrayRef<SizeSample> samples,
                                                 const ProposalLimits &limits) {
  return Proposer(task, limits).run(samples);
}
