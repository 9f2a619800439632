//===- Rejections.h - Counts why candidates were refused ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_SCHEDULES_REJECTIONS_H
#define AUTOSCHED_LIB_SEARCH_SCHEDULES_REJECTIONS_H

#include "autosched/Database/Record.h"
#include "autosched/Device/Violation.h"

#include <map>
#include <vector>

namespace autosched {

/// Why one task's candidates were refused, for its errors and its report.
class Rejections {
public:
  void add(const Violation &violation);
  /// Counts the failure under `violation`, if it has one.
  void add(const TrialFailure &failure,
           const std::optional<Violation> &violation = std::nullopt);

  /// One line for each limit, with the candidate that came closest to it, and
  /// one for each other kind of failure, with its first message.
  std::vector<std::string> describe(const Device &device) const;

  /// By the name of the limit or of the kind of failure.
  std::map<std::string, int64_t> getCounts() const;

private:
  template <typename Example>
  struct Tally {
    Example example;
    int64_t count = 0;
  };

  std::map<Limit, Tally<Violation>> byLimit;
  std::map<TrialFailureKind, Tally<std::string>> byKind;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_SCHEDULES_REJECTIONS_H
