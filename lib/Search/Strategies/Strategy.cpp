//===- Strategy.cpp - Decides which schedule to try next ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Strategy.h"
#include "Evolution.h"

#include <numeric>

using namespace autosched;

namespace {
/// Goes through the points in an order that no observation changes.
class FixedOrder : public Strategy {
public:
  explicit FixedOrder(std::vector<PointId> order)
      : order(std::move(order)), isObserved(this->order.size()) {}

  std::optional<PointId> propose(bool) override {
    while (next < order.size())
      if (PointId point = order[next++]; !isObserved[point])
        return point;
    return std::nullopt;
  }
  void observe(PointId point, std::optional<double>) override {
    isObserved.set(point);
  }

private:
  std::vector<PointId> order;
  llvm::BitVector isObserved;
  size_t next = 0;
};
} // namespace

std::unique_ptr<Strategy> autosched::createStrategy(StrategyKind kind,
                                                    const SearchSpace &space,
                                                    LearnedModel &model,
                                                    uint64_t seed) {
  if (kind == StrategyKind::Evolution)
    return std::make_unique<Evolution>(space, model, seed);
  std::vector<PointId> order(space.size());
  std::iota(order.begin(), order.end(), 0);
  if (kind == StrategyKind::Random)
    std::shuffle(order.begin(), order.end(), std::mt19937_64(seed));
  return std::make_unique<FixedOrder>(std::move(order));
}
