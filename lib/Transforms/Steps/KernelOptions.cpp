//===- KernelOptions.cpp - Steps that set a property of a kernel ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"

using namespace mlir;
using namespace autosched;

llvm::Error autosched::keepResident(RewriterBase &rewriter, Operation *op,
                                    int64_t workgroups) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return error;
  if (llvm::Error error = checkSizes("the number of workgroups", workgroups))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] { kernel.setResident(workgroups); });
  return llvm::Error::success();
}

llvm::Error autosched::useBufferLoads(RewriterBase &rewriter, Operation *op) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] { kernel.setBufferLoads(true); });
  return llvm::Error::success();
}

llvm::Error autosched::widenStores(RewriterBase &rewriter, Operation *op) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] { kernel.setWideStores(true); });
  return llvm::Error::success();
}
