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

namespace {
class ChainBuilder {
public:
  explicit ChainBuilder(const std::string &chip)
      : chain{.name = "chain", .chip = chip} {}

  void add(const ChainedCall &call);

  LaunchPlan chain;

private:
  using Places = std::vector<std::pair<Storage, uint32_t>>;

  std::optional<size_t> findResult(const ChainedCall &call,
                                   uint32_t index) const;
  Places placeArguments(const ChainedCall &call);
  void addSteps(const LaunchPlan &plan, const Places &places);

  /// Where the results of each call start, and those of the next.
  std::vector<size_t> firstResults = {0};
  /// A plan that is called again shares its code.
  std::map<const LaunchPlan *, size_t> firstCodeObjects;
};
} // namespace

/// The result of the chain that feeds an argument of `call`.
std::optional<size_t> ChainBuilder::findResult(const ChainedCall &call,
                                               uint32_t index) const {
  auto link = call.resultOfArgument.find(index);
  auto named = call.callOfArgument.find(index);
  size_t earlierCalls = firstResults.size() - 1;
  size_t source =
      named == call.callOfArgument.end() ? earlierCalls - 1 : named->second;
  if (link == call.resultOfArgument.end() || source >= earlierCalls)
    return std::nullopt;
  size_t result = firstResults[source] + link->second;
  const PlanArgument &argument = call.plan->arguments[index];
  if (result >= firstResults[source + 1] || argument.isParameter ||
      isInteger(argument.spec.elementType) ||
      argument.spec.getSizeBytes() != chain.results[result].getSizeBytes())
    return std::nullopt;
  return result;
}

/// Adds the arguments of `call` that the chain lacks, and returns where each
/// one lies.
ChainBuilder::Places ChainBuilder::placeArguments(const ChainedCall &call) {
  Places places;
  for (auto [index, argument] : llvm::enumerate(call.plan->arguments)) {
    if (std::optional<size_t> result = findResult(call, index)) {
      places.emplace_back(Storage::Result, *result);
    } else {
      places.emplace_back(Storage::Argument, chain.arguments.size());
      chain.arguments.push_back(argument);
    }
  }
  return places;
}

void ChainBuilder::addSteps(const LaunchPlan &plan, const Places &places) {
  auto [code, isNew] =
      firstCodeObjects.try_emplace(&plan, chain.codeObjects.size());
  if (isNew)
    llvm::append_range(chain.codeObjects, plan.codeObjects);
  uint64_t persistentStart =
      llvm::alignTo(chain.persistentBytes, kStorageAlignment);

  auto relocate = [&](Step step) {
    if (auto *launch = std::get_if<LaunchStep>(&step))
      launch->codeObject += code->second;
    forEachBuffer(step, [&](Buffer &buffer) {
      if (buffer.storage == Storage::Argument)
        std::tie(buffer.storage, buffer.index) = places[buffer.index];
      else if (buffer.storage == Storage::Result)
        buffer.index += firstResults.back();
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
  llvm::append_range(chain.constants, plan.constants);
  // The codes are compiled into the kernels, so those of all plans coincide.
  chain.assertions.resize(
      std::max(chain.assertions.size(), plan.assertions.size()));
  for (auto [all, message] : llvm::zip(chain.assertions, plan.assertions))
    if (all.find(message) == std::string::npos)
      all += (all.empty() ? "" : ", or ") + message;
  chain.persistentBytes = persistentStart + plan.persistentBytes;
  chain.workspaceBytes = std::max(chain.workspaceBytes, plan.workspaceBytes);
}

void ChainBuilder::add(const ChainedCall &call) {
  Places places = placeArguments(call);
  addSteps(*call.plan, places);
  for (const LaunchPlan *rival : call.rivals)
    addSteps(*rival, places);
  llvm::append_range(chain.results, call.plan->results);
  firstResults.push_back(chain.results.size());
}

LaunchPlan autosched::chainPlans(llvm::ArrayRef<ChainedCall> calls) {
  ChainBuilder builder(calls.front().plan->chip);
  for (const ChainedCall &call : calls)
    builder.add(call);
  return std::move(builder.chain);
}

LaunchPlan autosched::packResults(LaunchPlan plan) {
  std::vector<size_t> lastSteps(plan.results.size());
  for (auto [index, step] : llvm::enumerate(plan.callSteps))
    forEachBuffer(step, [&](Buffer &buffer) {
      if (buffer.storage == Storage::Result)
        lastSteps[buffer.index] = index;
    });

  uint64_t base = llvm::alignTo(plan.workspaceBytes, kStorageAlignment);
  std::vector<std::optional<uint64_t>> offsets(plan.results.size());
  std::map<uint64_t, uint32_t> liveResultAt;
  auto getBytes = [&](uint32_t result) {
    return llvm::alignTo(
        std::max<uint64_t>(plan.results[result].getSizeBytes(), 1),
        kStorageAlignment);
  };
  auto takeFirstGap = [&](uint32_t result) {
    uint64_t start = base;
    for (auto [offset, other] : liveResultAt)
      if (offset < start + getBytes(result))
        start = offset + getBytes(other);
    liveResultAt[start] = result;
    plan.workspaceBytes =
        std::max(plan.workspaceBytes, start + getBytes(result));
    return start;
  };
  for (auto [index, step] : llvm::enumerate(plan.callSteps)) {
    forEachBuffer(step, [&](Buffer &buffer) {
      if (buffer.storage != Storage::Result)
        return;
      std::optional<uint64_t> &offset = offsets[buffer.index];
      if (!offset)
        offset = takeFirstGap(buffer.index);
      buffer = {Storage::Workspace, 0, *offset + buffer.offsetBytes,
                buffer.sizeBytes};
    });
    std::erase_if(liveResultAt, [&](const auto &entry) {
      return lastSteps[entry.second] == index;
    });
  }
  plan.results.clear();
  return plan;
}
