//===- Moments.h - The moments that a database holds ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_DB_MOMENTS_H
#define AUTOSCHED_TOOLS_AUTOSCHED_DB_MOMENTS_H

#include "autosched/Database/Database.h"

namespace autosched {

/// The seconds since 1970, if `moment` is well formed and in the calendar.
std::optional<double> parseMoment(llvm::StringRef moment);

/// Takes RFC 3339's forms, in which other tools may have written a moment back.
std::optional<Moment> normalizeMoment(llvm::StringRef text);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_DB_MOMENTS_H
