//===- Moments.h - The moments that a database holds ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_DB_MOMENTS_H
#define AUTOSCHED_TOOLS_AUTOSCHED_DB_MOMENTS_H

#include "autosched/Database/Database.h"

namespace autosched {

/// The seconds since 1970, if `moment` has one of RFC 3339's forms.
std::optional<double> parseMoment(llvm::StringRef moment);

/// Other tools may have written a moment back in another form or zone.
std::optional<Moment> normalizeMoment(llvm::StringRef text);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_DB_MOMENTS_H
