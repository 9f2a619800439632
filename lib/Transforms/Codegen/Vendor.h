//===- Vendor.h - The instructions that vendors spell differently ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_VENDOR_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_VENDOR_H

#include "IndexEmitter.h"
#include "autosched/Device/Copies.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace autosched {

/// One vector that a thread copies from the flat `source` to the flat `dest`.
struct Transfer {
  mlir::Value source;
  Index from;
  /// Where it fails, `from` is outside the source, and zeros are copied.
  Guard guard;
  mlir::Value dest;
  /// For a consecutive copy, it is where the wave's first lane writes.
  Index to;
  int64_t elements;
  /// Negative in a thread that is left over, and would repeat another's vector.
  Index spare;
  /// Whether the rows of the source start at whole sectors of the cache.
  bool isAligned = false;
};

/// Emits the rows of the device's tables of matrix instructions and copies, and
/// what orders them, at the builder's insertion point.
class VendorEmitter {
public:
  virtual ~VendorEmitter() = default;

  /// Returns `sum` plus the product of the lanes' `factors`, left then right.
  /// Each has one value for each of the instruction's operands.
  virtual mlir::Value
  emitMatrix(const MatrixInstruction &instruction, bool holdsRows,
             std::array<llvm::ArrayRef<mlir::Value>, 2> factors,
             mlir::Value sum) = 0;
  /// Returns the elements that a lane gets, if it names `offset` in `lds`.
  virtual llvm::SmallVector<mlir::Value>
  emitWaveRead(const WaveRead &row, mlir::Value lds, mlir::Value offset) = 0;

  /// Copies nothing that matters if `margin` is negative.
  virtual void emitTransfer(const Transfer &transfer, const Index &margin) = 0;
  /// Ends a copy of so many `transfers`, and returns what it counts in a wait.
  virtual int64_t finishCopy(int64_t transfers) = 0;
  /// Waits for all copies but the latest, which count `pending` together.
  virtual void emitWait(int64_t pending) = 0;
  /// Orders the accesses to LDS, and waits for no copy.
  virtual void emitBarrier() = 0;

  // The rest keeps a backend from undoing the schedule.

  virtual void emitBoundary(BoundaryOp boundary) {}
  /// For a result of matrix instructions that goes to something else.
  virtual void finishProduct(mlir::Value sum) {}
};

std::unique_ptr<VendorEmitter>
createAmdEmitter(mlir::ImplicitLocOpBuilder &builder, IndexEmitter &indices,
                 const Device &device);
std::unique_ptr<VendorEmitter>
createNvidiaEmitter(mlir::ImplicitLocOpBuilder &builder, IndexEmitter &indices);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_VENDOR_H
