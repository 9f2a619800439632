//===- Session.h - A model on a device ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_MODEL_SESSION_H
#define AUTOSCHED_LIB_RUNTIME_MODEL_SESSION_H

#include "CallSequence.h"

#include <atomic>
#include <list>
#include <optional>

namespace autosched::runtime {

/// Like `fail`, for a mistake of the model's caller.
template <typename... Parts>
Failure refuse(const Parts &...parts) {
  return {concat(parts...), FailureKind::InvalidArgument};
}

/// A caller's memory.
struct Operand {
  void *data;
  uint64_t sizeBytes;
  bool isOnDevice;
  /// A result that is written only after the last step has read the inputs.
  bool overlapsInput = false;
};

/// What follows from the extents of a call. It lasts until the next are chosen.
struct CallSizes {
  std::span<const TensorSpec> results;
  uint64_t workspaceBytes;
};

/// Is told of each step of a call before that is queued.
struct StepObserver {
  void (*observe)(const char *kernel, void *context) = nullptr;
  void *context = nullptr;
};

/// Owns the code and memory of a plan, and queues its calls on the caller's
/// streams. The driver must be bound to the thread, and operands be checked.
class Session {
public:
  /// `plan` must outlive the session, which resizes it.
  Session(Driver &driver, LaunchPlan &plan, bool defersAssertions)
      : driver(driver), plan(plan), defersAssertions(defersAssertions),
        queue(driver) {}
  /// Prints a failed assertion that nobody has asked about.
  ~Session();

  Status load();

  /// After a failure, the parameter's value is lost.
  Status setParameter(uint32_t index, const Operand &value,
                      StreamHandle stream);
  /// State is read after the calls so far.
  Status readParameter(uint32_t index, std::string &bytes);
  /// Its address on the device.
  const void *getParameter(uint32_t index) const;

  /// Makes `call` use these extents.
  Result<CallSizes> chooseExtents(const std::vector<int64_t> &extents);
  /// `operands` are the inputs, and then the results that are no state.
  Status call(std::span<const Operand> operands,
              std::optional<Operand> lentWorkspace, StreamHandle stream,
              StepObserver observer);
  /// Waits for all calls, and reports a failed assertion. Once a call has been
  /// captured, that takes waiting for the whole device.
  Status synchronize();

private:
  /// An argument, a result or the workspace.
  struct Slot {
    DevicePointer address = 0;
    /// A parameter's value, or a copy of an operand that kernels cannot use.
    DeviceMemory memory;
  };

  DevicePointer locate(const Buffer &buffer) const;
  Status waitUntilIdle();
  /// Makes `memory` at least this large, and forgets graphs if it moves.
  Status reserve(DeviceMemory &memory, uint64_t sizeBytes);
  /// Points each slot at its operand, or at memory for a copy of it.
  Status placeOperands(std::span<const Operand> operands);
  Status enqueueCall(std::span<const Operand> operands, StreamHandle stream,
                     bool isCaptured, StepObserver observer);
  std::atomic_ref<uint32_t> getStatusWord() const {
    return std::atomic_ref(*static_cast<uint32_t *>(statusWord.get().onHost));
  }
  /// Waits for the calls that were not captured, and reports a failed assertion
  /// of any call, once.
  Status checkAssertions();

  Driver &driver;
  LaunchPlan &plan;
  bool defersAssertions;
  StepQueue queue;
  Owned<StreamHandle> ownStream;
  /// Follows the last call, if `isBusy`.
  Owned<EventHandle> lastCall;
  bool isBusy = false;
  /// Whether a caller's graph may run calls, on streams unknown to us.
  bool wasCaptured = false;

  /// The arguments, and then the results.
  std::vector<Slot> slots;
  /// The slot of each result. An update shares that of its argument.
  std::vector<size_t> resultSlots;
  /// The slot of each operand of a call, of which so many are inputs.
  std::vector<size_t> operandSlots;
  size_t numInputs = 0;
  std::vector<DeviceMemory> constants;
  DeviceMemory persistent;
  Slot workspace;
  /// Only a kernel that fails touches it, so it lies on the host, where looking
  /// at it costs a call nothing. Null if the plan has no assertions.
  Owned<MappedMemory> statusWord;
  bool ranOnceSteps = false;
  /// By their extents, the most recently used first.
  std::list<std::pair<std::vector<int64_t>, CallSequence>> sequences;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_MODEL_SESSION_H
