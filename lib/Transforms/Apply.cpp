//===- Apply.cpp - Runs each task's schedule ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A schedule's ops call the rewrites in Steps/, which leave `autosched.kernel`
// ops that work on whole tiles. Codegen/ turns each into the code of one
// thread. Analysis/ serves both of them and the sketches.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Kernel.h"
#include "autosched/Transforms/Passes.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Verifier.h"

namespace autosched {
#define GEN_PASS_DEF_APPLYPASS
#include "autosched/Transforms/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

static LogicalResult applySchedule(func::FuncOp task, SymbolTable &symbols) {
  std::string name = (task.getName() + "_schedule").str();
  auto schedule = symbols.lookup<transform::NamedSequenceOp>(name);
  if (!schedule || schedule.isExternal())
    return task.emitError() << "the task has no schedule @" << name
                            << "; run --autosched-search first";
  if (schedule.getNumArguments() != 1 ||
      !isa<transform::TransformHandleTypeInterface>(
          schedule.getArgumentTypes().front()) ||
      schedule.getArgAttr(0, transform::TransformDialect::kArgConsumedAttrName))
    return schedule.emitError(
        "a schedule takes one read-only handle: its task");

  if (failed(transform::applyTransforms(task, schedule, {},
                                        transform::TransformOptions(),
                                        /*enforceToplevelTransformOp=*/false)))
    return failure();
  // Upstream's transform ops may leave invalid IR, and do not all say so.
  if (failed(verify(task)))
    return failure();
  symbols.erase(schedule);
  return outlineKernels(task, symbols);
}

namespace {

struct ApplyPass : autosched::impl::ApplyPassBase<ApplyPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    for (auto task : llvm::to_vector(module.getOps<func::FuncOp>()))
      if (task->hasAttr(kTaskAttrName) && failed(applySchedule(task, symbols)))
        return signalPassFailure();
    if (module.getOps<transform::NamedSequenceOp>().empty())
      module->removeAttr(
          transform::TransformDialect::kWithNamedSequenceAttrName);
  }
};

} // namespace
