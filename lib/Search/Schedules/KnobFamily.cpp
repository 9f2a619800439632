//===- KnobFamily.cpp - Schedules that differ only in their knobs ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KnobFamily.h"
#include "Sequences.h"

using namespace mlir;
using namespace autosched;

namespace {
class SketchFamily : public ScheduleFamily {
public:
  SketchFamily(std::unique_ptr<Sketch> sketch, MLIRContext *context)
      : sketch(std::move(sketch)), context(context) {}

  StringRef getName() const override { return sketch->getName(); }
  ArrayRef<Knob> getKnobs() const override { return sketch->getKnobs(); }
  bool contains(ArrayRef<int64_t> decisions) const override {
    return sketch->contains(decisions);
  }
  void enumerate(function_ref<void(ArrayRef<int64_t>)> visit) const override {
    sketch->enumerate(visit);
  }
  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override {
    return sketch->estimate(decisions);
  }
  std::string print(ArrayRef<int64_t> decisions) const override {
    return printCandidate(*sketch, decisions, context);
  }

private:
  std::unique_ptr<Sketch> sketch;
  MLIRContext *context;
};
} // namespace

std::unique_ptr<ScheduleFamily>
autosched::wrapSketch(std::unique_ptr<Sketch> sketch, MLIRContext *context) {
  return std::make_unique<SketchFamily>(std::move(sketch), context);
}
