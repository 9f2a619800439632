//===- Registration.h - Makes autosched known to a tool -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PIPELINE_REGISTRATION_H
#define AUTOSCHED_PIPELINE_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace autosched {

/// Adds the autosched dialect and its transform ops.
void registerDialects(mlir::DialectRegistry &registry);

/// Adds those, and every upstream dialect, extension and translation.
void registerAllDialects(mlir::DialectRegistry &registry);

/// Registers `--autosched` and the passes of its stages.
void registerPasses();

} // namespace autosched

#endif // AUTOSCHED_PIPELINE_REGISTRATION_H
