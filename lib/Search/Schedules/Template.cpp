//===- Template.cpp - Handwritten schedules with open choices -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Ops of one name are one choice. A decision is the value of a knob whose
// options are all integers, and otherwise the index of an option or a region.
//
//===----------------------------------------------------------------------===//

#include "Template.h"
#include "Sequences.h"
#include "mlir/Dialect/Transform/TuneExtension/TuneExtensionOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace autosched;
using transform::tune::AlternativesOp;
using transform::tune::KnobOp;

/// A search space lists its points, and numbers a knob's values in 16 bits.
static constexpr int64_t kMaxPoints = 1'000'000;
static constexpr size_t kMaxOptions = UINT16_MAX;

/// The name of the choice that `op` leaves open, or null.
static StringAttr getOpenChoice(Operation *op) {
  if (auto knob = dyn_cast<KnobOp>(op); knob && !knob.getSelected())
    return knob.getNameAttr();
  if (auto choice = dyn_cast<AlternativesOp>(op);
      choice && !choice.getSelectedRegionAttr() &&
      !choice.getSelectedRegionParam())
    return choice.getNameAttr();
  return nullptr;
}

/// The decision that selects each option of `op`, in the options' order.
static SmallVector<int64_t> getDecisionOfEachOption(Operation *op) {
  auto knob = dyn_cast<KnobOp>(op);
  if (!knob)
    return llvm::to_vector(llvm::seq<int64_t>(op->getNumRegions()));
  auto options = dyn_cast<ArrayAttr>(knob.getOptions());
  if (!options)
    return {};
  SmallVector<int64_t> values;
  for (Attribute option : options)
    if (auto integer = dyn_cast<IntegerAttr>(option);
        integer && !isa<BoolAttr>(option))
      if (std::optional<int64_t> value = integer.getValue().trySExtValue())
        values.push_back(*value);
  return values.size() == options.size()
             ? values
             : llvm::to_vector(llvm::seq<int64_t>(options.size()));
}

namespace {
class Template : public ScheduleFamily {
public:
  explicit Template(transform::NamedSequenceOp schedule)
      : sequences(copyAsCandidate(schedule)) {}

  LogicalResult readChoices();

  StringRef getName() const override { return name; }
  ArrayRef<Knob> getKnobs() const override { return knobs; }
  bool contains(ArrayRef<int64_t> decisions) const override;
  void enumerate(function_ref<void(ArrayRef<int64_t>)> visit) const override;
  KernelProfiles estimate(ArrayRef<int64_t>) const override { return {}; }
  std::string print(ArrayRef<int64_t> decisions) const override;

private:
  /// The knobs of the alternatives around an op, and the regions that hold it.
  using Path = SmallVector<std::pair<unsigned, int64_t>, 2>;

  LogicalResult addChoice(Operation *op);
  bool allows(ArrayRef<int64_t> prefix) const;
  /// Stops, and returns false, when `visit` does.
  bool extend(Decisions &prefix,
              function_ref<bool(ArrayRef<int64_t>)> visit) const;

  OwningOpRef<ModuleOp> sequences;
  std::string name;
  SmallVector<Knob> knobs;
  DenseMap<StringAttr, unsigned> knobOfName;
  /// One path for each op that makes the choice.
  SmallVector<SmallVector<Path, 1>> pathsOfKnob;
};
} // namespace

LogicalResult Template::addChoice(Operation *op) {
  StringAttr choice = getOpenChoice(op);
  SmallVector<int64_t> values = getDecisionOfEachOption(op);
  if (values.empty() || values.size() > kMaxOptions)
    return emitError(op->getLoc())
           << "the options of " << choice << " must be a list of 1 to "
           << kMaxOptions << " values, such as [16, 32, 64]";
  if (!llvm::json::isUTF8(choice.getValue()))
    return emitError(op->getLoc()) << "the name " << choice << " is not UTF-8";
  llvm::sort(values);
  values.erase(llvm::unique(values), values.end());

  auto [entry, isNew] = knobOfName.try_emplace(choice, knobs.size());
  unsigned index = entry->second;
  if (isNew) {
    knobs.push_back({choice.str(), values});
    pathsOfKnob.emplace_back();
  } else if (knobs[index].values != values) {
    return emitError(op->getLoc()) << "an earlier choice is also called "
                                   << choice << ", but has other options";
  }
  Path &path = pathsOfKnob[index].emplace_back();
  for (Region *region = op->getParentRegion(); region;
       region = region->getParentRegion())
    if (StringAttr outer = getOpenChoice(region->getParentOp()))
      path.emplace_back(knobOfName.lookup(outer), region->getRegionNumber());
  return success();
}

