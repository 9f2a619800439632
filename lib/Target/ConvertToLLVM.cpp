//===- ConvertToLLVM.cpp - Converts kernels to ROCDL or NVVM --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// One conversion from upstream's patterns. Upstream's passes would turn math
// ops into calls to vendor libraries, and cannot run from several threads.
//
//===----------------------------------------------------------------------===//

#include "MaskedCopies.h"
#include "Stages.h"
#include "autosched/Transforms/Descriptors.h"
#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace autosched;

static void populateVendorPatterns(LLVMTypeConverter &converter,
                                   RewritePatternSet &patterns,
                                   const Device &device) {
  if (device.isAmd()) {
    amdgpu::Chipset chipset = *amdgpu::Chipset::parse(device.chip);
    amdgpu::populateCommonGPUTypeAndAttributeConversions(converter);
    populateAMDGPUTypeAndAttributeConversions(converter);
    populateAMDGPUToROCDLConversionPatterns(converter, patterns, chipset);
    populateGpuToROCDLConversionPatterns(converter, patterns,
                                         gpu::amd::Runtime::Unknown, chipset);
  } else {
    configureGpuToNVVMTypeConverter(converter);
    populateGpuToNVVMConversionPatterns(converter, patterns);
    populateGpuWMMAToNVVMConversionPatterns(converter, patterns);
    converter.addConversion([](nvgpu::DeviceAsyncTokenType token) {
      return IntegerType::get(token.getContext(), 32);
    });
    populateNVGPUToNVVMConversionPatterns(converter, patterns);
    populateMaskedCopyPatterns(converter, patterns);
  }
  // These are the calls to vendor libraries.
  llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
    std::optional<OperationName> root = pattern->getRootKind();
    return root &&
           llvm::is_contained({"arith", "math"}, root->getDialectNamespace());
  });
}

static void populateCommonPatterns(LLVMTypeConverter &converter,
                                   RewritePatternSet &patterns) {
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
}

static bool hasWideFloat(TypeRange types) {
  return llvm::any_of(types, [](Type type) {
    auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
    return real && real.getWidth() > 64;
  });
}

