//===- TestCompile.cpp - Calls compileKernel from several threads ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
//   autosched-test-compile FILE DEVICE
//
// Prints the resources and the assembly of each kernel. Fails if the threads,
// of which only the first asks for assembly, do not all get the same object.
//
//===----------------------------------------------------------------------===//

#include "autosched/Target/Compile.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <future>

using namespace mlir;
using namespace autosched;

static bool compileAndPrint(gpu::GPUFuncOp kernel, const Device &device) {
  std::vector<std::future<FailureOr<CompiledKernel>>> threads;
  for (bool emitAssembly : {true, false, false})
    threads.push_back(std::async(std::launch::async, compileKernel, kernel,
                                 device, CompileOptions{emitAssembly}));
  FailureOr<CompiledKernel> first = threads.front().get();
  if (failed(first))
    return false;
  llvm::outs() << llvm::formatv(
      "threads={0} lds={1} scratch={2} vgprs={3}\n{4}",
      first->resources.threads, first->resources.ldsBytes,
      first->resources.scratchBytes, first->resources.vgprs, first->assembly);
  return llvm::all_of(llvm::drop_begin(threads), [&](auto &thread) {
    FailureOr<CompiledKernel> other = thread.get();
    return succeeded(other) && other->object == first->object &&
           other->assembly.empty();
  });
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  DialectRegistry registry;
  registerCompileDialects(registry);
  MLIRContext context(registry);
  context.loadAllAvailableDialects();
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!module)
    return 1;
  bool isRight = true;
  module->walk([&](gpu::GPUFuncOp kernel) {
    isRight &= compileAndPrint(kernel, lookupDevice(argv[2]).value());
  });
  return isRight ? 0 : 1;
}
