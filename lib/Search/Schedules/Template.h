//===- Template.h - Handwritten schedules with open choices -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_SCHEDULES_TEMPLATE_H
#define AUTOSCHED_LIB_SEARCH_SCHEDULES_TEMPLATE_H

#include "KnobFamily.h"

namespace autosched {

/// If `schedule`, or a sequence that it includes, has a `transform.tune.knob`
/// or `transform.tune.alternatives` with nothing selected, returns the family
/// of all ways to select. If not, returns null. Reports choices that cannot be
/// searched.
mlir::FailureOr<std::unique_ptr<ScheduleFamily>>
readTemplate(mlir::transform::NamedSequenceOp schedule);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_SCHEDULES_TEMPLATE_H
