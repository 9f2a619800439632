//===- ExecutorTests.cpp - Tests of the drivers and the executor ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "Runtime/Drivers/AmdCard.h"
#include "Runtime/Execution/StepQueue.h"
#include "autosched/Runtime/Compare.h"
#include "autosched/Runtime/Executor.h"

#include <thread>

namespace autosched::runtime::test {

static Status testDescribe(const Arguments &arguments) {
  auto driver = openDriver(parseDriverOptions(arguments));
  AUTOSCHED_TRY(driver);
  const DeviceProperties &device = (*driver)->getProperties();
  print(getName(device.driver),
        concat(device.name, ", ", device.chip, ", ", device.runtimeVersion));
  print("limits",
        concat(device.computeUnits, " CUs, wave ", device.waveSize, ", ",
               device.maxThreadsPerWorkgroup, " threads, LDS ",
               device.ldsBytesPerWorkgroup, ", ", device.clockKHz, " kHz, ",
               device.memoryBytes >> 30, " GiB, L2 ", device.l2CacheBytes));
  return {};
}
static Test describe("describe", testDescribe);

/// Takes the folder that stands for the root.
static Status testCard(const Arguments &arguments) {
  print("card", describeAmdCard(arguments.at(0)).value_or("none"));
  return {};
}
static Test card("card", testCard);

/// Builds a graph that squares mapped memory twice, and replays it.
static Status testGraph(const Arguments &arguments) {
  auto driver = openDriver(parseDriverOptions(arguments));
  AUTOSCHED_TRY(driver);
  LaunchPlan plan = makeSimplePlan(arguments[1], "multiply");
  plan.callSteps.push_back(Step(plan.callSteps.front()));
  StepQueue queue(**driver);
  AUTOSCHED_TRY(queue.load(plan));
  Result<StreamHandle> stream = (*driver)->createStream();
  AUTOSCHED_TRY(stream);
  Result<MappedMemory> memory =
      (*driver)->allocateMapped(numElements * sizeof(float));
  AUTOSCHED_TRY(memory);
  float &last = static_cast<float *>(memory->onHost)[numElements - 1];
  last = 3;
  Owned<GraphHandle> graph = queue.buildGraph(
      plan.callSteps, [&](const Buffer &) { return memory->onDevice; });
  if (!graph.get())
    return fail("there is no graph");
  print("built", concat(int(last)));
  AUTOSCHED_TRY((*driver)->replay(graph.get(), *stream));
  AUTOSCHED_TRY((*driver)->synchronizeDevice());
  print("replayed", concat(int(last)));
  return {};
}
static Test graph("graph", testGraph);

/// Runs the loaded plan, whose first result should be input * parameter *
/// scale.
static Status runAndCompare(Executor &executor,
                            const std::vector<HostTensor> &inputs, float scale,
                            Status (Executor::*run)() = &Executor::run) {
  AUTOSCHED_TRY((executor.*run)());
  Result<std::vector<HostTensor>> results = executor.readResults();
  AUTOSCHED_TRY(results);
  auto expected = getValues<float>(inputs[0]),
       weights = getValues<float>(inputs[1]);
  for (size_t i = 0; i < expected.size(); ++i)
    expected[i] *= weights[i] * scale;
  print("product",
        compareTensors(results->front(), makeTensor(ElementType::F32, expected))
            .message);
  if (results->size() > 1) {
    auto words = getValues<uint32_t>(results->back());
    print("patterns",
          words == std::vector<uint32_t>{0x01010101, 0x02030203, 0x04050607}
              ? "right"
              : "wrong");
  }
  return {};
}

/// Takes the arguments KIND CHIP LIBRARY [CODE-OBJECT].
static Status testExecute(const Arguments &arguments) {
  auto driver = openDriver(parseDriverOptions(arguments));
  AUTOSCHED_TRY(driver);
  Executor executor(**driver);
  auto load = [&](LaunchPlan plan) {
    if (arguments.size() > 3)
      plan.codeObjects = {readFile(arguments[3])};
    return executor.load(std::move(plan));
  };
  const std::string &chip = arguments[1];
  LaunchPlan plan = makeFullPlan(chip);
  std::vector<HostTensor> inputs = makeRandomInputs(plan.arguments, 1);
  AUTOSCHED_TRY(load(plan));
  AUTOSCHED_TRY(executor.setInputs(inputs));
  AUTOSCHED_TRY(runAndCompare(executor, inputs, 3));

  uint64_t seed = 2;
  inputs[1] = makeRandomInputs(plan.arguments, seed)[1];
  std::thread([&] {
    print("new parameter", executor.setInput(1, inputs[1]));
  }).join();
  AUTOSCHED_TRY(runAndCompare(executor, inputs, 3));
  for (size_t changed : {0, 0, 1, 0}) {
    inputs[changed] = makeRandomInputs(plan.arguments, ++seed)[changed];
    AUTOSCHED_TRY(executor.setInput(changed, inputs[changed]));
    AUTOSCHED_TRY(runAndCompare(executor, inputs, 3, &Executor::call));
  }
  Result<Timing> timing = executor.time();
  AUTOSCHED_TRY(timing);
  print("source", getName(timing->source));

  for (const char *kernel :
       {"multiply", "skip_last", "fail_assertion", "multiply", "fault"}) {
    AUTOSCHED_TRY(load(makeSimplePlan(chip, kernel)));
    print(kernel, runAndCompare(executor, inputs, 1));
  }
  return {};
}
static Test execute("execute", testExecute);

static Status testMisuse(const Arguments &arguments) {
  auto driver = openDriver(parseDriverOptions(arguments));
  AUTOSCHED_TRY(driver);
  Executor executor(**driver);
  LaunchPlan plan = makeSimplePlan(arguments[1], "multiply");
  print("no plan", executor.run());
  print("other chip", executor.load(makeSimplePlan("gfx803", "multiply")));
  print("no kernel", executor.load(makeSimplePlan(plan.chip, "absent")));
  print("after a failed load", executor.run());
  LaunchPlan damaged = plan;
  damaged.codeObjects[0].pop_back();
  print("bad code", executor.load(damaged));
  damaged = plan;
  damaged.workspaceBytes = uint64_t(1) << 40;
  print("too large", executor.load(damaged));

  AUTOSCHED_TRY(executor.load(plan));
  print("no input", executor.run());
  print("no results", executor.readResults());
  print("wrong type",
        executor.setInput(0, HostTensor({ElementType::F16, {2}})));
  print("wrong count", executor.setInputs({}));
  AUTOSCHED_TRY(executor.setInputs(makeRandomInputs(plan.arguments, 1)));
  print("no samples", executor.time({.samples = 0}));
  print("endless", executor.time({.warmupSamples = UINT32_MAX}));
  AUTOSCHED_TRY(executor.race(std::vector<StepList>{{0}}, {}));
  print("results of a race", executor.readResults());
  AUTOSCHED_TRY(executor.time());
  print("results of a timing", executor.readResults());
  return {};
}
static Test misuse("misuse", testMisuse);

static Status testTiming(const Arguments &arguments) {
  auto driver = openDriver(parseDriverOptions(arguments));
  AUTOSCHED_TRY(driver);
  Executor executor(**driver);
  auto time = [&](const char *label, const char *kernel,
                  const TimingOptions &options) -> Status {
    LaunchPlan plan = makeSimplePlan(arguments[1], kernel);
    std::vector<HostTensor> inputs = makeRandomInputs(plan.arguments, 1);
    AUTOSCHED_TRY(executor.load(plan));
    AUTOSCHED_TRY(executor.setInputs(inputs));
    Result<Timing> timing = executor.time(options);
    AUTOSCHED_TRY(timing);
    print(label, timing->str());
    HostTensor afterTiming, afterRun;
    AUTOSCHED_TRY(executor.readResult(0, afterTiming));
    AUTOSCHED_TRY(executor.run());
    AUTOSCHED_TRY(executor.readResult(0, afterRun));
    if (afterTiming.bytes != afterRun.bytes)
      return fail("a copy of the parameters differs from the original");
    return {};
  };
  AUTOSCHED_TRY(time("default", "multiply", {}));
  AUTOSCHED_TRY(time("budget", "multiply", {.budgetMs = 5}));
  AUTOSCHED_TRY(time("rotated", "multiply", {.rotateParameters = true}));
  AUTOSCHED_TRY(time("chosen", "multiply",
                     {.callsPerGraph = 6,
                      .samples = 300,
                      .warmupSamples = 2,
                      .flushBytes = 20000,
                      .parameterCopies = 3}));
  AUTOSCHED_TRY(time("jittery", "jittery", {.callsPerGraph = 1, .samples = 8}));
  AUTOSCHED_TRY(time("hopeless", "slow", {.bestUs = 300}));
  return time("close", "slow", {.budgetMs = 0, .bestUs = 400});
}
static Test timing("timing", testTiming);

} // namespace autosched::runtime::test
