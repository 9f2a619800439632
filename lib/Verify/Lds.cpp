//===- Lds.cpp - The LDS that a kernel allocates --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

using namespace mlir;
using namespace autosched;

bool autosched::isInLds(BaseMemRefType type) {
  // Both backends number this address space 3.
  if (auto number = dyn_cast_if_present<IntegerAttr>(type.getMemorySpace()))
    return number.getValue() == 3;
  auto space =
      dyn_cast_if_present<gpu::AddressSpaceAttr>(type.getMemorySpace());
  return space && space.getValue() == gpu::AddressSpace::Workgroup;
}

int64_t autosched::getElementBytes(Type element, Operation *scope) {
  if (!isa<IntegerType, IndexType, FloatType, ComplexType, VectorType>(element))
    return sizeof(uint64_t); // A pointer.
  // A 24-bit integer, say, is stored in four bytes.
  uint64_t bytes = DataLayout::closest(scope).getTypeSize(element);
  return isa<VectorType>(element) ? bytes : llvm::PowerOf2Ceil(bytes);
}

/// The elements from the start of a buffer to the end of its last one.
static std::optional<uint64_t> getSpan(MemRefType type) {
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (!type.hasStaticShape())
    return std::nullopt;
  if (type.getLayout().isIdentity()) {
    uint64_t span = 1;
    for (uint64_t extent : type.getShape())
      span = llvm::SaturatingMultiply(span, extent);
    return span;
  }
  if (failed(type.getStridesAndOffset(strides, offset)) || offset < 0 ||
      llvm::any_of(strides, [](int64_t stride) { return stride < 0; }))
    return std::nullopt;
  if (llvm::is_contained(type.getShape(), 0))
    return 0;
  uint64_t span = offset + 1;
  for (auto [extent, stride] : llvm::zip_equal(type.getShape(), strides))
    span = llvm::SaturatingMultiplyAdd<uint64_t>(extent - 1, stride, span);
  return span;
}

FailureOr<int64_t> autosched::measureLds(const KernelCode &code) {
  // Far beyond any device, and far from overflow.
  constexpr uint64_t kCeiling = uint64_t(1) << 62;
  uint64_t total = 0;
  bool isConstant = true;
  auto add = [&](Value buffer, uint64_t alignment) {
    auto type = dyn_cast<MemRefType>(buffer.getType());
    if (!type || !isInLds(type))
      return;
    std::optional<uint64_t> span = getSpan(type);
    if (!span) {
      emitError(buffer.getLoc(), "an LDS buffer needs a constant size, but "
                                 "this one is a ")
          << type;
      isConstant = false;
      return;
    }
    total = llvm::alignTo(
        total, std::clamp<uint64_t>(alignment, kBufferAlignment, kCeiling));
    total = std::min(
        kCeiling,
        llvm::SaturatingMultiplyAdd<uint64_t>(
            *span, getElementBytes(type.getElementType(), code.kernel), total));
  };

  gpu::GPUFuncOp kernel = code.kernel;
  for (auto [index, buffer] :
       llvm::enumerate(kernel.getWorkgroupAttributions())) {
    auto alignment = dyn_cast_if_present<IntegerAttr>(
        kernel.getWorkgroupAttributionAttr(index, "llvm.align"));
    add(buffer, alignment ? alignment.getValue().getLimitedValue() : 1);
  }
  llvm::SmallPtrSet<Operation *, 4> globals;
  code.walk([&](Operation *op) {
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      add(alloc, alloc.getAlignment().value_or(1));
    if (auto alloca = dyn_cast<memref::AllocaOp>(op))
      add(alloca, alloca.getAlignment().value_or(1));
    if (auto use = dyn_cast<memref::GetGlobalOp>(op)) {
      auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
          use, use.getNameAttr());
      if (globals.insert(global).second)
        add(use, global.getAlignment().value_or(1));
    }
  });
  if (!isConstant)
    return failure();
  return llvm::alignTo(total, kBufferAlignment);
}
