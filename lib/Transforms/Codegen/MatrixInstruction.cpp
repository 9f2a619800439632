//===- MatrixInstruction.cpp - MFMA, WMMA and mma.sync --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "autosched/Device/Matrix.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched;

/// Returns `piece` in the type that LLVM's intrinsics want of a register.
static Value toRegister(ImplicitLocOpBuilder &b, Value piece, MatrixType type) {
  if (type == MatrixType::F16 || type == MatrixType::F64)
    return piece;
  if (type == MatrixType::TF32) {
    return NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), piece,
                                              NVVM::FPRoundingMode::RNA);
  }
  return vector::ExtractOp::create(
      b,
      vector::BitCastOp::create(b, VectorType::get(1, b.getI32Type()), piece),
      0);
}

/// The types in the name of LLVM's intrinsic.
static std::string getTypeSuffix(MatrixType input, Type left, Type right) {
  auto name = [](Type type) {
    return isa<Float8E5M2Type>(type) ? "e5m2" : "e4m3";
  };
  if (input == MatrixType::F8)
    return llvm::formatv("f32.{0}.{1}.f32", name(left), name(right));
  if (input == MatrixType::F16)
    return "f32.f32";
  return input == MatrixType::I8 ? "s8" : stringify(input).str();
}

/// Upstream's ops for this lack some of the types, so it calls the intrinsic.
static Value emitMmaSync(ImplicitLocOpBuilder &b,
                         const MatrixInstruction &instruction,
                         std::array<ArrayRef<Value>, 2> factors, Value sum) {
  SmallVector<Value> operands;
  for (Value piece : llvm::concat<const Value>(factors[0], factors[1]))
    operands.push_back(toRegister(b, piece, instruction.input));
  SmallVector<Value> sums =
      unpack(b, sum, cast<VectorType>(sum.getType()).getNumElements());
  operands.append(sums);
  std::string name = llvm::formatv(
      "llvm.nvvm.mma.m{0}n{1}k{2}.row.col.{3}", instruction.m, instruction.n,
      instruction.k,
      getTypeSuffix(instruction.input, getElementTypeOrSelf(factors[0][0]),
                    getElementTypeOrSelf(factors[1][0])));
  auto type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), llvm::to_vector(ValueRange(sums).getTypes()));
  Value results =
      LLVM::CallIntrinsicOp::create(b, type, b.getStringAttr(name), operands)
          .getResult(0);
  for (auto [i, result] : llvm::enumerate(sums))
    result = LLVM::ExtractValueOp::create(b, results, int64_t(i));
  return pack(b, sums);
}

Value autosched::emitMatrixInstruction(ImplicitLocOpBuilder &builder,
                                       const Device &device,
                                       const MatrixInstruction &instruction,
                                       bool holdsRows,
                                       std::array<ArrayRef<Value>, 2> factors,
                                       Value sum) {
  if (!device.isAmd())
    return emitMmaSync(builder, instruction, factors, sum);
  // The hardware's lines are columns. Swapped factors give the transpose.
  Value first = factors[0].front(), second = factors[1].front();
  if (holdsRows)
    std::swap(first, second);
  auto [m, n, k, input, accumulator] = instruction;
  if (device.family == Family::RDNA)
    return amdgpu::WMMAOp::create(builder, m, n, k, first, second, sum);
  return amdgpu::MFMAOp::create(builder, m, n, k, /*blocks=*/1, first, second,
                                sum, /*cbsz=*/0, /*abid=*/0,
                                amdgpu::MFMAPermB::none,
                                /*reducePrecision=*/input == MatrixType::TF32);
}

void autosched::stopEarlyReads(Emission &emission) {
  using enum amdgpu::sched_barrier_opt_enum;
  if (emission.device.isAmd())
    amdgpu::SchedBarrierOp::create(emission.builder,
                                   valu | salu | vmem_read | ds_write);
}

void autosched::separateLoadsFromProduct(Emission &emission, Operation *op) {
  using enum amdgpu::sched_barrier_opt_enum;
  auto loadsSlab = [](Operation &other) {
    auto read = dyn_cast<ReadOp>(other);
    return isa<CopyOp>(other) ||
           (read && getLaneLayout(read.getType()) && getLayout(read).isCyclic);
  };
  if (emission.device.isAmd() && isa<scf::ForOp>(op->getParentOp()) &&
      llvm::any_of(*op->getBlock(), loadsSlab))
    amdgpu::SchedBarrierOp::create(emission.builder, salu | ds_read);
}

void autosched::pinMatrixResult(Emission &emission, Value sum) {
  // LLVM 22 sinks a WMMA into a masked store, where lanes are missing.
  if (emission.device.family == Family::RDNA)
    LLVM::InlineAsmOp::create(emission.builder, TypeRange(), sum, "", "v",
                              /*has_side_effects=*/true,
                              /*is_align_stack=*/false,
                              LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
                              /*operand_attrs=*/nullptr);
}
