//===- Analysis.h - What an op's maps and body allow a schedule to do -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_ANALYSIS_H
#define AUTOSCHED_TRANSFORMS_ANALYSIS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

namespace autosched {

using LoopList = llvm::SmallVector<unsigned, 4>;

/// An op's loops by what they do to its results, whatever its iterator types
/// claim. Loops of one iteration are left out.
struct LoopRoles {
  /// Those that index every result directly, in the first result's order.
  LoopList independent;
  /// The others, in the op's order.
  LoopList sequential;
  /// Whether the independent loops, and nothing else, index the whole of each
  /// result, so that a result element can be accumulated in a register.
  bool coversResults = true;
};

LoopRoles getLoopRoles(mlir::linalg::LinalgOp op);

/// An op seen as a batched matrix product. Each list of loops is one dimension
/// of that product, outermost first.
struct Contraction {
  LoopList batch, m, n, k;
  /// The inputs that are indexed by (batch, m, k) and by (batch, k, n).
  unsigned lhs = 0, rhs = 0;
};

/// Succeeds for any op that reduces over two or more inputs. The result's
/// innermost loop goes to `n` if it can, so that stores are contiguous.
llvm::Expected<Contraction> matchContraction(mlir::linalg::LinalgOp op);

/// Succeeds if `op`'s iterations may be cut into parts and folded in any order.
llvm::Error checkRegroupable(mlir::linalg::LinalgOp op);

/// A map whose rows each read reductions of that row, as softmax does.
struct Rows {
  /// In program order.
  llvm::SmallVector<mlir::linalg::LinalgOp> reductions;
  int64_t count = 1;
  LoopList rowLoops, columnLoops;
};

llvm::Expected<Rows> matchRows(mlir::linalg::LinalgOp op);

/// Returns the elementwise op that alone uses `result`, element for element.
mlir::linalg::LinalgOp getEpilogue(mlir::Value result);

/// How stepping along one dimension of a view moves through memory.
struct Stride {
  /// In elements, of the first step; 0 if the view repeats itself.
  int64_t elements = 0;
  /// The longest aligned run, a power of two, that one load can fetch.
  int64_t vector = 1;
  /// Divisions and bounds checks that depend on this dimension.
  int64_t divisions = 0;
  int64_t checks = 0;
};

/// How a view of static shape reaches the largest tensor behind it.
struct AccessPattern {
  llvm::SmallVector<Stride> strides;
  /// Of all tensors behind the view.
  int64_t sourceBytes = 0;
  /// Of an element of the largest one; 0 if the view loads nothing.
  int64_t elementBytes = 0;
  /// For weights that are packed into less than a byte: those that share one.
  int64_t packing = 1;
  /// Whether each element is one in memory, as it is there, or zero.
  bool isVerbatim = false;
};

AccessPattern analyzeAccess(mlir::Value view);

/// The bytes that an element of `type` takes in memory.
int64_t getElementBytes(mlir::Type type);

} // namespace autosched

#endif // AUTOSCHED_TRANSFORMS_ANALYSIS_H
