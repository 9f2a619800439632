//===- Amd.cpp - AMD's instructions ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Memory.h"
#include "Vendor.h"
#include "autosched/Device/Matrix.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace autosched;
using enum amdgpu::sched_barrier_opt_enum;

namespace {

class AmdEmitter final : public VendorEmitter {
public:
  AmdEmitter(ImplicitLocOpBuilder &b, IndexEmitter &indices,
             const Device &device)
      : b(b), indices(indices), device(device) {}

  Value emitMatrix(const MatrixInstruction &instruction, bool holdsRows,
                   std::array<ArrayRef<Value>, 2> factors, Value sum) override;
  SmallVector<Value> emitWaveRead(const WaveRead &row, Value lds,
                                  Value offset) override;
  void emitTransfer(const Transfer &transfer, const Index &margin) override;
  int64_t finishCopy(int64_t transfers) override;
  void emitWait(int64_t pending) override;
  void emitBarrier() override;
  void emitBoundary(BoundaryOp boundary) override;
  void finishProduct(Value sum) override;

private:
  ImplicitLocOpBuilder &b;
  IndexEmitter &indices;
  const Device &device;
  bool hasLoadsToLds = false, hasScaledProducts = false;
};

} // namespace

/// Each of `factors` has a lane's codes, and then its scale.
static Value emitScaled(ImplicitLocOpBuilder &b,
                        const MatrixInstruction &instruction,
                        std::array<ArrayRef<Value>, 2> factors, Value sum) {
  constexpr int64_t kCodesPerLane = 32;
  std::array<Value, 2> codes, scales;
  for (auto [operands, code, scale] : llvm::zip(factors, codes, scales)) {
    code = operands[0];
    if (getElementTypeOrSelf(code).isInteger())
      code = vector::BitCastOp::create(
          b, VectorType::get(kCodesPerLane, b.getType<Float4E2M1FNType>()),
          code);
    scale = arith::BitcastOp::create(b, b.getType<Float8E8M0FNUType>(),
                                     operands[1]);
  }
  int64_t depth =
      instruction.k * kCodesPerLane / getScaleBlock(instruction.input);
  return amdgpu::ScaledMFMAOp::create(b, instruction.m, instruction.n, depth,
                                      codes[0], codes[1], sum, scales[0],
                                      scales[1],
                                      /*scalesIdxA=*/0, /*scalesIdxB=*/0);
}

Value AmdEmitter::emitMatrix(const MatrixInstruction &instruction,
                             bool holdsRows,
                             std::array<ArrayRef<Value>, 2> factors,
                             Value sum) {
  // The hardware's lines are columns. Swapped factors give the transpose.
  if (holdsRows)
    std::swap(factors[0], factors[1]);
  if (getScaleBlock(instruction.input)) {
    hasScaledProducts = true;
    return emitScaled(b, instruction, factors, sum);
  }
  Value first = factors[0].front(), second = factors[1].front();
  auto [m, n, k, input, accumulator, waves] = instruction;
  if (device.family == Family::RDNA)
    return amdgpu::WMMAOp::create(b, m, n, k, first, second, sum);
  return amdgpu::MFMAOp::create(b, m, n, k, /*blocks=*/1, first, second, sum,
                                /*cbsz=*/0, /*abid=*/0, amdgpu::MFMAPermB::none,
                                /*reducePrecision=*/input == MatrixType::TF32);
}

SmallVector<Value> AmdEmitter::emitWaveRead(const WaveRead &row, Value lds,
                                            Value offset) {
  auto type = VectorType::get(row.elements, getElementTypeOrSelf(lds));
  return unpack(b, amdgpu::TransposeLoadOp::create(b, type, lds, offset),
                row.elements);
}

void AmdEmitter::emitTransfer(const Transfer &transfer, const Index &margin) {
  Value to =
      indices.emitOffsetInParts(transfer.to, getShape(transfer.dest).front());
  Guard needs = transfer.guard;
  if (margin != 0)
    needs.push_back(margin);
  auto [from, scalar] =
      emitDescriptorOffset(indices, transfer.source, transfer.from, needs);
  if (scalar)
    from = arith::AddIOp::create(b, from, scalar);
  from = arith::IndexCastUIOp::create(b, b.getIndexType(), from);
  Value descriptor = amdgpu::FatRawBufferCastOp::create(
      b, transfer.source, /*validBytes=*/Value(),
      /*cacheSwizzleStride=*/Value());
  amdgpu::GatherToLDSOp::create(
      b, descriptor, from, transfer.dest, to,
      VectorType::get(transfer.elements, getElementTypeOrSelf(transfer.dest)));
  hasLoadsToLds = true;
}

/// Waits count instructions, which must therefore stay in order.
int64_t AmdEmitter::finishCopy(int64_t transfers) {
  if (transfers > 0)
    amdgpu::SchedBarrierOp::create(b, non_mem_non_sideffect | all_ds);
  return transfers;
}

/// The counter also includes other loads, which only makes a wait longer.
void AmdEmitter::emitWait(int64_t pending) {
  constexpr int64_t kMostInFlight = 63;
  if (device.asyncCopyBytes > 0)
    amdgpu::MemoryCounterWaitOp::create(
        b, /*load=*/b.getI32IntegerAttr(std::min(pending, kMostInFlight)),
        nullptr, nullptr, nullptr, nullptr);
}

void AmdEmitter::emitBarrier() {
  // On RDNA a fence for all memory would wait for every load, and invalidate
  // the cache.
  if (device.family == Family::RDNA) {
    amdgpu::LDSBarrierOp::create(b);
    return;
  }
  if (!hasLoadsToLds) {
    gpu::BarrierOp::create(b);
    return;
  }
  // Any fence for the workgroup would wait for all loads to LDS. Those for the
  // wave only keep LLVM from moving accesses.
  LLVM::FenceOp::create(b, LLVM::AtomicOrdering::release, "wavefront");
  amdgpu::MemoryCounterWaitOp::create(b, nullptr, nullptr,
                                      /*ds=*/b.getI32IntegerAttr(0), nullptr,
                                      nullptr);
  ROCDL::SBarrierOp::create(b);
  LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acquire, "wavefront");
}

/// Returns the instructions that may cross a boundary.
static amdgpu::sched_barrier_opt_enum getFree(Held held) {
  if (held == Held::Reads)
    return valu | salu | vmem_read | ds_write;
  return held == Held::Loads ? salu | ds_read : none;
}

void AmdEmitter::emitBoundary(BoundaryOp boundary) {
  amdgpu::SchedBarrierOp::create(b, getFree(boundary.getHeld()));
  if (std::optional<uint64_t> priority = boundary.getPriority())
    ROCDL::SetPrioOp::create(b, uint16_t(*priority));
}

/// LLVM 22 sinks a WMMA or a scaled MFMA into a masked store, where lanes are
/// missing.
void AmdEmitter::finishProduct(Value sum) {
  if (device.family == Family::RDNA || hasScaledProducts)
    LLVM::InlineAsmOp::create(b, TypeRange(), sum, "", "v",
                              /*has_side_effects=*/true,
                              /*is_align_stack=*/false,
                              LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
                              /*operand_attrs=*/nullptr);
}

std::unique_ptr<VendorEmitter>
autosched::createAmdEmitter(ImplicitLocOpBuilder &builder,
                            IndexEmitter &indices, const Device &device) {
  return std::make_unique<AmdEmitter>(builder, indices, device);
}
