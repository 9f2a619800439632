//===- Options.h - The options of a search --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SEARCH_OPTIONS_H
#define AUTOSCHED_SEARCH_OPTIONS_H

#include "autosched/Device/Options.h"

#include <string>

namespace autosched {

/// The values of `Autosched_SearchOptions` (Options.td), as typed. A pass that
/// has them declares `friend DeviceOptions;` and `friend SearchOptions;`.
struct SearchOptions {
  DeviceOptions device;
  std::string trials;
  std::string seconds;
  std::string measure = "auto";
  std::string on = "auto";
  std::string db;
  uint64_t seed = 0;
  unsigned jobs = 0;
  std::string dump;
  std::string schedules;
  std::string report;
  std::string strategy = "evolution";
  std::string rules = "all";
  unsigned variants = 6;
  std::string templates = "alone";
  std::string workers;
  std::string compilers;
  std::string timeout;

  template <typename Pass>
  static SearchOptions of(const Pass &pass) {
    return {DeviceOptions::of(pass),
            pass.trials,
            pass.seconds,
            pass.measure,
            pass.on,
            pass.db,
            pass.seed,
            pass.jobs,
            pass.dump,
            pass.schedules,
            pass.report,
            pass.strategy,
            pass.rules,
            pass.variants,
            pass.templates,
            pass.workers,
            pass.compilers,
            pass.timeout};
  }
};

} // namespace autosched

#endif // AUTOSCHED_SEARCH_OPTIONS_H
