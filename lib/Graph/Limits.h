//! Refuses programs beyond the stated limits
#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// Emits an error at the first value or op that is too large.
mlir::LogicalResult checkLimits(mlir::ModuleOp module);

} // namespace autosched
