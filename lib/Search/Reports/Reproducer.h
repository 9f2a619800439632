//===- Reproducer.h - Commands that repeat a candidate's fault ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_REPORTS_REPRODUCER_H
#define AUTOSCHED_LIB_SEARCH_REPORTS_REPRODUCER_H

#include "../TuningTask.h"

namespace autosched {

/// If `record` holds a fault, saves the task and the schedule in a folder of
/// their own, and ends the message with a command that tries them again. Any
/// thread may call it.
void addReproducer(const TuningTask &task, Setup &setup, TrialRecord &record);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_REPORTS_REPRODUCER_H
