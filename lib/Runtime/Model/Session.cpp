//===- Session.cpp - A model on a device ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Session.h"

#include <algorithm>

namespace autosched::runtime {

/// What kernels assume of a pointer.
static constexpr uintptr_t alignmentBytes = 16;
/// The sets of extents whose steps and graphs are kept.
static constexpr size_t maxSequences = 64;

/// Kernels may read the first element even of an empty tensor.
static bool isUsedInPlace(const Operand &operand) {
  return operand.isOnDevice && operand.sizeBytes != 0 &&
         reinterpret_cast<uintptr_t>(operand.data) % alignmentBytes == 0;
}

static void *toAddress(DevicePointer pointer) {
  return reinterpret_cast<void *>(pointer);
}

Status Session::load() {
  Result<StreamHandle> stream = driver.createStream();
  AUTOSCHED_TRY(stream);
  ownStream = {driver, *stream};
  Result<EventHandle> event = driver.createEvent();
  AUTOSCHED_TRY(event);
  lastCall = {driver, *event};
  AUTOSCHED_TRY(queue.load(plan));

  slots.resize(plan.arguments.size() + plan.results.size());
  for (size_t i = 0; i < slots.size(); ++i)
    if (i >= plan.arguments.size() || !plan.arguments[i].isParameter)
      operandSlots.push_back(i);
  for (const std::string &bytes : plan.constants) {
    DeviceMemory &memory = constants.emplace_back();
    AUTOSCHED_TRY(memory.resize(driver, bytes.size()));
    AUTOSCHED_TRY(
        driver.upload(memory.get(), bytes.data(), bytes.size(), *stream));
  }
  AUTOSCHED_TRY(persistent.resize(driver, plan.persistentBytes));
  uint32_t word = 0;
  AUTOSCHED_TRY(statusWord.resize(driver, sizeof(word)));
  return driver.upload(statusWord.get(), &word, sizeof(word), *stream);
}

DevicePointer Session::locate(const Buffer &buffer) const {
  auto getBase = [&] {
    switch (buffer.storage) {
    case Storage::Argument:
      return slots[buffer.index].address;
    case Storage::Result:
      return slots[plan.arguments.size() + buffer.index].address;
    case Storage::Constant:
      return constants[buffer.index].get();
    case Storage::Persistent:
      return persistent.get();
    case Storage::Workspace:
      return workspace.get();
    default:
      return statusWord.get();
    }
  };
  return getBase() + buffer.offsetBytes;
}

Status Session::waitUntilIdle() {
  if (isBusy)
    AUTOSCHED_TRY(driver.synchronize(lastCall.get()));
  isBusy = false;
  return {};
}

Status Session::reserve(DeviceMemory &memory, uint64_t sizeBytes) {
  if (memory.get() && sizeBytes <= memory.getSizeBytes())
    return {};
  AUTOSCHED_TRY(waitUntilIdle());
  for (auto &[extents, sequence] : sequences)
    sequence.dropGraphs();
  return memory.resize(driver, sizeBytes);
}

Status Session::setParameter(uint32_t index, const Operand &value,
                             StreamHandle stream) {
  Slot &slot = slots[index];
  ranOnceSteps = false;
  AUTOSCHED_TRY(waitUntilIdle());
  AUTOSCHED_TRY(reserve(slot.memory, value.sizeBytes));
  slot.address = slot.memory.get();
  AUTOSCHED_TRY(driver.copyAnywhere(toAddress(slot.address), value.data,
                                    value.sizeBytes, stream));
  return driver.synchronize(stream);
}

Status Session::readParameter(uint32_t index, std::string &bytes) {
  return driver.download(bytes.data(), slots[index].address, bytes.size(),
                         ownStream.get());
}

Result<std::span<const TensorSpec>>
Session::chooseExtents(const std::vector<int64_t> &extents) {
  auto known = std::ranges::find_if(
      sequences, [&](const auto &entry) { return entry.first == extents; });
  if (known != sequences.end()) {
    sequences.splice(sequences.begin(), sequences, known);
  } else {
    if (Status status = plan.resize(extents); !status)
      return refuse(status.message());
    if (sequences.size() == maxSequences) {
      AUTOSCHED_TRY(waitUntilIdle());
      sequences.pop_back();
    }
    sequences.emplace_front(extents, plan);
  }
  return std::span<const TensorSpec>(sequences.front().second.results);
}

Status Session::placeOperands(std::span<const Operand> operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    Slot &slot = slots[operandSlots[i]];
    slot.address = reinterpret_cast<DevicePointer>(operands[i].data);
    if (isUsedInPlace(operands[i]))
      continue;
    AUTOSCHED_TRY(reserve(slot.memory, operands[i].sizeBytes));
    slot.address = slot.memory.get();
  }
  return {};
}

