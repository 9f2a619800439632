//===- Scalars.h - The nn dialect's functions, on one element -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_FRONTEND_SCALARS_H
#define AUTOSCHED_LIB_FRONTEND_SCALARS_H

#include "autosched/Dialect/NN/Ops.h"
#include "mlir/IR/Builders.h"

namespace autosched::nn {

/// A signless scalar, and its type in the nn dialect.
struct Element {
  mlir::Value value;
  mlir::Type type;
};

/// Returns a scalar or tensor type without its signedness.
mlir::Type getSignless(mlir::Type type);
bool isUnsigned(mlir::Type element);

/// Returns null if `function` does not apply to such operands.
mlir::Value apply(mlir::ImplicitLocOpBuilder &b, Function function,
                  llvm::ArrayRef<Element> operands, mlir::Type result);

mlir::Value convert(mlir::ImplicitLocOpBuilder &b, Element element,
                    mlir::Type type);

/// Whether converting loses nothing, and takes more bits.
bool isWidening(mlir::Type from, mlir::Type to);

mlir::Value createSplatElement(mlir::ImplicitLocOpBuilder &b,
                               mlir::SplatElementsAttr splat);
mlir::Value createNumber(mlir::ImplicitLocOpBuilder &b, mlir::Type type,
                         double number);

/// Whether there is an order of `type`, or `function` needs none.
inline bool isFoldable(Function function, mlir::Type type) {
  return type.isIntOrFloat() || function == Function::Add ||
         function == Function::Mul;
}

/// Returns what a fold by add, mul, min, max or logaddexp starts from.
mlir::Value createNeutral(mlir::ImplicitLocOpBuilder &b, Function function,
                          mlir::Type type);

} // namespace autosched::nn

#endif // AUTOSCHED_LIB_FRONTEND_SCALARS_H
