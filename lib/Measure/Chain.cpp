//===- Chain.cpp - Joins launch plans -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/Chain.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace autosched;
using namespace autosched::runtime;

static constexpr uint64_t kStorageAlignment = 256;

static void forEachBuffer(Step &step,
                          llvm::function_ref<void(Buffer &)> visit) {
  if (auto *copy = std::get_if<CopyStep>(&step)) {
    visit(copy->source);
    visit(copy->target);
  } else if (auto *fill = std::get_if<FillStep>(&step)) {
    visit(fill->target);
  } else {
    for (KernelArgument &argument : std::get<LaunchStep>(step).arguments)
      if (auto *buffer = std::get_if<Buffer>(&argument))
        visit(*buffer);
  }
}

/// Adds the arguments of `call` that the chain lacks, and returns where each
/// one lies. The results of the call before start at `firstResult`.
static std::vector<std::pair<Storage, uint32_t>>
placeArguments(const ChainedCall &call, size_t firstResult, LaunchPlan &chain) {
  std::vector<std::pair<Storage, uint32_t>> places;
  for (auto [index, argument] : llvm::enumerate(call.plan->arguments)) {
    auto link = call.resultOfArgument.find(index);
    size_t result = link == call.resultOfArgument.end()
                        ? SIZE_MAX
                        : firstResult + link->second;
    if (result < chain.results.size() && !argument.isParameter &&
        !isInteger(argument.spec.elementType) &&
        argument.spec.getSizeBytes() == chain.results[result].getSizeBytes()) {
      places.emplace_back(Storage::Result, result);
    } else {
      places.emplace_back(Storage::Argument, chain.arguments.size());
      chain.arguments.push_back(argument);
    }
  }
  return places;
}

LaunchPlan autosched::chainPlans(llvm::ArrayRef<ChainedCall> calls) {
  LaunchPlan chain{.name = "chain", .chip = calls.front().plan->chip};
  size_t firstResult = 0;
  for (const ChainedCall &call : calls) {
    const LaunchPlan &plan = *call.plan;
    auto places = placeArguments(call, firstResult, chain);
    firstResult = chain.results.size();
    uint64_t persistentStart =
        llvm::alignTo(chain.persistentBytes, kStorageAlignment);

    auto relocate = [&](Step step) {
      if (auto *launch = std::get_if<LaunchStep>(&step))
        launch->codeObject += chain.codeObjects.size();
      forEachBuffer(step, [&](Buffer &buffer) {
        if (buffer.storage == Storage::Argument)
          std::tie(buffer.storage, buffer.index) = places[buffer.index];
        else if (buffer.storage == Storage::Result)
          buffer.index += firstResult;
        else if (buffer.storage == Storage::Constant)
          buffer.index += chain.constants.size();
        else if (buffer.storage == Storage::Persistent)
          buffer.offsetBytes += persistentStart;
      });
      return step;
    };
    llvm::append_range(chain.onceSteps,
                       llvm::map_range(plan.onceSteps, relocate));
    llvm::append_range(chain.callSteps,
                       llvm::map_range(plan.callSteps, relocate));
    llvm::append_range(chain.codeObjects, plan.codeObjects);
    llvm::append_range(chain.results, plan.results);
    llvm::append_range(chain.constants, plan.constants);
    llvm::append_range(chain.assertions, plan.assertions);
    chain.persistentBytes = persistentStart + plan.persistentBytes;
    chain.workspaceBytes = std::max(chain.workspaceBytes, plan.workspaceBytes);
  }
  return chain;
}
