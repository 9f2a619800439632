//===- autosched-opt.cpp - mlir-opt with autosched's passes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Input/Source.h"
#include "autosched/Pipeline/Registration.h"
#include "autosched/Runtime/Files.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace autosched;

static LogicalResult fail(const Twine &message) {
  llvm::WithColor::error() << message << "\n";
  return failure();
}

static LogicalResult process(StringRef input, DialectRegistry &registry,
                             const MlirOptMainConfig &config, raw_ostream &os) {
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(os, llvm::MemoryBuffer::getMemBuffer(""), registry,
                       config);
  if (input == "-" && llvm::sys::Process::StandardInIsUserInput())
    llvm::WithColor::note() << "reading standard input; Ctrl-D ends it\n";
  auto source = readSource(input);
  if (!source)
    return fail(llvm::toString(source.takeError()));
  if (succeeded(MlirOptMain(os, llvm::MemoryBuffer::getMemBuffer(**source),
                            registry, config)))
    return success();
  explainOldSpellings(**source, llvm::errs());
  return failure();
}

/// Unlike upstream's driver, this leaves an earlier output alone until the new
/// one is whole.
static LogicalResult run(StringRef input, const std::string &output,
                         DialectRegistry &registry) {
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (output == "-")
    return process(input, registry, config, llvm::outs());
  if (runtime::Status checked = runtime::checkOutputs({output}, {input.str()});
      !checked)
    return fail(checked.message());
  std::string text;
  llvm::raw_string_ostream os(text);
  if (failed(process(input, registry, config, os)))
    return failure();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return success();
  runtime::Status written = runtime::replaceFile(output, {text});
  return written ? success() : fail(written.message());
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  registerAllPasses();
  registerPasses();
  DialectRegistry registry;
  autosched::registerAllDialects(registry);
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "An auto-scheduler for linalg on GPUs\n", registry);
  return asMainReturnCode(run(input, output, registry));
}
