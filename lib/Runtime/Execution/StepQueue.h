//===- StepQueue.h - Queues the steps of a plan on a stream ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_EXECUTION_STEPQUEUE_H
#define AUTOSCHED_LIB_RUNTIME_EXECUTION_STEPQUEUE_H

#include "../Drivers/DeviceResources.h"
#include "autosched/Runtime/LaunchPlan.h"

#include <functional>
#include <map>

namespace autosched::runtime {

/// Holds the kernels of one plan.
class StepQueue {
public:
  using Locator = std::function<DevicePointer(const Buffer &)>;

  explicit StepQueue(Driver &driver) : driver(driver) {}

  /// Loads the code of `plan` in place of the last one's.
  Status load(const LaunchPlan &plan);
  Status enqueue(std::span<const Step> steps, const Locator &locate,
                 StreamHandle stream);
  /// Makes a graph of `steps`, which must all be launches. Holds null if the
  /// driver cannot.
  Owned<GraphHandle> buildGraph(std::span<const Step> steps,
                                const Locator &locate);

private:
  /// What a `KernelLaunch` points to.
  struct Arguments {
    std::vector<uint64_t> values;
    std::vector<void *> addresses;
  };
  struct Module {
    Owned<ModuleHandle> handle;
    std::map<std::string, KernelHandle> kernels;
  };

  KernelLaunch describe(const LaunchStep &step, const Locator &locate,
                        Arguments &arguments) const;
  Status enqueue(const LaunchStep &step, const Locator &locate,
                 StreamHandle stream);
  Status enqueue(const CopyStep &step, const Locator &locate,
                 StreamHandle stream);
  Status enqueue(const FillStep &step, const Locator &locate,
                 StreamHandle stream);

  Driver &driver;
  std::vector<Module> modules;
};

/// Makes a graph of what `enqueue` queues on `stream`, and runs none of it.
/// Holds null if the driver cannot.
Owned<GraphHandle> captureGraph(Driver &driver, StreamHandle stream,
                                const std::function<Status()> &enqueue);

/// The failure that the value of a plan's status word stands for, if any.
Status decodeStatusWord(const LaunchPlan &plan, uint32_t word);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_EXECUTION_STEPQUEUE_H
