//===- MaskedCopies.h - NVIDIA's copies under a thread's own mask ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TARGET_MASKEDCOPIES_H
#define AUTOSCHED_LIB_TARGET_MASKEDCOPIES_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace autosched {

/// Lowers an asynchronous copy that is marked `autosched.masked`, and selects
/// between all its elements and none, to the `cp.async` that takes a predicate.
void populateMaskedCopyPatterns(const mlir::LLVMTypeConverter &converter,
                                mlir::RewritePatternSet &patterns);

} // namespace autosched

#endif // AUTOSCHED_LIB_TARGET_MASKEDCOPIES_H
