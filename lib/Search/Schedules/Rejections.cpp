//===- Rejections.cpp - Counts why candidates were refused ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rejections.h"
#include "llvm/Support/FormatVariadic.h"

using namespace autosched;

static int64_t getExcess(const Violation &violation) {
  return std::abs(violation.value - violation.bound);
}

void Rejections::add(const Violation &violation) {
  Tally<Violation> &tally = byLimit[violation.limit];
  if (tally.count++ == 0 || getExcess(violation) < getExcess(tally.example))
    tally.example = violation;
}

void Rejections::add(const TrialFailure &failure,
                     const std::optional<Violation> &violation) {
  if (violation)
    return add(*violation);
  Tally<std::string> &tally = byKind[failure.kind];
  if (tally.count++ == 0)
    tally.example = failure.message;
}

std::vector<std::string> Rejections::describe(const Device &device) const {
  std::vector<std::string> lines;
  for (const auto &[limit, tally] : byLimit)
    lines.push_back(llvm::formatv("{0} rejected {1} candidate(s); at best, {2}",
                                  getLimitName(limit), tally.count,
                                  tally.example.getMessage(device)));
  for (const auto &[kind, tally] : byKind)
    lines.push_back(llvm::formatv("{0} candidate(s) failed ({1}); first, {2}",
                                  tally.count, stringify(kind), tally.example));
  return lines;
}

std::map<std::string, int64_t> Rejections::getCounts() const {
  std::map<std::string, int64_t> counts;
  for (const auto &[limit, tally] : byLimit)
    counts[getLimitName(limit).str()] = tally.count;
  for (const auto &[kind, tally] : byKind)
    counts[stringify(kind).str()] = tally.count;
  return counts;
}
