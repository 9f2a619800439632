//===- MaskedCopies.cpp - NVIDIA's copies under a thread's own mask -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM's intrinsic takes the number of bytes to read. For each copy, ptxas then
// spends about four instructions on turning that back into a predicate.
//
//===----------------------------------------------------------------------===//

#include "MaskedCopies.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched;

namespace {
struct LowerMaskedCopy : ConvertOpToLLVMPattern<nvgpu::DeviceAsyncCopyOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(nvgpu::DeviceAsyncCopyOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    int64_t elements = op.getDstElements().getSExtValue();
    auto choice = op.getSrcElements()
                      ? op.getSrcElements().getDefiningOp<arith::SelectOp>()
                      : nullptr;
    if (!op->hasAttr("autosched.masked") || !choice ||
        getConstantIntValue(choice.getTrueValue()) != elements ||
        !isZeroInteger(choice.getFalseValue()))
      return failure();

    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    Value to =
        getStridedElementPtr(rewriter, op.getLoc(), op.getDst().getType(),
                             adaptor.getDst(), adaptor.getDstIndices());
    Value from = LLVM::AddrSpaceCastOp::create(
        b,
        b.getType<LLVM::LLVMPointerType>(
            static_cast<unsigned>(NVVM::NVVMMemorySpace::Global)),
        getStridedElementPtr(rewriter, op.getLoc(), op.getSrc().getType(),
                             adaptor.getSrc(), adaptor.getSrcIndices()));
    Value ignores =
        LLVM::XOrOp::create(b, rewriter.getRemappedValue(choice.getCondition()),
                            LLVM::ConstantOp::create(b, b.getBoolAttr(true)));
    std::string text = llvm::formatv(
        "cp.async.{0}.shared.global [$0], [$1], {1}, $2;",
        op.getBypassL1() ? "cg" : "ca",
        elements * op.getDst().getType().getElementTypeBitWidth() / 8);
    LLVM::InlineAsmOp::create(b, TypeRange(), ValueRange{to, from, ignores},
                              text, "l,l,b", /*has_side_effects=*/true,
                              /*is_align_stack=*/false,
                              LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
                              /*operand_attrs=*/nullptr);
    rewriter.replaceOpWithNewOp<LLVM::ConstantOp>(op, b.getI32IntegerAttr(0));
    return success();
  }
};
} // namespace

void autosched::populateMaskedCopyPatterns(const LLVMTypeConverter &converter,
                                           RewritePatternSet &patterns) {
  patterns.add<LowerMaskedCopy>(converter, /*benefit=*/2);
}
