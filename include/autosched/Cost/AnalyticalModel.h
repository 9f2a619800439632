//===- AnalyticalModel.h - Predicts a kernel's time from its profile ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_COST_ANALYTICALMODEL_H
#define AUTOSCHED_COST_ANALYTICALMODEL_H

#include "autosched/Cost/KernelProfile.h"

namespace autosched {

/// Predicts the time that `kernels` take when launched one after another. The
/// result is positive and finite. It ranks schedules, and is no measurement.
double estimateLatencyUs(llvm::ArrayRef<KernelProfile> kernels,
                         const Device &device);

} // namespace autosched

#endif // AUTOSCHED_COST_ANALYTICALMODEL_H
