//===- Lds.cpp - Emits a kernel's buffers in LDS --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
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
    std::optional<int64_t> offset = getLdsLayout(alloc).getOffset();
    if (!offset)
      return emission.values.setBuffer(alloc,
                                       body.addArgument(type, alloc.getLoc()));
    sharing.emplace_back(alloc, *offset);
    bytes = std::max(bytes,
                     *offset + type.getNumElements() * getElementBytes(type));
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