LogicalResult Template::readChoices() {
  WalkResult result = sequences->walk<WalkOrder::PreOrder>([&](Operation *op) {
    return getOpenChoice(op) ? WalkResult(addChoice(op))
                             : WalkResult::advance();
  });
  if (result.wasInterrupted())
    return failure();
  Decisions prefix;
  int64_t points = 0;
  if (!extend(prefix,
              [&](ArrayRef<int64_t>) { return ++points <= kMaxPoints; }))
    return emitError(sequences->front().getLoc())
           << "the template has more than " << kMaxPoints
           << " combinations of options";
  // After an edit, the same decisions mean another schedule.
  name =
      "template-" +
      llvm::utohexstr(uint32_t(llvm::xxh3_64bits(printSequences(*sequences))),
                      /*LowerCase=*/true, /*Width=*/8);
  return success();
}

/// A knob that only unselected regions use would repeat the same schedule, so
/// it keeps its first value.
bool Template::allows(ArrayRef<int64_t> prefix) const {
  size_t last = prefix.size() - 1;
  return prefix[last] == knobs[last].values.front() ||
         llvm::any_of(pathsOfKnob[last], [&](const Path &path) {
           return llvm::all_of(path, [&](auto step) {
             return step.first >= last || prefix[step.first] == step.second;
           });
         });
}

bool Template::contains(ArrayRef<int64_t> decisions) const {
  return decisions.size() == knobs.size() &&
         llvm::all_of(llvm::seq(knobs.size()), [&](size_t index) {
           return llvm::is_contained(knobs[index].values, decisions[index]) &&
                  allows(decisions.take_front(index + 1));
         });
}

bool Template::extend(Decisions &prefix,
                      function_ref<bool(ArrayRef<int64_t>)> visit) const {
  if (prefix.size() == knobs.size())
    return visit(prefix);
  for (int64_t value : knobs[prefix.size()].values) {
    prefix.push_back(value);
    if (allows(prefix) && !extend(prefix, visit))
      return false;
    prefix.pop_back();
  }
  return true;
}

void Template::enumerate(function_ref<void(ArrayRef<int64_t>)> visit) const {
  Decisions prefix;
  extend(prefix, [&](ArrayRef<int64_t> decisions) {
    visit(decisions);
    return true;
  });
}

std::string Template::print(ArrayRef<int64_t> decisions) const {
  OwningOpRef<ModuleOp> copy = sequences.get().clone();
  copy->walk([&](Operation *op) {
    StringAttr choice = getOpenChoice(op);
    if (!choice)
      return;
    int64_t decision = decisions[knobOfName.lookup(choice)];
    if (auto alternatives = dyn_cast<AlternativesOp>(op))
      return alternatives.setSelectedRegionAttrAttr(
          Builder(op).getIndexAttr(decision));
    SmallVector<int64_t> values = getDecisionOfEachOption(op);
    auto knob = cast<KnobOp>(op);
    knob.setSelectedAttr(cast<ArrayAttr>(
        knob.getOptions())[llvm::find(values, decision) - values.begin()]);
  });
  return printSequences(*copy);
}

FailureOr<std::unique_ptr<ScheduleFamily>>
autosched::readTemplate(transform::NamedSequenceOp schedule) {
  auto family = std::make_unique<Template>(schedule);
  if (failed(family->readChoices()))
    return failure();
  if (family->getKnobs().empty())
    family.reset();
  return std::unique_ptr<ScheduleFamily>(std::move(family));
}
