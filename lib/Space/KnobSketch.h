//===- KnobSketch.h - Knobs as the fields of a struct -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_KNOBSKETCH_H
#define AUTOSCHED_LIB_SPACE_KNOBSKETCH_H

#include "autosched/Space/Sketch.h"

#include <functional>

namespace autosched {

/// A sketch whose decisions are the fields of `Point`. The calls of `addKnob`
/// are the one list of their order, names, values and rules.
template <typename Point, typename Base = Sketch>
class KnobSketch : public Base {
protected:
  using Base::Base;
  using Field = int64_t Point::*;
  /// Whether a knob's value goes with those of the knobs before it. The fields
  /// of later knobs have their defaults.
  using Rule = std::function<bool(const Point &)>;

  /// `name` is stored in databases, so it must never change. The result is good
  /// until the next call.
  Knob &addKnob(llvm::StringRef name, Field field,
                llvm::SmallVector<int64_t> values, Rule rule = nullptr) {
    fields.push_back(field);
    rules.push_back(std::move(rule));
    return this->knobs.emplace_back(Knob{name.str(), std::move(values)});
  }

  /// `decisions` may be a prefix.
  virtual Point getPoint(llvm::ArrayRef<int64_t> decisions) const {
    Point point;
    for (auto [field, value] : llvm::zip(fields, decisions))
      point.*field = value;
    return point;
  }

private:
  bool allows(llvm::ArrayRef<int64_t> prefix) const final {
    const Rule &rule = rules[prefix.size() - 1];
    return !rule || rule(getPoint(prefix));
  }

  llvm::SmallVector<Field> fields;
  std::vector<Rule> rules;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_KNOBSKETCH_H
