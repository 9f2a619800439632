//===- Lowering.cpp - The steps from a function to the LLVM dialect -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "autosched/Plan/Constants.h"
#include "autosched/Plan/HostCode.h"
#include "autosched/Runtime/Result.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/RuntimeVerifiableOpInterface.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::reference;

/// Other projects' attributes mean nothing here, and some of ours would not
/// translate to LLVM IR.
static void dropAnnotations(func::FuncOp function) {
  function->setDiscardableAttrs(llvm::filter_to_vector(
      function->getDiscardableAttrs(), [](NamedAttribute attribute) {
        return attribute.getName().strref().starts_with("llvm.");
      }));
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
}

OwningOpRef<ModuleOp> reference::cloneWithCallees(func::FuncOp function) {
  auto original = function->getParentOfType<ModuleOp>();
  SymbolTable symbols(original);
  llvm::SetVector<Operation *> needed;
  needed.insert(function);
  for (size_t next = 0; next < needed.size(); ++next)
    for (Region &region : needed[next]->getRegions())
      if (auto uses = SymbolTable::getSymbolUses(&region))
        for (const SymbolTable::SymbolUse &use : *uses)
          if (Operation *symbol =
                  symbols.lookup(use.getSymbolRef().getRootReference()))
            needed.insert(symbol);

  OwningOpRef<ModuleOp> module = ModuleOp::create(original.getLoc());
  module->getOperation()->setAttr("gpu.container_module",
                                  UnitAttr::get(function.getContext()));
  // A gpu.binary must stay ahead of its launches.
  for (Operation &op : original)
    if (needed.contains(&op))
      module->push_back(op.clone());
  llvm::for_each(module->getOps<func::FuncOp>(), dropAnnotations);
  return module;
}

FailureOr<linalg::GenericOp> reference::makeGeneric(RewriterBase &rewriter,
                                                    linalg::LinalgOp op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op.getOperation()))
    return generic;
  rewriter.setInsertionPoint(op);
  return linalg::generalizeNamedOp(rewriter, op);
}

static LogicalResult checkConstantsHaveData(ModuleOp module) {
  WalkResult result = module.walk([](Operation *op) -> WalkResult {
    for (NamedAttribute attribute : op->getAttrs()) {
      auto resource = dyn_cast<DenseResourceElementsAttr>(attribute.getValue());
      if (resource && failed(getResourceData(resource, op->getLoc())))
        return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// Canonicalization turns a load from the buffer of a tensor into a read of the
/// tensor, which misses the stores in between. CSE still drops unused ops.
static LogicalResult cleanUp(ModuleOp module) {
  WalkResult search = module.walk([](bufferization::ToBufferOp op) {
    return op.getReadOnly() ? WalkResult::advance() : WalkResult::interrupt();
  });
  PassManager passes(module.getContext());
  passes.addPass(search.wasInterrupted() ? createCSEPass()
                                         : createCanonicalizerPass());
  return passes.run(module);
}

/// Upstream makes a slice of each part, and refuses an empty one at the end.
static void dropEmptyParts(ModuleOp module) {
  module.walk([](tensor::ConcatOp op) {
    for (unsigned part : llvm::reverse(llvm::seq(op->getNumOperands())))
      if (op->getNumOperands() > 1 &&
          cast<ShapedType>(op->getOperand(part).getType())
                  .getDimSize(op.getDim()) == 0)
        op->eraseOperand(part);
  });
}

/// A gather that leaves its table would give a reference of garbage.
static void checkGatherBounds(ModuleOp module) {
  module.walk([](tensor::ExtractOp op) {
    OpBuilder builder(op);
    cast<RuntimeVerifiableOpInterface>(op.getOperation())
        .generateRuntimeVerification(
            builder, op.getLoc(), [](Operation *, StringRef problem) {
              return ("tensor.extract: " + problem).str();
            });
  });
}

static std::string describe(cf::AssertOp assertion) {
  std::string message = "assertion failed";
  if (auto loc = assertion.getLoc()->findInstanceOf<FileLineColLoc>())
    message +=
        runtime::concat(" at ", loc.getFilename().strref(), ":", loc.getLine());
  return message + ": " + assertion.getMsg().str();
}

/// Upstream lowers an assertion to `abort`.
static void callAssertHook(ModuleOp module,
                           std::vector<std::string> &assertions) {
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto hook =
      func::FuncOp::create(builder, kAssertHookName,
                           builder.getFunctionType(builder.getI32Type(), {}));
  hook.setPrivate();
  module.walk([&](cf::AssertOp assertion) {
    builder.setInsertionPoint(assertion);
    auto branch =
        scf::IfOp::create(builder, assertion.getArg(), /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.elseBlock());
    Value number =
        arith::ConstantIntOp::create(builder, assertions.size(), /*width=*/32);
    func::CallOp::create(builder, hook, number);
    assertions.push_back(describe(assertion));
    assertion.erase();
  });
}

LogicalResult reference::lowerToLLVM(ModuleOp module, func::FuncOp function,
                                     ArrayRef<unsigned> written,
                                     ArrayRef<int64_t> extents,
                                     std::vector<std::string> &assertions) {
  MLIRContext *context = module.getContext();
  context->loadDialect<arith::ArithDialect, cf::ControlFlowDialect,
                       LLVM::LLVMDialect, memref::MemRefDialect,
                       scf::SCFDialect, tensor::TensorDialect>();
  expandScatters(module);
  if (failed(cleanUp(module)) || failed(checkConstantsHaveData(module)))
    return failure();

  dropEmptyParts(module);
  checkGatherBounds(module);
  interchangeLoops(module);
  if (failed(bufferizeHostCode(module)))
    return failure();
  addEntry(module, function, written, extents);
  callAssertHook(module, assertions);
  outlineLoops(module);
  llvm::for_each(module.getOps<func::FuncOp>(), dropAnnotations);
  if (failed(lowerToLibraryCalls(module)))
    return failure();

  PassManager passes(context);
  passes.addPass(arith::createArithExpandOpsPass());
  passes.addPass(createConvertVectorToSCFPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertVectorToLLVMPass());
  // This converts every other dialect too.
  passes.addPass(createGpuToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  return passes.run(module);
}
