//===- autosched-run.cpp - Runs, checks and times a lowered module --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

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
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace autosched;
using runtime::DriverKind;
using runtime::Verdict;
namespace cl = llvm::cl;

static constexpr int kExitInconclusive = 2;

namespace {
struct Flags {
  cl::OptionCategory running{"Running"}, timing{"Timing, with --benchmark"};

  cl::opt<std::string> file{cl::Positional, cl::Required,
                            cl::desc("<lowered module>"), cl::cat(running)};
  cl::opt<std::string> entry{
      "entry", cl::value_desc("name"), cl::cat(running),
      cl::desc("The function to run (default: each public one in turn)")};
  cl::opt<DriverKind> on{
      "on", cl::init(DriverKind::Auto), cl::cat(running),
      cl::desc("Where to run"),
      cl::values(
          clEnumValN(DriverKind::Auto, "auto",
                     "a matching GPU, else the emulator (default)"),
          clEnumValN(DriverKind::Hip, "hip", "an AMD GPU"),
          clEnumValN(DriverKind::Cuda, "cuda", "an NVIDIA GPU"),
          clEnumValN(DriverKind::Emulator, "emulator", "the AMD emulator"))};
  cl::list<std::string> inputs{
      "input", cl::value_desc("x.npy"), cl::cat(running),
      cl::desc("Once per argument, in order; those left out are random")};
  cl::list<std::string> outputs{"output", cl::value_desc("y.npy"),
                                cl::cat(running),
                                cl::desc("Once per result, in order")};
  cl::list<int64_t> sizes{
      "sizes", cl::CommaSeparated, cl::value_desc("n,..."), cl::cat(running),
      cl::desc(
          "The dynamic extents of random inputs: one for each, or one for all "
          "(default: those that were tuned for)")};
  cl::opt<uint64_t> seed{"seed", cl::cat(running),
                         cl::desc("Seed of the random inputs (default: 0)")};
  cl::opt<std::string> check{
      "check", cl::value_desc("original.mlir"), cl::cat(running),
      cl::desc("Compare with the original module, run on the CPU")};
  cl::opt<double> tolerance{"tolerance", cl::cat(running),
                            cl::desc("Relative error that --check allows "
                                     "(default: by type and precision)")};
  cl::opt<bool> benchmark{
      "benchmark", cl::cat(running),
      cl::desc("Print the mean, standard deviation and median time of a call")};
  cl::opt<bool> hazards{
      "hazards", cl::cat(running),
      cl::desc(
          "Run in the emulator, and fail on races, missing waits and reads of "
          "unwritten memory (with --check, the emulator does so unless this is "
          "false)")};
  cl::opt<bool> counters{
      "counters", cl::cat(running),
      cl::desc("Run in the emulator, and print each kernel's counters")};
  cl::opt<std::string> save{
      "save", cl::value_desc("file"), cl::cat(running),
      cl::desc(
          "Run nothing, and write the function as a model for deployment")};
  cl::list<std::string> parameters{
      "parameter", cl::value_desc("w.npy"), cl::cat(running),
      cl::desc("With --save: once per parameter, in order; those left out are "
               "for the caller to set")};
  cl::opt<std::string> json{
      "json", cl::value_desc("file"), cl::cat(running),
      cl::desc("Also write {version, device, chip, on, runtime, functions: "
               "[{name, error, check, precision, results, source, mean_us, "
               "stddev_us, median_us, "
               "min_us, calls_per_graph, samples, warmup_samples, "
               "parameter_copies, flush_bytes, used_graph, kernels}]}")};

  cl::opt<uint32_t> callsPerGraph{
      "calls-per-graph", cl::cat(timing),
      cl::desc("Calls in the graph that each sample replays")};
  cl::opt<uint32_t> samples{"samples", cl::cat(timing),
                            cl::desc("Replays to time")};
  cl::opt<uint32_t> warmupSamples{"warmup-samples", cl::cat(timing),
                                  cl::desc("Replays to drop before those")};
  cl::opt<double> budgetMs{
      "budget-ms", cl::init(runtime::TimingOptions().budgetMs), cl::cat(timing),
      cl::desc("Time to fill with samples, unless --samples is given")};
  cl::opt<bool> rotateParameters{
      "rotate-parameters", cl::cat(timing),
      cl::desc("Make parameters come from memory, not from a warm cache")};
  cl::opt<uint32_t> parameterCopies{
      "parameter-copies", cl::cat(timing),
      cl::desc("Copies of the parameters that the calls take in turn")};
  cl::opt<uint64_t> flushBytes{
      "flush-bytes", cl::cat(timing),
      cl::desc("Scratch memory to overwrite before each sample")};
};
} // namespace

