//===- MatrixInstructions.cpp - Matrix ops that the chip lacks ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "autosched/Device/Matrix.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

static std::optional<MatrixType> getOperandType(Value operand) {
  // The instructions that take f6 and f4 are those for f8.
  Type type = getElementTypeOrSelf(operand);
  if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 8)
    return MatrixType::F8;
  return getMatrixType(
      type.isInteger()
          ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())
          : type);
}

static bool hasInstruction(const Device &device, std::array<int64_t, 3> shape,
                           Value input, Value accumulator,
                           bool isTf32 = false) {
  std::optional<MatrixType> inputType = getOperandType(input),
                            accumulatorType = getOperandType(accumulator);
  return inputType && accumulatorType &&
         llvm::is_contained(
             device.matrixInstructions,
             MatrixInstruction{shape[0], shape[1], shape[2],
                               isTf32 ? MatrixType::TF32 : *inputType,
                               *accumulatorType});
}

/// Intrinsics and MFMAs of several blocks are judged by the family alone.
static bool isSupported(Operation *op, const Device &device) {
  bool hasMfma = device.family == Family::CDNA;
  bool hasWmma =
      device.family == Family::RDNA && !device.matrixInstructions.empty();
  auto hasAmdInstruction = [&](auto op, bool isTf32 = false) {
    return hasInstruction(device, {op.getM(), op.getN(), op.getK()},
                          op.getSourceA(), op.getDestC(), isTf32);
  };
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](amdgpu::MFMAOp op) {
        return hasMfma && (op.getBlocks() > 1 ||
                           hasAmdInstruction(op, op.getReducePrecision()));
      })
      .Case([&](amdgpu::ScaledMFMAOp op) {
        return hasMfma && hasAmdInstruction(op);
      })
      .Case([&](amdgpu::WMMAOp op) { return hasWmma && hasAmdInstruction(op); })
      .Case([&](nvgpu::MmaSyncOp op) {
        return !device.isAmd() &&
               hasInstruction(device, op.getMmaShapeAsArray(), op.getMatrixA(),
                              op.getMatrixC(),
                              op.getTf32Enabled().value_or(false));
      })
      .Case([&](gpu::SubgroupMmaComputeOp) { return !device.isAmd(); })
      .Case([&](LLVM::CallIntrinsicOp op) {
        StringRef name = op.getIntrin();
        if (name.contains(".mfma") || name.contains("amdgcn.wmma"))
          return name.contains(".mfma") ? hasMfma : hasWmma;
        return !device.isAmd() || !name.starts_with("llvm.nvvm.mma");
      })
      .Default([&](Operation *op) {
        StringRef name = op->getName().getStringRef();
        if (name.starts_with("rocdl.mfma") || name.starts_with("rocdl.smfmac"))
          return hasMfma;
        if (name.starts_with("rocdl.wmma"))
          return hasWmma;
        return !device.isAmd() ||
               !(name.starts_with("nvvm.") && name.contains("mma"));
      });
}

void autosched::checkMatrixInstructions(const KernelCode &code,
                                        const Device &device,
                                        SmallVectorImpl<Finding> &findings) {
  SmallVector<Operation *> missing;
  code.walk([&](Operation *op) {
    if (!isSupported(op, device))
      missing.push_back(op);
  });
  if (!missing.empty())
    findings.push_back(
        {{Limit::MatrixInstruction, std::ssize(missing), 0}, missing.front()});
}
