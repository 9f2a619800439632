//===- Flags.cpp - The command line of autosched-run ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Flags.h"
#include "autosched/Runtime/Files.h"

#include <cmath>

using namespace autosched;
using runtime::fail;

runtime::Status Flags::validate() const {
  if (!(tolerance >= 0 && std::isfinite(tolerance.getValue())))
    return fail("--tolerance must be finite and not negative");
  if ((counters || hazards) &&
      (on == DriverKind::Hip || on == DriverKind::Cuda))
    return fail("--counters and --hazards need the emulator, not a GPU");
  if (llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
    return fail("--sizes must not be negative");
  if (isSaved() && (benchmark || !check.empty() || !json.empty() ||
                    !inputs.empty() || !outputs.empty()))
    return fail(
        "--save runs nothing, so it takes none of --benchmark, --check, "
        "--input, --json and --output");
  if (!isSaved() && !parameters.empty())
    return fail(
        "--parameter needs --save; to run, give each argument by --input");
  return checkFiles();
}

runtime::Status Flags::checkFiles() const {
  std::vector<std::string> written(outputs.begin(), outputs.end());
  written.insert(written.end(), {save, json == "-" ? "" : json.getValue()});
  std::vector<std::string> read(inputs.begin(), inputs.end());
  llvm::append_range(read, parameters);
  for (const cl::opt<std::string> *module : {&file, &check})
    read.push_back(*module == "-" ? "/dev/stdin" : module->getValue());
  return runtime::checkOutputs(written, read);
}

template <typename T>
static std::optional<T> ifGiven(const cl::opt<T> &flag) {
  if (flag.getNumOccurrences() == 0)
    return std::nullopt;
  return flag.getValue();
}

RunOptions Flags::getRunOptions() const {
  RunOptions options{.driver = on,
                     .inputs = {inputs.begin(), inputs.end()},
                     .outputs = {outputs.begin(), outputs.end()},
                     .seed = seed,
                     .sizes = {sizes.begin(), sizes.end()},
                     .tolerance = ifGiven(tolerance)};
  options.checksHazards = ifGiven(hazards).value_or(isChecked());
  options.countsEvents = counters;
  if (counters || hazards)
    options.driver = DriverKind::Emulator;
  if (benchmark)
    options.timing = {.callsPerGraph = ifGiven(callsPerGraph),
                      .samples = ifGiven(samples),
                      .warmupSamples = ifGiven(warmupSamples),
                      .budgetMs = budgetMs,
                      .rotateParameters = rotateParameters,
                      .flushBytes = ifGiven(flushBytes),
                      .parameterCopies = ifGiven(parameterCopies)};
  return options;
}
