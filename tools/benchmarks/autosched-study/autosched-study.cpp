//===- autosched-study.cpp - Judges strategies and cost models ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Calibration.h"
#include "Comparison.h"
#include "Coverage.h"
#include "SweepScores.h"
#include "autosched/Cost/Features.h"
#include "autosched/Graph/Passes.h"
#include "autosched/Pipeline/Registration.h"
#include "autosched/Pipeline/Stages.h"
#include "autosched/Search/Passes.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace autosched;
namespace cl = llvm::cl;

namespace {
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::SubCommand compare{"compare", "Compare strategies on a GPU"};
  cl::SubCommand sweeps{"sweeps", "Score the models on recorded sweeps"};
  cl::SubCommand calibrate{"calibrate", "Fit the analytical model to sweeps"};
  cl::SubCommand features{"features", "List the learned model's features"};
  cl::SubCommand tiles{"tiles", "Look for recorded winners in the space"};
  cl::SubCommandGroup reading{&tiles, &compare, &sweeps, &calibrate};
  cl::SubCommandGroup searching{&compare, &sweeps};

  cl::list<std::string> files{cl::Positional, cl::OneOrMore, cl::sub(reading),
                              cl::desc("<file>..."), cl::cat(category)};
  cl::opt<unsigned> seeds{"seeds", cl::init(3), cl::sub(searching),
                          cl::cat(category),
                          cl::desc("How often to repeat each search")};

  cl::list<std::string> entries{
      "entries", cl::CommaSeparated, cl::sub(compare), cl::cat(category),
      cl::desc("The functions whose tasks to search (default: all)")};
  cl::opt<unsigned> trials{"trials", cl::init(100), cl::sub(compare),
                           cl::cat(category),
                           cl::desc("The default strategy's budget per task")};
  cl::opt<std::string> device{"device", cl::sub(compare), cl::cat(category),
                              cl::desc("As for --autosched")};
  cl::opt<std::string> on{"on", cl::init("auto"), cl::sub(compare),
                          cl::cat(category), cl::desc("As for --autosched")};
  cl::opt<unsigned> jobs{"jobs", cl::sub(compare), cl::cat(category),
                         cl::desc("As for --autosched")};

  cl::opt<std::string> trace{
      "trace", cl::sub(compare), cl::cat(category),
      cl::desc("A file to list every trial and finalist in, as TSV")};

  cl::opt<StrategyKind> strategy{
      "strategy",
      cl::init(StrategyKind::Evolution),
      cl::sub(sweeps),
      cl::cat(category),
      cl::desc("How to search"),
      cl::values(
          clEnumValN(StrategyKind::Evolution, "evolution", "the default"),
          clEnumValN(StrategyKind::Random, "random", "uniformly"),
          clEnumValN(StrategyKind::Exhaustive, "exhaustive",
                     "in the analytical model's order"))};
  cl::opt<bool> fitted{
      "fitted", cl::sub(sweeps), cl::cat(category),
      cl::desc("Score the problems that are not held out instead")};
  cl::opt<bool> each{"each", cl::sub(sweeps), cl::cat(category),
                     cl::desc("Also print a row for each sweep")};
};
} // namespace

static LogicalResult refuse(const Twine &problem) {
  llvm::WithColor::error(llvm::errs(), "autosched-study") << problem << "\n";
  return failure();
}

/// Joins the files, and keeps the functions that are asked for.
static OwningOpRef<ModuleOp> readProgram(const Flags &flags,
                                         MLIRContext &context) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  for (const std::string &path : flags.files) {
    auto part = parseSourceFile<ModuleOp>(path, &context);
    if (!part)
      return nullptr;
    module->getBody()->getOperations().splice(module->getBody()->end(),
                                              part->getBody()->getOperations());
  }
  for (const std::string &entry : flags.entries)
    if (!module->lookupSymbol(entry)) {
      (void)refuse("there is no function @" + entry);
      return nullptr;
    }
  if (!flags.entries.empty())
    for (auto function : module->getOps<func::FuncOp>())
      if (!llvm::is_contained(flags.entries, function.getSymName()))
        function.setPrivate();
  return failed(module->verify()) ? nullptr : std::move(module);
}

static LogicalResult compare(const Flags &flags) {
  DialectRegistry registry;
  autosched::registerAllDialects(registry);
  createSearchPass()->getDependentDialects(registry);
  MLIRContext context(registry);
  context.loadDialect<transform::TransformDialect>();
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  OwningOpRef<ModuleOp> module = readProgram(flags, context);
  if (!module)
    return failure();
  auto stages = PassManager::on<ModuleOp>(&context);
  stages.addPass(createSymbolDCEPass());
  addFrontEndStages(stages, {});
  if (failed(stages.run(*module)))
    return failure();
  return compareStrategies(
      *module, {.device = {flags.device}, .on = flags.on, .jobs = flags.jobs},
      flags.trials, flags.seeds, flags.trace);
}

static LogicalResult run(const Flags &flags) {
  constexpr unsigned maxSeeds = 1000, maxTrials = 1'000'000;
  if (cl::SubCommand::getTopLevel())
    return refuse("expected a command; --help lists them");
  if (flags.seeds < 1 || flags.seeds > maxSeeds)
    return refuse("--seeds must be from 1 to " + Twine(maxSeeds));
  if (flags.trials < 1 || flags.trials > maxTrials)
    return refuse("--trials must be from 1 to " + Twine(maxTrials));
  if (flags.compare)
    return compare(flags);
  if (flags.tiles) {
    llvm::Error error = printTileCoverage(flags.files);
    return error ? refuse(llvm::toString(std::move(error))) : success();
  }
  if (flags.features) {
    llvm::outs() << "| Feature | Meaning |\n|---|---|\n";
    for (auto [name, meaning] : describeFeatures())
      llvm::outs() << "| `" << name << "` | " << meaning << " |\n";
    return success();
  }

  std::vector<SweepSet> sets;
  for (const std::string &path : flags.files)
    if (llvm::Error error = readSweeps(path).moveInto(sets.emplace_back()))
      return refuse(llvm::toString(std::move(error)));
  if (flags.calibrate)
    calibrate(sets);
  else
    printScores(sets, {flags.strategy, flags.seeds, flags.fitted, flags.each});
  return success();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv,
                              "Judges strategies and cost models\n");
  return failed(run(flags));
}