Status Session::enqueueCall(std::span<const Operand> operands,
                            StreamHandle stream, bool isCaptured) {
  CallSequence &sequence = sequences.front().second;
  StepQueue::Locator locator = [this](const Buffer &buffer) {
    return locate(buffer);
  };
  size_t numInputs = operands.size() - plan.results.size();
  auto copyOperands = [&](size_t first, size_t end) -> Status {
    for (size_t i = first; i < end; ++i) {
      void *source = operands[i].data;
      void *target = toAddress(slots[operandSlots[i]].address);
      if (i >= numInputs)
        std::swap(source, target);
      if (source != target)
        AUTOSCHED_TRY(
            driver.copyAnywhere(target, source, operands[i].sizeBytes, stream));
    }
    return {};
  };

  if (!ranOnceSteps)
    AUTOSCHED_TRY(queue.enqueue(sequence.onceSteps, locator, stream));
  ranOnceSteps = true;
  AUTOSCHED_TRY(copyOperands(0, numInputs));
  if (isCaptured) {
    AUTOSCHED_TRY(queue.enqueue(sequence.callSteps, locator, stream));
  } else {
    sequence.prepareGraphs(driver, queue, locator, ownStream.get());
    AUTOSCHED_TRY(sequence.enqueue(driver, queue, locator, stream));
  }
  return copyOperands(numInputs, operands.size());
}

Status Session::call(std::span<const Operand> operands, StreamHandle stream) {
  bool usesHost = !std::ranges::all_of(operands, &Operand::isOnDevice);
  bool isCaptured = driver.isCapturing(stream);
  if (isCaptured && (usesHost || !ranOnceSteps))
    return refuse("a call that is captured into a graph needs all tensors on "
                  "the device, and an earlier call outside the capture");
  AUTOSCHED_TRY(reserve(workspace, sequences.front().second.workspaceBytes));
  AUTOSCHED_TRY(placeOperands(operands));
  // The caller orders the replays of its own graph.
  if (isCaptured)
    return enqueueCall(operands, stream, isCaptured);

  if (isBusy)
    AUTOSCHED_TRY(driver.waitFor(lastCall.get(), stream));
  Status queued = enqueueCall(operands, stream, isCaptured);
  Status recorded = queued ? driver.record(lastCall.get(), stream) : queued;
  if (!recorded) {
    // What was queued must not outlive the caller's tensors.
    (void)driver.synchronize(stream);
    return recorded;
  }
  isBusy = true;
  bool waits = usesHost || (!plan.assertions.empty() && !defersAssertions);
  return waits ? synchronize() : Status();
}

Status Session::checkAssertions() {
  uint32_t word = 0, cleared = 0;
  AUTOSCHED_TRY(
      driver.download(&word, statusWord.get(), sizeof(word), ownStream.get()));
  Status status = decodeStatusWord(plan, word);
  if (status)
    return {};
  // It may have been a run-once step that failed.
  ranOnceSteps = false;
  AUTOSCHED_TRY(driver.upload(statusWord.get(), &cleared, sizeof(cleared),
                              ownStream.get()));
  return Failure{status.message(), FailureKind::AssertionFailed};
}

Status Session::synchronize() {
  AUTOSCHED_TRY(waitUntilIdle());
  return plan.assertions.empty() ? Status() : checkAssertions();
}

} // namespace autosched::runtime
