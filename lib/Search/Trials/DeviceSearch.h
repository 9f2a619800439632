//===- DeviceSearch.h - Tunes all tasks on a GPU --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_TRIALS_DEVICESEARCH_H
#define AUTOSCHED_LIB_SEARCH_TRIALS_DEVICESEARCH_H

#include "../TuningTask.h"

namespace autosched {

/// Searches until the budget is spent or every task has converged. Tasks that
/// got no time are left without a choice. A user's schedule is checked and
/// timed; if that fails, its choice holds the failure.
StopReason tuneOnDevice(llvm::MutableArrayRef<TuningTask> tasks, Setup &setup);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_TRIALS_DEVICESEARCH_H
