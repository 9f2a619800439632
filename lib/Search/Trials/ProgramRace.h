//===- ProgramRace.h - Races finalists inside the whole program -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_TRIALS_PROGRAMRACE_H
#define AUTOSCHED_LIB_SEARCH_TRIALS_PROGRAMRACE_H

#include "../TuningTask.h"
#include "autosched/Measure/Measurer.h"

namespace autosched {

/// A task's place in the races.
struct Entrant {
  /// Fastest first, as timed alone.
  std::vector<const runtime::LaunchPlan *> finalists;
  double latencyUs = 0;
  /// The finalist that the program is fastest with, once it has been raced.
  std::optional<size_t> winner;
};

/// By the name of the task.
using Entrants = llvm::StringMap<Entrant>;

/// All calls of tasks that one function makes, as a plan that holds every
/// finalist of each. Rivals read and write the same buffers, and find the
/// caches as the calls before them leave them.
class ProgramRace {
public:
  /// `entrants` must outlive the race. Tasks without finalists are left out.
  ProgramRace(mlir::func::FuncOp function, Entrants &entrants,
              const Setup &setup);

  /// Gives one task after another its winner, the costliest first, for as long
  /// as `mayGoOn` allows. Tells of the outcome on standard error.
  void race(Measurer &measurer, llvm::function_ref<bool()> mayGoOn);

private:
  struct Call {
    Entrant *entrant;
    /// Where the steps of each finalist start, and the last one's end.
    llvm::SmallVector<uint32_t> firstSteps;
  };

  std::vector<Entrant *> getUndecided() const;
  runtime::StepList
  listSteps(llvm::function_ref<size_t(const Entrant &)> choose) const;
  runtime::Result<runtime::RaceTimes>
  time(Measurer &measurer,
       const std::vector<runtime::StepList> &stepLists) const;
  runtime::Status decide(Measurer &measurer, Entrant &entrant) const;

  std::string name;
  bool isEmulated;
  std::vector<Call> calls;
  Reference reference;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_TRIALS_PROGRAMRACE_H
