//===- SizeSamples.cpp - Calls that stand for a program's sizes -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SizeSamples.h"
#include "autosched/Dialect/IR/DerivedSize.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Graph/Functions.h"
#include "llvm/ADT/StableHashing.h"

#include <cmath>
#include <map>

using namespace mlir;
using namespace autosched;

/// An extent without a bound goes up to the greater of these: a number, and a
/// multiple of its tuned value. So do the elements of a tensor.
static constexpr int64_t kAssumedExtent = 4096, kAssumedElements = 1 << 27,
                         kAssumedGrowth = 8;
/// Where several extents vary, so many samples vary them all.
static constexpr size_t kScatteredSamples = 32;
/// The sizes that the user names weigh as much as this share of all others.
static constexpr double kNamedShare = 0.25;

static AffineExpr dropConstantFactor(AffineExpr size) {
  size = simplifySize(size);
  return simplifySize(
      size.floorDiv(std::max<int64_t>(size.getLargestKnownDivisor(), 1)));
}

TaskMeasures::TaskMeasures(func::FuncOp task) {
  SetVector<AffineExpr> products, factors;
  auto add = [&](ArrayRef<AffineExpr> shape) {
    AffineExpr product = multiply(shape, task.getContext());
    if (!isa<AffineConstantExpr>(product))
      products.insert(dropConstantFactor(product));
    for (AffineExpr extent : shape)
      if (!isa<AffineConstantExpr>(extent))
        factors.insert(dropConstantFactor(extent));
    return product;
  };
  SmallVector<Value> tensors(task.getArguments());
  llvm::append_range(tensors, task.front().getTerminator()->getOperands());
  for (Value tensor : tensors)
    if (isDynamic(tensor.getType()))
      storedElements.push_back(add(getExtents(tensor)));
  for (auto op : task.getOps<linalg::LinalgOp>()) {
    add(getLoopExtents(op));
    add(getExtents(op->getResult(0)));
  }
  volumes.assign(products.getArrayRef());
  extents.assign(factors.getArrayRef());
}

int64_t TaskMeasures::countElements(ArrayRef<int64_t> sizes) const {
  for (AffineExpr extent : extents)
    if (evaluateSize(extent, sizes).value_or(0) < 1)
      return 0;
  int64_t most = 1;
  for (AffineExpr elements : storedElements)
    most = std::max(most, evaluateSize(elements, sizes).value_or(INT64_MAX));
  return most;
}

namespace {
class Sampler {
public:
  Sampler(func::FuncOp function, ArrayRef<int64_t> tuned, SymbolTable &symbols);
  std::vector<SizeSample> run();

private:
  struct Call {
    func::FuncOp task;
    /// Null where the host's code has its own way to a size.
    Extents sizes;
  };
  struct Axis {
    unsigned symbol;
    int64_t low, high;

    /// Returns the value that lies `share` of the way up, by ratios.
    double interpolate(double share) const {
      return double(low) * std::pow(double(high) / double(low), share);
    }
    int64_t clamp(int64_t size) const { return std::clamp(size, low, high); }
  };

  /// Appends the values of the symbols that are no argument's extents.
  SizeValues deriveSymbols(SizeValues symbols);
  bool isKnown(AffineExpr size, ArrayRef<int64_t> symbols) const;
  /// Adds a sample, unless it leaves a task nothing or too much to do.
  void add(const SizeValues &extents, SizeSample::Kind kind,
           std::optional<unsigned> axis = std::nullopt);
  void addLadder(const Axis &axis);
  void addDiagonal();
  void addScattered();

  func::FuncOp function;
  SizeValues tuned;
  SizeAnalysis analysis;
  std::vector<Call> calls;
  std::map<Operation *, TaskMeasures> measures;
  SmallVector<Axis> axes;
  bool isBounded = true;
  int64_t mostElements = kMaxDynamicElements,
          assumedElements = kAssumedElements;
  std::vector<SizeSample> samples;
};
} // namespace

