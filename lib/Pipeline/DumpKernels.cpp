//===- DumpKernels.cpp - Writes code objects and assembly to files --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Pipeline/Passes.h"
#include "autosched/Search/Files.h"
#include "autosched/Target/Compile.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Threading.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace autosched {
#define GEN_PASS_DEF_DUMPKERNELSPASS
#include "autosched/Pipeline/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

static LogicalResult dumpKernel(gpu::GPUFuncOp kernel, const Device &device,
                                StringRef folder) {
  FailureOr<CompiledKernel> compiled =
      compileKernel(kernel, device, {.emitAssembly = true});
  if (failed(compiled))
    return failure();
  auto write = [&](StringRef suffix, StringRef content) -> LogicalResult {
    SmallString<128> path(folder);
    llvm::sys::path::append(path, makeFileName(kernel.getName(), suffix));
    if (llvm::Error error =
            writeFile(path, [&](raw_ostream &stream) { stream << content; }))
      return emitError(kernel.getLoc(), llvm::toString(std::move(error)));
    return success();
  };
  if (!device.isAmd())
    return write(".ptx", compiled->object);
  return success(succeeded(write(".hsaco", compiled->object)) &&
                 succeeded(write(".s", compiled->assembly)));
}

namespace {
struct DumpKernelsPass : autosched::impl::DumpKernelsPassBase<DumpKernelsPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerCompileDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Device> device = getDevice(module);
    if (failed(device))
      return signalPassFailure();
    // If this fails, so does writing, with the reason.
    std::ignore = llvm::sys::fs::create_directories(dump);

    SmallVector<gpu::GPUFuncOp> kernels;
    module.walk([&](gpu::GPUFuncOp function) {
      if (function.isKernel())
        kernels.push_back(function);
    });
    if (failed(failableParallelForEach(
            &getContext(), kernels, [&](gpu::GPUFuncOp kernel) {
              return dumpKernel(kernel, *device, dump);
            })))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
