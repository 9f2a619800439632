//===- Record.cpp - What is kept of one trial -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Database/Record.h"
#include "llvm/ADT/ArrayRef.h"

using namespace autosched;
using llvm::StringLiteral;
using llvm::StringRef;

// In the order of the enumerators. Databases and reports hold these words.
static constexpr StringLiteral kTimeSources[] = {"predicted", "emulated",
                                                 "measured"};
static constexpr StringLiteral kFailureKinds[] = {
    "rejected", "compiler-fault", "device-fault", "wrong-result"};

template <typename Enum>
static std::optional<Enum> parse(llvm::ArrayRef<StringLiteral> names,
                                 StringRef text) {
  const auto *found = llvm::find(names, text);
  if (found == names.end())
    return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

StringRef autosched::stringify(TimeSource source) {
  return kTimeSources[static_cast<int>(source)];
}

StringRef autosched::stringify(TrialFailureKind kind) {
  return kFailureKinds[static_cast<int>(kind)];
}

std::optional<TimeSource> autosched::parseTimeSource(StringRef text) {
  return parse<TimeSource>(kTimeSources, text);
}

std::optional<TrialFailureKind> autosched::parseFailureKind(StringRef text) {
  return parse<TrialFailureKind>(kFailureKinds, text);
}

std::string autosched::describeDecisions(const TrialRecord &record) {
  std::string text = record.sketch;
  for (const auto &[knob, value] : record.decisions)
    text += " " + knob + "=" + std::to_string(value);
  return text;
}