template <typename T>
static std::optional<T> ifGiven(const cl::opt<T> &flag) {
  if (flag.getNumOccurrences() == 0)
    return std::nullopt;
  return flag.getValue();
}

static RunOptions getRunOptions(const Flags &flags) {
  RunOptions options{.driver = flags.on,
                     .inputs = {flags.inputs.begin(), flags.inputs.end()},
                     .outputs = {flags.outputs.begin(), flags.outputs.end()},
                     .seed = flags.seed,
                     .sizes = {flags.sizes.begin(), flags.sizes.end()},
                     .tolerance = ifGiven(flags.tolerance)};
  options.checksHazards =
      ifGiven(flags.hazards).value_or(flags.check.getNumOccurrences() != 0);
  options.countsEvents = flags.counters;
  if (flags.counters || flags.hazards)
    options.driver = DriverKind::Emulator;
  if (flags.benchmark)
    options.timing = {.callsPerGraph = ifGiven(flags.callsPerGraph),
                      .samples = ifGiven(flags.samples),
                      .warmupSamples = ifGiven(flags.warmupSamples),
                      .budgetMs = flags.budgetMs,
                      .rotateParameters = flags.rotateParameters,
                      .flushBytes = ifGiven(flags.flushBytes),
                      .parameterCopies = ifGiven(flags.parameterCopies)};
  return options;
}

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

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions({&flags.running, &flags.timing});
  cl::ParseCommandLineOptions(
      argc, argv, "Runs, checks and times a module that autosched lowered\n");
  if (!(flags.tolerance >= 0 && std::isfinite(flags.tolerance.getValue())))
    return fail("--tolerance must be finite and not negative");
  if ((flags.counters || flags.hazards) &&
      (flags.on == DriverKind::Hip || flags.on == DriverKind::Cuda))
    return fail("--counters and --hazards need the emulator, not a GPU");

  if (llvm::any_of(flags.sizes, [](int64_t size) { return size < 0; }))
    return fail("--sizes must not be negative");

  bool isSaved = flags.save.getNumOccurrences() != 0;
  if (isSaved &&
      (flags.benchmark || !flags.check.empty() || !flags.json.empty() ||
       !flags.inputs.empty() || !flags.outputs.empty()))
    return fail(
        "--save runs nothing, so it takes none of --benchmark, --check, "
        "--input, --json and --output");
  if (!isSaved && !flags.parameters.empty())
    return fail(
        "--parameter needs --save; to run, give each argument by --input");

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllToLLVMIRTranslations(registry);
  registry.insert<AutoschedDialect>();
  MLIRContext context(registry);
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(printDiagnostic);

  OwningOpRef<ModuleOp> module = readModule(flags.file, context), original;
  if (!module)
    return EXIT_FAILURE;
  FailureOr<SmallVector<func::FuncOp>> entries = chooseEntries(*module, flags);
  if (failed(entries))
    return EXIT_FAILURE;
  if (isSaved && entries->size() > 1)
    return fail(
        "the module has several public functions, so --save needs --entry");
  if (isSaved)
    return failed(saveModel(entries->front(), flags.parameters, flags.save));
  RunOptions options = getRunOptions(flags);
  bool isChecked = flags.check.getNumOccurrences() != 0;
  if (isChecked) {
    original = readModule(flags.check, context);
    if (!original)
      return EXIT_FAILURE;
    options.original = *original;
  }

  Runner runner(std::move(options));
  std::vector<RunReport> reports;
  for (func::FuncOp entry : *entries) {
    reports.push_back(runner.run(entry));
    printReport(reports.back(), llvm::outs());
    llvm::outs().flush();
  }
  if (flags.json == "-") {
    writeJson(reports, runner.getDevice(), llvm::outs());
  } else if (flags.json.getNumOccurrences() != 0) {
    std::string text;
    llvm::raw_string_ostream os(text);
    writeJson(reports, runner.getDevice(), os);
    if (runtime::Status written = runtime::replaceFile(flags.json, {text});
        !written)
      return fail(written.message());
  }
  return getExitCode(reports, isChecked);
}
