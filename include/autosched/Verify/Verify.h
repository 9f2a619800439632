//===- Verify.h - Checks kernels against the limits of a device -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_VERIFY_VERIFY_H
#define AUTOSCHED_VERIFY_VERIFY_H

#include "autosched/Device/Violation.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// What a compiled kernel uses. PTX has only virtual registers, so for NVIDIA
/// the counts of registers and spills are zero.
struct KernelResources {
  /// Per workgroup.
  int64_t threads = 0;
  int64_t ldsBytes = 0;
  /// Per thread. `vgprs` leaves out the AGPRs.
  int64_t vgprs = 0;
  int64_t agprs = 0;
  int64_t sgprs = 0;
  int64_t scratchBytes = 0;
  /// Vector registers spilled. Scalar ones are spilled into vector ones.
  int64_t spills = 0;

  Footprint getFootprint(const Device &device) const;
};

/// Kernels are compiled on the assumption that every argument and every LDS
/// buffer starts at a multiple of this many bytes.
inline constexpr int64_t kBufferAlignment = 16;

/// Whether `type` lies in LDS.
bool isInLds(mlir::BaseMemRefType type);

/// Returns the limits that `kernel` breaks. Fails, with an error, if it cannot
/// be checked, as when the size of an LDS buffer is not constant.
mlir::FailureOr<llvm::SmallVector<Violation>>
checkKernel(mlir::gpu::GPUFuncOp kernel, const Device &device);

/// Returns the limits that a compiled kernel breaks.
llvm::SmallVector<Violation> checkResources(const KernelResources &resources,
                                            const Device &device);

/// Reads the resources of each kernel, by name, from a code object or PTX.
/// Fails if `object` is damaged or is for another chip.
llvm::Expected<llvm::SmallVector<std::pair<std::string, KernelResources>>>
readResources(llvm::StringRef object, const Device &device);

/// Emits an error for each limit that a `gpu.func` kernel, a launch or a
/// `gpu.binary` in `root` breaks.
mlir::LogicalResult verifyLimits(mlir::Operation *root, const Device &device);

/// Returns the limit that `error` is about, if `verifyLimits` emitted it.
std::optional<Violation> getViolation(mlir::Diagnostic &error);

} // namespace autosched

#endif // AUTOSCHED_VERIFY_VERIFY_H
