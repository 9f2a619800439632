//===- Harness.cpp - What the runtime's tests share -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <elf.h>
#include <fstream>
#include <iostream>
#include <map>

namespace autosched::runtime::test {

static auto &getTests() {
  static std::map<std::string, Status (*)(const Arguments &)> tests;
  return tests;
}

Test::Test(const char *name, Status (*run)(const Arguments &)) {
  getTests()[name] = run;
}

void print(std::string_view label, std::string_view text) {
  std::cout << label << ": " << text << std::endl;
}

void print(std::string_view label, const Status &status) {
  constexpr const char *kinds[] = {"error",   "wrong result", "crash",
                                   "timeout", "lost",         "out of memory"};
  print(label, status ? "ok"
                      : concat(kinds[size_t(status.failure().kind)], ": ",
                               status.message()));
}

std::string readFile(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

DriverOptions parseDriverOptions(const Arguments &arguments) {
  return {parseDriverKind(arguments.at(0)).value(), arguments.at(1),
          arguments.size() > 2 ? arguments[2] : ""};
}

/// The least that the mock drivers take for a code object.
static std::string makeCodeObject(const std::string &chip) {
  if (chip.starts_with("sm_"))
    return concat(".target ", chip, " {}");
  Elf64_Ehdr header = {.e_ident = ELFMAG "\2", .e_machine = EM_AMDGPU};
  return {reinterpret_cast<const char *>(&header), sizeof(header)};
}

static constexpr uint64_t tensorBytes = numElements * sizeof(float);

static Buffer getWhole(Storage storage, uint32_t index = 0) {
  return {storage, index, 0, tensorBytes};
}

static LaunchStep makeLaunch(const std::string &kernel, Buffer input,
                             Buffer weights, Buffer output) {
  return {.kernel = kernel,
          .grid = {16, 1, 1},
          .block = {64, 1, 1},
          .arguments = {input, weights, output,
                        Buffer{Storage::StatusWord, 0, 0, 4},
                        Scalar{numElements, 4}}};
}

LaunchPlan makeSimplePlan(const std::string &chip, const std::string &kernel) {
  TensorSpec spec = {ElementType::F32, {numElements}};
  return {.name = kernel,
          .chip = chip,
          .codeObjects = {makeCodeObject(chip)},
          .arguments = {{spec}, {spec, /*isParameter=*/true}},
          .results = {spec},
          .callSteps = {makeLaunch(kernel, getWhole(Storage::Argument, 0),
                                   getWhole(Storage::Argument, 1),
                                   getWhole(Storage::Result))},
          .assertions = {"first assertion", "second assertion"}};
}

LaunchPlan makeFullPlan(const std::string &chip) {
  LaunchPlan plan = makeSimplePlan(chip, "multiply");
  std::vector<float> threes(numElements, 3);
  plan.arguments[1].hints = {.fanIn = 12, .minInteger = -5, .maxInteger = 5};
  plan.results.push_back({ElementType::I32, {3}});
  plan.constants.emplace_back(reinterpret_cast<char *>(threes.data()),
                              tensorBytes);
  plan.persistentBytes = tensorBytes;
  plan.workspaceBytes = 256 + tensorBytes;
  Buffer scaled = getWhole(Storage::Persistent);
  Buffer product = {Storage::Workspace, 0, 256, tensorBytes};
  LaunchStep prepare = makeLaunch("multiply", getWhole(Storage::Argument, 1),
                                  getWhole(Storage::Constant), scaled);
  prepare.dynamicLdsBytes = 128;
  plan.onceSteps = {prepare};
  plan.callSteps = {
      makeLaunch("multiply", getWhole(Storage::Argument, 0), scaled, product),
      CopyStep{product, getWhole(Storage::Result)},
      FillStep{{Storage::Result, 1, 0, 4}, {0x01, 1}},
      FillStep{{Storage::Result, 1, 4, 4}, {0x0203, 2}},
      FillStep{{Storage::Result, 1, 8, 4}, {0x04050607, 4}}};
  return plan;
}

} // namespace autosched::runtime::test

int main(int argc, char **argv) {
  using namespace autosched::runtime;
  auto test = test::getTests().find(argc > 1 ? argv[1] : "");
  Status status = test == test::getTests().end()
                      ? fail("no such test")
                      : test->second({argv + 2, argv + argc});
  if (!status)
    test::print("failed", status);
  return !status;
}
