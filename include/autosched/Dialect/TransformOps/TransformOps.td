//===- TransformOps.td - The steps of a schedule --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_TD
#define AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_TD

include "autosched/Dialect/TransformOps/MappingOps.td"
include "autosched/Dialect/TransformOps/TilingOps.td"

#endif // AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_TD
