//===- Migration.h - Reads schedules of any version -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_TRANSFORMOPS_MIGRATION_H
#define AUTOSCHED_DIALECT_TRANSFORMOPS_MIGRATION_H

#include "mlir/IR/Block.h"

namespace autosched {

inline constexpr llvm::StringLiteral kScheduleVersionAttrName =
    "autosched.schedule_version";
inline constexpr int64_t kScheduleVersion = 2;

/// Appends the ops in `text`, which is called `name`, to `block`. The steps
/// that only version 1 has become today's, unless the text states a later
/// version. It does not verify, since a sequence is invalid outside a suitable
/// module.
mlir::LogicalResult parseSchedules(llvm::StringRef text, llvm::StringRef name,
                                   mlir::Block &block,
                                   mlir::MLIRContext *context);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_TRANSFORMOPS_MIGRATION_H
