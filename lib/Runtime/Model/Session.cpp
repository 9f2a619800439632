//===- Session.cpp - A model on a device ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Session.h"
#include "../Plans/PlanBuffers.h"

#include <algorithm>
#include <cstdio>

namespace autosched::runtime {

/// What kernels assume of a pointer.
static constexpr uintptr_t alignmentBytes = 16;
/// The sets of extents whose steps and graphs are kept.
static constexpr size_t maxSequences = 64;

/// Kernels may read the first element even of an empty tensor.
static bool isUsedInPlace(const Operand &operand) {
  return operand.isOnDevice && operand.sizeBytes != 0 &&
         !operand.overlapsInput &&
         reinterpret_cast<uintptr_t>(operand.data) % alignmentBytes == 0;
}

static void *toAddress(DevicePointer pointer) {
  return reinterpret_cast<void *>(pointer);
}

Session::~Session() {
  Status status = synchronize();
  if (!status && status.failure().kind == FailureKind::AssertionFailed)
    std::fprintf(stderr,
                 "autosched runtime: error: a call of '%s' gave wrong results: "
                 "%s\n",
                 plan.name.c_str(), status.message().c_str());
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
  for (size_t i = 0; i < plan.arguments.size(); ++i)
    if (!plan.arguments[i].isParameter)
      operandSlots.push_back(i);
  numInputs = operandSlots.size();
  for (size_t i = 0; i < plan.results.size(); ++i)
    resultSlots.push_back(plan.arguments.size() + i);
  for (auto [argument, result] : plan.updates)
    resultSlots[result] = argument;
  for (size_t slot : resultSlots)
    if (slot >= plan.arguments.size() || !plan.arguments[slot].isParameter)
      operandSlots.push_back(slot);
  for (const std::string &bytes : plan.constants) {
    DeviceMemory &memory = constants.emplace_back();
    AUTOSCHED_TRY(memory.resize(driver, bytes.size()));
    AUTOSCHED_TRY(
        driver.upload(memory.get(), bytes.data(), bytes.size(), *stream));
  }
  AUTOSCHED_TRY(persistent.resize(driver, plan.persistentBytes));
  if (plan.assertions.empty())
    return {};
  Result<MappedMemory> word = driver.allocateMapped(sizeof(uint32_t));
  AUTOSCHED_TRY(word);
  statusWord = {driver, *word};
  getStatusWord() = 0;
  return {};
}

DevicePointer Session::locate(const Buffer &buffer) const {
  auto getBase = [&] {
    switch (buffer.storage) {
    case Storage::Argument:
      return slots[buffer.index].address;
    case Storage::Result:
      return slots[resultSlots[buffer.index]].address;
    case Storage::Constant:
      return constants[buffer.index].get();
    case Storage::Persistent:
      return persistent.get();
    case Storage::Workspace:
      return workspace.address;
    default:
      return statusWord.get().onDevice;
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
  // A length that grows with each call must not have each call wait.
  return memory.resize(driver,
                       std::max(sizeBytes, memory.getSizeBytes() / 2 * 3));
}

Status Session::setParameter(uint32_t index, const Operand &value,
                             StreamHandle stream) {
  Slot &slot = slots[index];
  ranOnceSteps &= plan.findUpdate(index) != nullptr;
  AUTOSCHED_TRY(waitUntilIdle());
  AUTOSCHED_TRY(reserve(slot.memory, value.sizeBytes));
  slot.address = slot.memory.get();
  AUTOSCHED_TRY(driver.copyAnywhere(toAddress(slot.address), value.data,
                                    value.sizeBytes, stream));
  return driver.synchronize(stream);
}

Status Session::readParameter(uint32_t index, std::string &bytes) {
  if (plan.findUpdate(index))
    AUTOSCHED_TRY(wasCaptured ? driver.synchronizeDevice() : waitUntilIdle());
  return driver.download(bytes.data(), slots[index].address, bytes.size(),
                         ownStream.get());
}

const void *Session::getParameter(uint32_t index) const {
  return toAddress(slots[index].address);
}

Result<CallSizes> Session::chooseExtents(const std::vector<int64_t> &extents) {
  auto known = std::ranges::find_if(
      sequences, [&](const auto &entry) { return entry.first == extents; });
  if (known != sequences.end()) {
    sequences.splice(sequences.begin(), sequences, known);
  } else {
    if (Status status = plan.resize(extents); !status)
      return refuse(status.message());
    Result<std::vector<Step>> steps = plan.unroll();
    if (!steps)
      return refuse(steps.failure().message);
    if (sequences.size() == maxSequences) {
      AUTOSCHED_TRY(waitUntilIdle());
      sequences.pop_back();
    }
    sequences.emplace_front(extents, CallSequence(plan, std::move(*steps)));
  }
  const CallSequence &sequence = sequences.front().second;
  return CallSizes{sequence.results, sequence.workspaceBytes};
}

Status Session::placeOperands(std::span<const Operand> operands) {
  // An update comes after its input, which is then copied to it if they differ.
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
                            StreamHandle stream, bool isCaptured,
                            StepObserver observer) {
  CallSequence &sequence = sequences.front().second;
  StepQueue::Locator locator = [this](const Buffer &buffer) {
    return locate(buffer);
  };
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
  if (isCaptured || observer.observe) {
    for (const Step &step : sequence.callSteps) {
      const auto *launch = std::get_if<LaunchStep>(&step);
      if (observer.observe && !isIdle(step))
        observer.observe(launch ? launch->kernel.c_str() : nullptr,
                         observer.context);
      AUTOSCHED_TRY(queue.enqueue({&step, 1}, locator, stream));
    }
  } else {
    if (sequence.observe(locator)) {
      if (sequence.hasGraphs())
        AUTOSCHED_TRY(waitUntilIdle());
      sequence.makeGraphs(queue, locator);
    }
    AUTOSCHED_TRY(sequence.enqueue(driver, queue, locator, stream));
  }
  return copyOperands(numInputs, operands.size());
}

Status Session::call(std::span<const Operand> operands,
                     std::optional<Operand> lentWorkspace, StreamHandle stream,
                     StepObserver observer) {
  bool usesHost = !std::ranges::all_of(operands, &Operand::isOnDevice);
  bool isCaptured = driver.isCapturing(stream);
  bool isReady = ranOnceSteps || (lentWorkspace && plan.onceSteps.empty());
  if (isCaptured && (usesHost || !isReady))
    return refuse("a call that is captured into a graph needs all tensors on "
                  "the device, and an earlier call outside the capture");
  // A call that waits must not take an earlier call's failure for its own.
  bool canFail = !plan.assertions.empty();
  bool waits = usesHost || (canFail && !defersAssertions);
  if (canFail && !isCaptured && (waits || getStatusWord() != 0))
    if (Status earlier = checkAssertions(); !earlier)
      return Failure{
          concat("an earlier call failed, so this one was not made: ",
                 earlier.message()),
          earlier.failure().kind};
  wasCaptured |= isCaptured;
  if (!lentWorkspace)
    AUTOSCHED_TRY(
        reserve(workspace.memory, sequences.front().second.workspaceBytes));
  workspace.address = lentWorkspace
                          ? reinterpret_cast<DevicePointer>(lentWorkspace->data)
                          : workspace.memory.get();
  AUTOSCHED_TRY(placeOperands(operands));
  // The caller orders the replays of its own graph.
  if (isCaptured)
    return enqueueCall(operands, stream, isCaptured, observer);

  if (isBusy)
    AUTOSCHED_TRY(driver.waitFor(lastCall.get(), stream));
  Status queued = enqueueCall(operands, stream, isCaptured, observer);
  Status recorded = queued ? driver.record(lastCall.get(), stream) : queued;
  if (!recorded) {
    // What was queued must not outlive the caller's tensors.
    (void)driver.synchronize(stream);
    return recorded;
  }
  isBusy = true;
  return waits ? checkAssertions() : Status();
}

static bool hasAssertions(const Step &step) {
  std::vector<Buffer> buffers = getBuffers(step);
  return std::ranges::count(buffers, Storage::StatusWord, &Buffer::storage);
}

Status Session::checkAssertions() {
  // A kernel that still ran would report its failure a second time.
  AUTOSCHED_TRY(waitUntilIdle());
  if (!statusWord.get().onHost)
    return {};
  Status status = decodeStatusWord(plan, getStatusWord().exchange(0));
  if (status)
    return {};
  // It may have been a run-once step that failed.
  if (std::ranges::any_of(plan.onceSteps, hasAssertions))
    ranOnceSteps = false;
  return Failure{status.message(), FailureKind::AssertionFailed};
}

Status Session::synchronize() {
  if (wasCaptured)
    AUTOSCHED_TRY(driver.synchronizeDevice());
  return checkAssertions();
}

} // namespace autosched::runtime
