//===- Harness.h - What the runtime's tests share -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `autosched-runtime-test NAME [ARGUMENT...]` runs one test, which prints what
// it finds for FileCheck.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TEST_RUNTIME_INPUTS_HARNESS_H
#define AUTOSCHED_TEST_RUNTIME_INPUTS_HARNESS_H

#include "autosched/Runtime/Driver.h"
#include "autosched/Runtime/LaunchPlan.h"

#include <cstring>

namespace autosched::runtime::test {

using Arguments = std::vector<std::string>;

/// Defining one registers a test.
struct Test {
  Test(const char *name, Status (*run)(const Arguments &));
};

void print(std::string_view label, std::string_view text);
/// Prints `ok`, or the failure's kind and message.
void print(std::string_view label, const Status &status);

std::string readFile(const std::string &path);

/// From the arguments KIND CHIP [LIBRARY].
DriverOptions parseDriverOptions(const Arguments &arguments);

inline constexpr int64_t numElements = 1000;

/// A plan that launches one of the kernels of FakeGpu.cpp. With `multiply`, its
/// result is the product of an input and a parameter.
LaunchPlan makeSimplePlan(const std::string &chip, const std::string &kernel);

/// A plan that uses every kind of step and of storage. It computes
/// input * (parameter * 3), and a second result that is filled with patterns.
LaunchPlan makeFullPlan(const std::string &chip);

template <typename T>
HostTensor makeTensor(ElementType type, const std::vector<T> &values) {
  HostTensor tensor(
      {type, {int64_t(values.size() * sizeof(T) / getSizeBytes(type))}});
  std::memcpy(tensor.bytes.data(), values.data(), tensor.bytes.size());
  return tensor;
}

template <typename T>
std::vector<T> getValues(const HostTensor &tensor) {
  std::vector<T> values(tensor.bytes.size() / sizeof(T));
  std::memcpy(values.data(), tensor.bytes.data(), tensor.bytes.size());
  return values;
}

} // namespace autosched::runtime::test

#endif // AUTOSCHED_TEST_RUNTIME_INPUTS_HARNESS_H
