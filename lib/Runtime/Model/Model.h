//===- Model.h - A saved model that can be called -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_MODEL_MODEL_H
#define AUTOSCHED_LIB_RUNTIME_MODEL_MODEL_H

#include "Session.h"
#include "autosched/Runtime/SavedModel.h"
#include "autosched/Runtime/Timing.h"

namespace autosched::runtime {

/// A caller's tensor, not yet checked.
struct TensorView {
  ElementType elementType;
  std::span<const int64_t> shape;
  void *data;
  bool isOnDevice;

  TensorSpec getSpec() const {
    return {elementType, {shape.begin(), shape.end()}};
  }
};

/// Checks what a caller passes, and keeps the parameters on the host until
/// there is a device. autosched-c/Runtime.h describes each operation.
class Model {
public:
  explicit Model(SavedModel saved);
  ~Model() { detach(); }

  const LaunchPlan &getPlan() const { return saved.plan; }
  std::map<std::string, std::string> &getMetadata() { return saved.metadata; }
  bool isSet(size_t index) const {
    return index < argumentTypes.size() && saved.parameters.contains(index);
  }
  Result<std::string> serialize();

  Status attach(DriverOptions options, bool defersAssertions);
  /// Attaches the model if it is not yet.
  Result<std::shared_ptr<Driver>> getDriver();

  Status setParameter(size_t index, const TensorView &value,
                      StreamHandle stream);
  Result<SavedParameter> readParameter(size_t index);
  Result<CallSizes> inferSizes(std::span<const TensorView> inputs);
  Result<TensorSpec> inferResult(std::span<const TensorView> inputs,
                                 size_t index);
  Status call(std::span<const TensorView> inputs,
              std::span<const TensorView> results,
              std::optional<Operand> workspace, StreamHandle stream);
  Status synchronize();
  /// With no `inputs`, they are random.
  Result<Timing> benchmark(std::optional<std::span<const TensorView>> inputs,
                           StreamHandle stream, const TimingOptions &options);

  /// The signature, with its dynamic extents. It never changes.
  std::vector<TensorSpec> argumentTypes, resultTypes;
  /// The argument that each input is.
  std::vector<uint32_t> inputArguments;
  /// The input that each result updates, if any.
  std::vector<std::optional<size_t>> updatedInputs;
  StepObserver observer;

private:
  using Parameters = std::map<uint32_t, SavedParameter>;

  Status attachByDefault() { return session ? Status() : attach({}, false); }
  void detach();
  /// Returns the parameters with their bytes, wherever they are.
  Result<Parameters> readParameters();
  /// Refuses operands that overlap, or notes that they do where they may.
  Status checkMemory(std::span<Operand> operands) const;
  /// Checks `inputs`. Dynamic extents that neither they nor a parameter give
  /// are those that were tuned for.
  Result<std::vector<int64_t>>
  getExtents(std::optional<std::span<const TensorView>> inputs) const;

  /// Once there is a session, the parameters here have no bytes.
  SavedModel saved;
  std::vector<int64_t> tunedExtents;
  /// The plan's number for each result. Callers do not see those of state.
  std::vector<size_t> planResults;
  std::shared_ptr<Driver> driver;
  std::unique_ptr<Session> session;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_MODEL_MODEL_H
