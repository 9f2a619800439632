//===- Dispatch.cpp - Which variant a call runs ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The cases are the leaves of a decision tree, in order. Each split is the one
// that saves most by itself.
//
//===----------------------------------------------------------------------===//

#include "Dispatch.h"
#include "Proposals.h"
#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "autosched/Dialect/IR/SizeRange.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

/// A further case must save this share of the least that the task can cost.
static constexpr double kLeastGain = 0.002;
static constexpr int kMaxDepth = 6;

namespace {
using Points = SmallVector<size_t>;

class TreeBuilder {
public:
  TreeBuilder(const CostTable &table, ArrayRef<AffineExpr> measures);
  /// Appends the cases for `points`, which are those that meet `margins`.
  void build(Points points, const Extents &margins, int depth);

  std::vector<DispatchCase> cases;

private:
  struct Leaf {
    double cost = INFINITY;
    /// The first whose facts hold runs, and the last has none.
    SmallVector<size_t> variants;
  };
  Leaf makeLeaf(ArrayRef<size_t> points) const;

  const CostTable &table;
  ArrayRef<AffineExpr> measures;
  double leastGain = 0;
};
} // namespace

TreeBuilder::TreeBuilder(const CostTable &table, ArrayRef<AffineExpr> measures)
    : table(table), measures(measures) {
  for (size_t point : llvm::seq(table.points.size())) {
    double least = INFINITY;
    for (const CostTable::Variant &variant : table.variants)
      least = std::min(least, variant.costs[point]);
    leastGain += kLeastGain * least;
  }
}

TreeBuilder::Leaf TreeBuilder::makeLeaf(ArrayRef<size_t> points) const {
  Leaf leaf;
  std::vector<double> costs(table.points.size(), INFINITY);
  // Each round puts one variant before those that the leaf has.
  for (;;) {
    std::optional<size_t> best;
    double bestCost = leaf.cost - leastGain;
    for (auto [index, variant] : llvm::enumerate(table.variants)) {
      if (variant.facts.empty() != leaf.variants.empty())
        continue;
      double cost = 0;
      for (size_t point : points)
        cost += std::isinf(variant.costs[point]) ? costs[point]
                                                 : variant.costs[point];
      if (cost < bestCost) {
        best = index;
        bestCost = cost;
      }
    }
    if (!best)
      return leaf;
    leaf.cost = bestCost;
    llvm::erase(leaf.variants, *best);
    leaf.variants.insert(leaf.variants.begin(), *best);
    for (size_t point : points)
      if (double cost = table.variants[*best].costs[point]; !std::isinf(cost))
        costs[point] = cost;
  }
}

/// Returns the multiple of the highest power of two from `low` to `high`. A
/// schedule changes pace where a tile ends.
static int64_t findRoundest(int64_t low, int64_t high) {
  while ((high & (high - 1)) >= low && high > low)
    high &= high - 1;
  return high;
}

void TreeBuilder::build(Points points, const Extents &margins, int depth) {
  Leaf leaf = makeLeaf(points);
  double bestCost = leaf.cost - leastGain;
  AffineExpr bestMargin;
  for (AffineExpr measure :
       depth < kMaxDepth ? measures : ArrayRef<AffineExpr>()) {
    SmallVector<std::pair<int64_t, size_t>> order;
    for (size_t point : points)
      order.emplace_back(
          evaluateSize(measure, table.points[point]).value_or(INT64_MAX),
          point);
    llvm::sort(order);
    auto sorted = llvm::to_vector(llvm::make_second_range(order));
    for (size_t count = 1; count < order.size(); ++count) {
      int64_t below = order[count - 1].first, above = order[count].first;
      if (below == above)
        continue;
      double cost = makeLeaf(ArrayRef(sorted).take_front(count)).cost +
                    makeLeaf(ArrayRef(sorted).drop_front(count)).cost;
      if (cost < bestCost) {
        bestCost = cost;
        bestMargin = simplifySize(findRoundest(below, above - 1) - measure);
      }
    }
  }
  if (!bestMargin) {
    for (size_t variant : leaf.variants) {
      cases.push_back({variant, margins});
      cases.back().margins.append(table.variants[variant].facts);
    }
    return;
  }
  Points inside, outside;
  for (size_t point : points)
    (holds(bestMargin, table.points[point]) ? inside : outside)
        .push_back(point);
  // A tighter bound on the same measure takes the other's place.
  Extents narrower = llvm::filter_to_vector<4>(margins, [&](AffineExpr margin) {
    return !isa<AffineConstantExpr>(simplifySize(margin - bestMargin));
  });
  narrower.push_back(bestMargin);
  build(std::move(inside), narrower, depth + 1);
  build(std::move(outside), margins, depth + 1);
}

std::vector<DispatchCase> autosched::fitCases(const CostTable &table,
                                              ArrayRef<AffineExpr> measures) {
  TreeBuilder builder(table, measures);
  builder.build(llvm::to_vector(llvm::seq(table.points.size())), {}, 0);
  return std::move(builder.cases);
}

size_t autosched::dispatch(ArrayRef<DispatchCase> cases,
                           ArrayRef<int64_t> sizes) {
  return llvm::find_if(cases,
                       [&](const DispatchCase &each) {
                         return holds(each.margins, sizes);
                       })
      ->variant;
}
