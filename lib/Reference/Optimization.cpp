//===- Optimization.cpp - LLVM's optimizations, tuned for one run ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

/// Such code, the calls of a network, takes no time to run, but LLVM's time to
/// optimise it grows much faster than its length.
static bool isLongAndStraight(llvm::Function &function) {
  constexpr unsigned kMaxInstructions = 500;
  if (function.getInstructionCount() <= kMaxInstructions)
    return false;
  llvm::SmallVector<
      std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>>
      backEdges;
  llvm::FindFunctionBackedges(function, backEdges);
  return backEdges.empty();
}

void autosched::reference::optimize(llvm::Module &module,
                                    llvm::TargetMachine &machine) {
  for (llvm::Function &function : module) {
    bool isSkipped = isLongAndStraight(function);
    if (isSkipped)
      function.addFnAttr(llvm::Attribute::OptimizeNone);
    if (isSkipped || function.getName().starts_with(kLoopNamePrefix))
      function.addFnAttr(llvm::Attribute::NoInline);
  }

  // Every trip count is a constant, so unrolling would cost far more time than
  // it saves.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = false;
  tuning.LoopInterleaving = false;
  llvm::PassBuilder builder(&machine, tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}
