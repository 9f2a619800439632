//===- Constants.h - The bytes of a constant, as memory holds them --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_CONSTANTS_H
#define AUTOSCHED_PLAN_CONSTANTS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

namespace autosched {

/// Emits an error at `loc` if the data was elided or has the wrong size.
mlir::FailureOr<llvm::ArrayRef<char>>
getResourceData(mlir::DenseResourceElementsAttr value, mlir::Location loc);

/// Returns every element of a dense or resource attribute, row-major. Emits an
/// error at `loc` for any other attribute.
mlir::FailureOr<std::string> getConstantBytes(mlir::Attribute value,
                                              mlir::Location loc);

} // namespace autosched

#endif // AUTOSCHED_PLAN_CONSTANTS_H
