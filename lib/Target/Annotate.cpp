//===- Annotate.cpp - Tells the backend what it may assume ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stages.h"
#include "autosched/Dialect/IR/Updates.h"
#include "autosched/Runtime/Errata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace mlir;
using namespace autosched;

/// LLVM infers `readonly`, which with `noalias` gives NVPTX's `ld.global.nc`
/// and AMD's scalar loads.
static void annotateArguments(llvm::Function &function, gpu::GPUFuncOp kernel) {
  auto aliases = kernel->getAttrOfType<DenseI64ArrayAttr>(kAliasesAttrName);
  for (auto [argument, type] :
       llvm::zip_equal(function.args(), kernel.getArgumentTypes())) {
    if (!isa<MemRefType>(type))
      continue;
    if (!aliases ||
        !llvm::is_contained(aliases.asArrayRef(), int64_t(argument.getArgNo())))
      argument.addAttr(llvm::Attribute::NoAlias);
    if (!argument.getParamAlign())
      argument.addAttr(llvm::Attribute::getWithAlignment(
          function.getContext(), llvm::Align(kBufferAlignment)));
  }
}

/// The workgroup size decides how many registers a thread may have.
static void annotateSizes(llvm::Function &function, gpu::GPUFuncOp kernel,
                          const Device &device) {
  ArrayRef<int32_t> block = *kernel.getKnownBlockSize();
  auto workgroups = kernel->getAttrOfType<IntegerAttr>(kMinWorkgroupsAttrName);
  if (device.isAmd()) {
    // Upstream's default is 1 to 256, whatever the kernel states.
    int64_t threads = int64_t(block[0]) * block[1] * block[2];
    function.addFnAttr("amdgpu-flat-work-group-size",
                       llvm::formatv("{0},{0}", threads).str());
    if (!workgroups)
      return;
    int64_t waves = llvm::divideCeilSigned(threads, device.waveSize);
    int64_t perSimd = llvm::divideCeilSigned(workgroups.getInt() * waves,
                                             device.simdsPerUnit);
    function.addFnAttr(
        "amdgpu-waves-per-eu",
        std::to_string(std::min(perSimd, device.maxWavesPerSimd)));
    return;
  }

  // Unlike a maximum, this makes the driver refuse a launch of another size.
  function.removeFnAttr("nvvm.maxntid");
  function.addFnAttr(
      "nvvm.reqntid",
      llvm::formatv("{0},{1},{2}", block[0], block[1], block[2]).str());
  if (workgroups)
    function.addFnAttr("nvvm.minctasm", std::to_string(workgroups.getInt()));
  // The driver allocates registers, so their limit can only be passed on.
  if (device.maxVgprs < lookupDevice(device.chip)->maxVgprs)
    function.addFnAttr("nvvm.maxnreg", std::to_string(device.maxVgprs));
}

/// A plain `memref.alloca` is in address space 0, where AMD has no stack.
static void moveAllocasToStack(llvm::Function &function) {
  unsigned stack = function.getDataLayout().getAllocaAddrSpace();
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *alloca = dyn_cast<llvm::AllocaInst>(&instruction);
    if (!alloca)
      continue;
    // Outside the entry block it would count as a stack of unknown size.
    bool isFixed = isa<llvm::Constant>(alloca->getArraySize());
    llvm::IRBuilder<> builder(isFixed ? &function.front().front() : alloca);
    llvm::AllocaInst *moved = builder.CreateAlloca(
        alloca->getAllocatedType(), stack, alloca->getArraySize());
    moved->setAlignment(
        std::max(alloca->getAlign(), llvm::Align(kBufferAlignment)));
    alloca->replaceAllUsesWith(
        builder.CreateAddrSpaceCast(moved, alloca->getType()));
    alloca->eraseFromParent();
  }
}

/// Gives an LDS buffer the size that the verifier counted. The optimiser would
/// split and trim a small one, and the backends order buffers as they like,
/// which changes nothing only if sizes are multiples of the alignment.
static void fixLdsSize(llvm::GlobalVariable &global) {
  llvm::appendToUsed(*global.getParent(), &global);
  uint64_t bytes =
      global.getDataLayout().getTypeAllocSize(global.getValueType());
  if (bytes % kBufferAlignment != 0)
    global.replaceInitializer(llvm::PoisonValue::get(
        llvm::ArrayType::get(llvm::Type::getInt8Ty(global.getContext()),
                             llvm::alignTo(bytes, kBufferAlignment))));
}

/// The backend would finish a load into LDS before any read of LDS. What a
/// kernel reads before the next barrier is another k tile.
static void separateCopiesFromReads(llvm::Function &function) {
  SmallVector<llvm::Instruction *> copies, reads;
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    auto *call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    auto *load = dyn_cast<llvm::LoadInst>(&instruction);
    if (call && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_load_to_lds)
      copies.push_back(call);
    else if (load && load->getPointerAddressSpace() == kLdsAddressSpace)
      reads.push_back(load);
  }
  if (copies.empty())
    return;
  llvm::MDBuilder builder(function.getContext());
  llvm::MDNode *domain = builder.createAnonymousAliasScopeDomain();
  auto createScope = [&] {
    return llvm::MDNode::get(function.getContext(),
                             builder.createAnonymousAliasScope(domain));
  };
  llvm::MDNode *copying = createScope(), *reading = createScope();
  for (llvm::Instruction *copy : copies)
    copy->setMetadata(llvm::LLVMContext::MD_alias_scope, copying);
  for (llvm::Instruction *read : reads) {
    read->setMetadata(llvm::LLVMContext::MD_alias_scope, reading);
    read->setMetadata(llvm::LLVMContext::MD_noalias, copying);
  }
}

void autosched::annotate(llvm::Module &module, gpu::GPUModuleOp source,
                         const Device &device, NumericsAttr numerics) {
  if (device.isAmd())
    module.addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version",
                         kCodeObjectVersion);
  if (hasErratum(device.chip, runtime::Erratum::DroppedClamp))
    module.getOrInsertNamedMetadata("llvm.ident")
        ->addOperand(
            llvm::MDNode::get(module.getContext(),
                              llvm::MDString::get(module.getContext(),
                                                  runtime::keepsClampsMark)));

  SmallVector<llvm::GlobalVariable *> ldsBuffers;
  for (llvm::GlobalVariable &global : module.globals()) {
    if (global.isDeclaration() && global.getAddressSpace() != kLdsAddressSpace)
      continue;
    global.setAlignment(std::max(global.getAlign().valueOrOne(),
                                 llvm::Align(kBufferAlignment)));
    if (global.getAddressSpace() == kLdsAddressSpace && global.isConstantUsed())
      ldsBuffers.push_back(&global);
  }
  for (llvm::GlobalVariable *buffer : ldsBuffers)
    fixLdsSize(*buffer);

  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    moveAllocasToStack(function);
    if (device.needsFlushForFullRate && numerics.getFlushDenormals())
      function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    if (!function.hasKernelCallingConv()) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }

  for (gpu::GPUFuncOp kernel : source.getOps<gpu::GPUFuncOp>()) {
    if (!kernel.isKernel())
      continue;
    llvm::Function &function = *module.getFunction(kernel.getName());
    annotateArguments(function, kernel);
    annotateSizes(function, kernel, device);
    separateCopiesFromReads(function);
  }
}