/// Refuses what would convert, but to something that cannot run.
static LogicalResult checkConvertible(gpu::GPUModuleOp module,
                                      const Device &device) {
  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
    if (hasWideFloat(op->getOperandTypes()) ||
        hasWideFloat(op->getResultTypes()))
      return emitError(op->getLoc())
             << device.chip << " has no floats wider than 64 bits";
    auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
    if (!kernel || !kernel.isKernel())
      return WalkResult::advance();
    for (BlockArgument argument :
         kernel.getArguments().take_front(kernel.getNumArguments())) {
      auto type = dyn_cast<BaseMemRefType>(argument.getType());
      if (type && !LLVMTypeConverter::canConvertToBarePtr(type))
        return emitError(argument.getLoc(), "a kernel takes a memref as one "
                                            "pointer, which cannot describe a ")
               << type;
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// The type of a dynamic buffer has room for more than its descriptor may
/// reach.
static void limitDescriptors(gpu::GPUModuleOp module) {
  module.walk([](Operation *op) {
    if (!isa<amdgpu::RawBufferLoadOp, amdgpu::FatRawBufferCastOp>(op))
      return;
    auto type = cast<MemRefType>(op->getOperand(0).getType());
    int64_t most = 8 * kDescriptorBytes / type.getElementTypeBitWidth();
    if (type.getRank() != 1 || type.getDimSize(0) <= most)
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (auto cast = dyn_cast<amdgpu::FatRawBufferCastOp>(op))
      return cast.getValidBytesMutable().assign(
          arith::ConstantIntOp::create(b, kDescriptorBytes, 64));
    op->setOperand(0, memref::ReinterpretCastOp::create(
                          b, MemRefType::get({most}, type.getElementType()),
                          op->getOperand(0),
                          /*offset=*/0, /*sizes=*/ArrayRef(most),
                          /*strides=*/ArrayRef<int64_t>{1}));
  });
}

/// Takes an address in steps where its index is a sum that cannot wrap. The
/// steps that a loop does not change then stay outside it.
static void splitAddresses(gpu::GPUModuleOp module) {
  module.walk([](LLVM::GEPOp address) {
    for (LLVM::GEPOp step = address; step.getIndices().size() == 1 &&
                                     step.getDynamicIndices().size() == 1;) {
      auto sum = step.getDynamicIndices().front().getDefiningOp<LLVM::AddOp>();
      if (!sum || !sum.hasNoUnsignedWrap() || !sum.hasNoSignedWrap())
        return;
      auto first = cast<LLVM::GEPOp>(OpBuilder(step).clone(*step));
      first.getDynamicIndicesMutable().assign(sum.getLhs());
      step.getBaseMutable().assign(first);
      step.getDynamicIndicesMutable().assign(sum.getRhs());
      step = first;
    }
  });
}

/// Every access of a kernel is in bounds, which upstream assumes only of scalar
/// ones. Knowing it lets the backends fold constant offsets into instructions.
static void markAddressesInBounds(gpu::GPUModuleOp module) {
  module.walk([](LLVM::GEPOp address) {
    if (llvm::all_of(
            address->getUsers(),
            llvm::IsaPred<LLVM::LoadOp, LLVM::StoreOp, LLVM::AddrSpaceCastOp,
                          NVVM::LdMatrixOp, NVVM::CpAsyncOp>))
      address.setNoWrapFlags(address.getNoWrapFlags() |
                             LLVM::GEPNoWrapFlags::inbounds);
  });
}

/// Upstream's `ldmatrix` leaves 8-bit floats, which LLVM knows only as bytes.
static void retypeByteFloats(gpu::GPUModuleOp module,
                             const TypeConverter &converter) {
  module.walk([&](LLVM::BitcastOp cast) {
    cast.getResult().setType(converter.convertType(cast.getType()));
  });
}

/// In memory each boolean has a byte, but LLVM would pack a vector into bits.
static void accessBooleansAsBytes(gpu::GPUModuleOp module) {
  auto getBytes = [](Type type) -> VectorType {
    auto bits = dyn_cast<VectorType>(type);
    if (!bits || !bits.getElementType().isInteger(1))
      return nullptr;
    return bits.clone(IntegerType::get(type.getContext(), 8));
  };
  module.walk([&](LLVM::LoadOp load) {
    if (VectorType bytes = getBytes(load.getType())) {
      ImplicitLocOpBuilder b(load.getLoc(), load->getNextNode());
      load.getResult().setType(bytes);
      auto bits = LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, load,
                                       LLVM::ZeroOp::create(b, bytes));
      load.getResult().replaceAllUsesExcept(bits, bits);
    }
  });
  module.walk([&](LLVM::StoreOp store) {
    if (VectorType bytes = getBytes(store.getValue().getType())) {
      ImplicitLocOpBuilder b(store.getLoc(), store);
      store.getValueMutable().assign(
          LLVM::ZExtOp::create(b, bytes, store.getValue()));
    }
  });
}

LogicalResult autosched::convertToLLVM(gpu::GPUModuleOp module,
                                       const Device &device,
                                       const llvm::DataLayout &layout) {
  if (failed(checkConvertible(module, device)))
    return failure();
  limitDescriptors(module);
  MLIRContext *context = module.getContext();
  module->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                  StringAttr::get(context, layout.getStringRepresentation()));

  LowerToLLVMOptions options(context);
  options.useBarePtrCallConv = true;
  options.dataLayout = layout;
  LLVMTypeConverter converter(context, options);
  RewritePatternSet patterns(context);
  populateVendorPatterns(converter, patterns, device);
  populateCommonPatterns(converter, patterns);

  ConversionTarget target(*context);
  target.addLegalDialect("llvm", device.isAmd() ? "rocdl" : "nvvm");
  target.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
  if (failed(applyPartialConversion(module, target, std::move(patterns))))
    return failure();

  SmallVector<UnrealizedConversionCastOp> casts, remaining;
  WalkResult result =
      module.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
        if (auto cast = dyn_cast<UnrealizedConversionCastOp>(op))
          casts.push_back(cast);
        if (target.isLegal(op))
          return WalkResult::advance();
        return emitError(op->getLoc())
               << "cannot lower '" << op->getName() << "' for " << device.chip;
      });
  if (result.wasInterrupted())
    return failure();
  reconcileUnrealizedCasts(casts, &remaining);
  if (!remaining.empty())
    return emitError(remaining.front().getLoc(), "cannot lower a cast from ")
           << remaining.front().getOperandTypes() << " to "
           << remaining.front().getResultTypes();
  markAddressesInBounds(module);
  splitAddresses(module);
  retypeByteFloats(module, converter);
  accessBooleansAsBytes(module);
  return success();
}
