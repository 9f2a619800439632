//===- CodeObject.h - Looks into HSACO files and PTX ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_DRIVERS_CODEOBJECT_H
#define AUTOSCHED_LIB_RUNTIME_DRIVERS_CODEOBJECT_H

#include "autosched/Runtime/Result.h"

#include <vector>

namespace autosched::runtime {

/// Checks that `bytes` are an AMD GPU ELF file and hold all that its headers
/// describe. HIP takes no length, and would read past the end of a short one.
Status checkHsaco(std::string_view bytes);

/// What a driver checks before it loads an HSACO: `checkHsaco`, and that it has
/// no erratum. The emulator has no timing to go wrong, so there the first
/// erratum of a process is only a warning on standard error.
Status checkLoadable(std::string_view bytes, bool isEmulated);

/// The sections of an HSACO that hold instructions; none if it is damaged.
std::vector<std::string_view> getCodeSections(std::string_view bytes);

/// The chip that an HSACO's metadata or PTX's `.target` names; else empty.
std::string findTargetChip(std::string_view codeObject);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_DRIVERS_CODEOBJECT_H