Sampler::Sampler(func::FuncOp function, ArrayRef<int64_t> tuned,
                 SymbolTable &symbols)
    : function(function), tuned(tuned), analysis(function) {
  function.walk([&](func::CallOp call) {
    auto task = symbols.lookup<func::FuncOp>(call.getCallee());
    auto mark = task ? task->getAttrOfType<TaskAttr>(kTaskAttrName) : nullptr;
    if (!mark || mark.getWeight() == 0)
      return;
    calls.push_back({task});
    for (Value size : getSizeArguments(task))
      calls.back().sizes.push_back(analysis.getSize(
          call.getOperand(cast<BlockArgument>(size).getArgNumber())));
    if (!calls.back().sizes.empty())
      measures.try_emplace(task, task);
  });

  // An extent varies if a task's size follows from it.
  auto listSizes = [&](const SizeValues &extents) {
    SizeValues values = deriveSymbols(extents), sizes;
    for (const Call &call : calls)
      for (AffineExpr size : call.sizes)
        if (isKnown(size, values))
          sizes.push_back(evaluateSize(size, values).value_or(0));
    return sizes;
  };
  for (auto [symbol, size] : llvm::enumerate(tuned)) {
    auto [low, high] = getSizeRange(
        function, getAffineSymbolExpr(symbol, function.getContext()));
    SizeValues least(tuned), most(tuned);
    least[symbol] = low =
        std::clamp<int64_t>(low, 1, std::max<int64_t>(size, 1));
    bool hasBound = high < kMaxDynamicElements;
    most[symbol] = high = hasBound
                              ? std::max(high, low)
                              : std::max(kAssumedExtent, kAssumedGrowth * size);
    if (listSizes(least) == listSizes(most))
      continue;
    axes.push_back({unsigned(symbol), low, high});
    isBounded &= hasBound;
  }
}

bool Sampler::isKnown(AffineExpr size, ArrayRef<int64_t> symbols) const {
  return size &&
         llvm::none_of(
             llvm::seq(analysis.getSymbols().size()), [&](size_t symbol) {
               return size.isFunctionOfSymbol(symbol) &&
                      (symbol >= symbols.size() || symbols[symbol] < 0);
             });
}

SizeValues Sampler::deriveSymbols(SizeValues symbols) {
  // A size's operands may have got their symbols only now, and so later.
  auto derive = [&](auto &self, size_t symbol) -> void {
    if (symbol < symbols.size() && symbols[symbol] >= 0)
      return;
    auto [tensor, dim] = analysis.getSymbols()[symbol];
    std::optional<DerivedSize> size = DerivedSize::match(tensor, dim, analysis);
    if (!size)
      return;
    symbols.resize(analysis.getSymbols().size(), -1);
    for (size_t other : llvm::seq(symbols.size())) {
      if (!size->isFunctionOfSymbol(other))
        continue;
      self(self, other);
      if (symbols[other] < 0)
        return;
    }
    symbols[symbol] = size->evaluate(symbols).value_or(0);
  };
  for (size_t symbol = symbols.size(); symbol < analysis.getSymbols().size();
       ++symbol)
    derive(derive, symbol);
  return symbols;
}

void Sampler::add(const SizeValues &extents, SizeSample::Kind kind,
                  std::optional<unsigned> axis) {
  if (llvm::any_of(samples, [&](const SizeSample &other) {
        return other.extents == extents &&
               (!axis || other.axis == axis || other.kind == SizeSample::Tuned);
      }))
    return;
  SizeSample sample{function, extents, kind, axis};
  SizeValues symbols = deriveSymbols(extents);
  int64_t largest = 0;
  for (const auto &[task, sizes] : calls) {
    SizeValues &values = sample.calls.emplace_back(task).sizes;
    if (sizes.empty())
      continue;
    values.assign(
        task->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName).asArrayRef());
    if (kind != SizeSample::Tuned)
      for (auto [value, size] : llvm::zip_equal(values, sizes))
        if (isKnown(size, symbols))
          value = evaluateSize(size, symbols).value_or(0);
    int64_t elements = measures.at(task).countElements(values);
    if (kind != SizeSample::Tuned && (elements == 0 || elements > mostElements))
      return;
    largest = std::max(largest, std::min(elements, kMaxDynamicElements));
  }
  samples.push_back(std::move(sample));
  if (kind <= SizeSample::Typical && !isBounded)
    assumedElements = std::max(assumedElements, kAssumedGrowth * largest);
}

