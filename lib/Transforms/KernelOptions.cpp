//===- KernelOptions.cpp - Steps that set a property of a kernel ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

using namespace mlir;
using namespace autosched;

static llvm::Error refuseOutsideKernel() {
  return refuse("the op must be tiled to workgroups first");
}

llvm::Error autosched::keepResident(RewriterBase &rewriter, Operation *op,
                                    int64_t workgroups) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (!kernel)
    return refuseOutsideKernel();
  if (llvm::Error error = checkSizes("the number of workgroups", workgroups))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] { kernel.setResident(workgroups); });
  return llvm::Error::success();
}

llvm::Error autosched::orderWorkgroups(RewriterBase &rewriter, Operation *op,
                                       int64_t group, int64_t dies) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (!kernel)
    return refuseOutsideKernel();
  if (kernel.getDynamicGrid())
    return refuse("the workgroups of a dynamic grid cannot be ordered");
  if (llvm::Error error = checkSizes("the group and the dies", {group, dies}))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] {
    kernel.setGroup(group);
    kernel.setDies(dies);
  });
  return llvm::Error::success();
}

llvm::Error autosched::useBufferLoads(RewriterBase &rewriter, Operation *op) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (!kernel)
    return refuseOutsideKernel();
  rewriter.modifyOpInPlace(kernel, [&] { kernel.setBufferLoads(true); });
  return llvm::Error::success();
}
