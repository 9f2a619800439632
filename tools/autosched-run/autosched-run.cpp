//===- autosched-run.cpp - Runs, checks and times a lowered module --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Flags.h"
#include "Report.h"
#include "Runner.h"
#include "Save.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Input/Source.h"
#include "autosched/Plan/Convention.h"
#include "autosched/Runtime/Files.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace autosched;
using runtime::Verdict;

static constexpr int kExitInconclusive = 2;

static int fail(const Twine &message) {
  llvm::WithColor::error() << message << "\n";
  return EXIT_FAILURE;
}

static OwningOpRef<ModuleOp> readModule(StringRef path, MLIRContext &context) {
  auto file = readSource(path);
  if (!file) {
    fail(llvm::toString(file.takeError()));
    return nullptr;
  }
  llvm::MemoryBufferRef text = **file;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*file), llvm::SMLoc());
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    explainOldSpellings(text, llvm::errs());
  return module;
}

/// Prints no source line, which here may hold megabytes of a code object.
static void printDiagnostic(Diagnostic &diagnostic) {
  std::string place;
  if (auto loc = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>()) {
    place = loc.getFilename().str();
    if (loc.getLine() != 0)
      place += runtime::concat(":", loc.getLine(), ":", loc.getColumn());
  }
  if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
    llvm::WithColor::error(llvm::errs(), place) << diagnostic << "\n";
  else
    llvm::WithColor::note(llvm::errs(), place) << diagnostic << "\n";
  llvm::for_each(diagnostic.getNotes(), printDiagnostic);
}

static FailureOr<SmallVector<func::FuncOp>> chooseEntries(ModuleOp module,
                                                          const Flags &flags) {
  if (failed(getLoweredChip(module)))
    return failure();
  if (flags.entry.getNumOccurrences() != 0) {
    FailureOr<func::FuncOp> entry = findEntryFunction(module, flags.entry);
    if (failed(entry))
      return failure();
    return SmallVector<func::FuncOp>{*entry};
  }
  SmallVector<func::FuncOp> entries = getEntryFunctions(module);
  if (entries.empty())
    return emitError(module.getLoc()) << "the module has no public function";
  if (entries.size() > 1 && !(flags.inputs.empty() && flags.outputs.empty()))
    return emitError(module.getLoc())
           << "the module has " << entries.size()
           << " public functions, so --input and --output need --entry";
  return entries;
}

static int getExitCode(ArrayRef<RunReport> reports, bool isChecked) {
  auto count = [&](Verdict verdict) {
    return llvm::count_if(reports, [&](const RunReport &report) {
      return report.getVerdict() == verdict;
    });
  };
  if (count(Verdict::Mismatch) ||
      llvm::any_of(reports, std::mem_fn(&RunReport::hasError)))
    return EXIT_FAILURE;
  if (isChecked && (count(Verdict::Inconclusive) || !count(Verdict::Match)))
    return kExitInconclusive;
  return EXIT_SUCCESS;
}

static int runEntries(ArrayRef<func::FuncOp> entries, const Flags &flags,
                      MLIRContext &context) {
  RunOptions options = flags.getRunOptions();
  OwningOpRef<ModuleOp> original;
  if (flags.isChecked()) {
    original = readModule(flags.check, context);
    if (!original)
      return EXIT_FAILURE;
    options.original = *original;
  }

  Runner runner(std::move(options));
  std::vector<RunReport> reports;
  for (func::FuncOp entry : entries) {
    reports.push_back(runner.run(entry));
    printReport(reports.back(), llvm::outs());
    llvm::outs().flush();
  }
  if (flags.json.getNumOccurrences() != 0) {
    std::string text;
    llvm::raw_string_ostream os(text);
    writeJson(reports, runner.getDevice(), os);
    if (flags.json == "-")
      llvm::outs() << text;
    else if (runtime::Status written = runtime::replaceFile(flags.json, {text});
             !written)
      return fail(written.message());
  }
  return getExitCode(reports, flags.isChecked());
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions({&flags.running, &flags.timing});
  cl::ParseCommandLineOptions(
      argc, argv, "Runs, checks and times a module that autosched lowered\n");
  if (runtime::Status valid = flags.validate(); !valid)
    return fail(valid.message());

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllToLLVMIRTranslations(registry);
  registry.insert<AutoschedDialect>();
  MLIRContext context(registry);
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(printDiagnostic);

  OwningOpRef<ModuleOp> module = readModule(flags.file, context);
  if (!module)
    return EXIT_FAILURE;
  FailureOr<SmallVector<func::FuncOp>> entries = chooseEntries(*module, flags);
  if (failed(entries))
    return EXIT_FAILURE;
  if (!flags.isSaved())
    return runEntries(*entries, flags, context);
  if (entries->size() > 1)
    return fail(
        "the module has several public functions, so --save needs --entry");
  return failed(saveModel(entries->front(), flags.parameters, flags.save));
}