/// Varies one extent: over powers of two, and odd and even sizes between them.
void Sampler::addLadder(const Axis &axis) {
  auto addRung = [&](int64_t size, SizeSample::Kind kind) {
    SizeValues extents = tuned;
    extents[axis.symbol] = axis.clamp(size);
    add(extents, kind, axis.symbol);
  };
  for (int64_t size = llvm::bit_floor<uint64_t>(axis.low); size < 2 * axis.high;
       size *= 2)
    addRung(size, SizeSample::Round);
  for (int64_t size = 2; size < axis.high; size *= 2) {
    if (axes.size() <= 3)
      addRung((size + size / 4) | 1, SizeSample::Other);
    if (axes.size() > 1)
      continue;
    addRung(size + size / 2, SizeSample::Other);
    addRung((2 * size - size / 4) | 1, SizeSample::Other);
  }
}

/// Varies all extents together, from their least to their greatest.
void Sampler::addDiagonal() {
  constexpr int kSteps = 12;
  for (int step = 0; step <= kSteps; ++step) {
    SizeValues extents = tuned;
    for (const Axis &axis : axes)
      extents[axis.symbol] = axis.clamp(int64_t(std::exp2(
          std::round(std::log2(axis.interpolate(double(step) / kSteps))))));
    add(extents, SizeSample::Round);
  }
}

void Sampler::addScattered() {
  constexpr int64_t kAligned = 16;
  size_t goal = samples.size() + kScatteredSamples;
  for (uint64_t draw = 0; draw < 8 * kScatteredSamples && samples.size() < goal;
       ++draw) {
    SizeValues extents = tuned;
    for (const Axis &axis : axes) {
      auto bits = uint32_t(llvm::stable_hash_combine(draw, axis.symbol));
      int64_t size = std::llround(axis.interpolate(std::ldexp(bits, -32)));
      if (draw % 2 == 0 && size > kAligned)
        size -= size % kAligned;
      extents[axis.symbol] = axis.clamp(size);
    }
    add(extents, SizeSample::Other);
  }
}

std::vector<SizeSample> Sampler::run() {
  if (measures.empty())
    return {};
  add(tuned, SizeSample::Tuned);
  if (auto typical =
          function->getAttrOfType<DenseI64ArrayAttr>(kTypicalSizesAttrName))
    for (ArrayRef<int64_t> rest = typical;
         !tuned.empty() && rest.size() >= tuned.size();
         rest = rest.drop_front(tuned.size()))
      add(SizeValues(rest.take_front(tuned.size())), SizeSample::Typical);
  auto named = double(samples.size());
  if (!isBounded)
    mostElements = std::min(mostElements, assumedElements);
  for (const Axis &axis : axes)
    addLadder(axis);
  if (axes.size() > 1) {
    addDiagonal();
    addScattered();
  }
  double others = double(samples.size()) - named;
  for (SizeSample &sample : samples)
    sample.weight =
        (sample.kind <= SizeSample::Typical ? kNamedShare : 1 / others) /
        (kNamedShare * named + (others > 0 ? 1 : 0));
  return std::move(samples);
}

std::vector<SizeSample> autosched::sampleSizes(ModuleOp module) {
  SymbolTable symbols(module);
  std::vector<SizeSample> samples;
  for (func::FuncOp function : getHostFunctions(module)) {
    auto tuned = function->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName);
    if (tuned &&
        size_t(tuned.size()) == SizeAnalysis(function).getSymbols().size())
      llvm::append_range(samples, Sampler(function, tuned, symbols).run());
  }
  return samples;
}
