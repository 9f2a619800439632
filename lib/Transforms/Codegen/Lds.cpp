//===- Lds.cpp - Emits a kernel's buffers in LDS, and its barriers --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "Kernel.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace autosched;

int64_t autosched::emitLdsBuffers(Emission &emission) {
  ImplicitLocOpBuilder &b = emission.builder;
  Region &body = emission.function.getBody();
  unsigned arguments = body.getNumArguments();
  SmallVector<std::pair<memref::AllocOp, int64_t>> sharing;
  int64_t bytes = 0;
  emission.kernel.walk([&](memref::AllocOp alloc) {
    MemRefType type = getFlatType(alloc.getType());
    auto offset = alloc->getAttrOfType<IntegerAttr>(kLdsOffsetAttrName);
    if (!offset)
      return emission.values.setBuffer(alloc,
                                       body.addArgument(type, alloc.getLoc()));
    sharing.emplace_back(alloc, offset.getInt());
    bytes = std::max(bytes, offset.getInt() +
                                type.getNumElements() * getElementBytes(type));
  });
  Value pool;
  for (auto [alloc, offset] : sharing) {
    MemRefType type = getFlatType(alloc.getType());
    if (!pool)
      pool = body.addArgument(type.clone({bytes}, b.getI8Type()), b.getLoc());
    emission.values.setBuffer(
        alloc, memref::ViewOp::create(b, type, pool,
                                      arith::ConstantIndexOp::create(b, offset),
                                      ValueRange()));
  }
  return body.getNumArguments() - arguments;
}

/// Any fence for the workgroup would wait for all loads to LDS. Those for the
/// wave only keep LLVM from moving accesses.
static void emitBareBarrier(ImplicitLocOpBuilder &b) {
  LLVM::FenceOp::create(b, LLVM::AtomicOrdering::release, "wavefront");
  amdgpu::MemoryCounterWaitOp::create(b, nullptr, nullptr,
                                      /*ds=*/b.getI32IntegerAttr(0), nullptr,
                                      nullptr);
  ROCDL::SBarrierOp::create(b);
  LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acquire, "wavefront");
}

void autosched::emitBarrier(Emission &emission) {
  // Threads exchange data only through LDS. On RDNA a fence for all memory
  // would wait for every load, and invalidate the cache.
  if (emission.device.family == Family::RDNA)
    amdgpu::LDSBarrierOp::create(emission.builder);
  else if (!emission.asyncLoads.empty())
    emitBareBarrier(emission.builder);
  else
    gpu::BarrierOp::create(emission.builder);
}
