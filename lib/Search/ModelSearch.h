//===- ModelSearch.h - Chooses schedules without running anything ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_MODELSEARCH_H
#define AUTOSCHED_LIB_SEARCH_MODELSEARCH_H

#include "TuningTask.h"

namespace autosched {

/// Gives each task that has no choice the database's best schedule that still
/// verifies, else a neighbour's or the analytical model's. Up to `trials`
/// further candidates are compiled, to rank them by the registers that they
/// really use.
///
/// Unless time runs out, the result does not depend on the number of threads.
/// After a task that no candidate suits, the rest may be left without a choice.
StopReason chooseByModel(llvm::MutableArrayRef<TuningTask> tasks, Setup &setup,
                         int64_t trials);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_MODELSEARCH_H
