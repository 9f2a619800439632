//===- Flags.h - The command line of autosched-run ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_RUN_FLAGS_H
#define AUTOSCHED_TOOLS_AUTOSCHED_RUN_FLAGS_H

#include "Runner.h"
#include "llvm/Support/CommandLine.h"

namespace autosched {

namespace cl = llvm::cl;

/// Constructing it registers the flags.
struct Flags {
  using DriverKind = runtime::DriverKind;

  /// Refuses values and combinations that the parser lets through.
  runtime::Status validate() const;
  /// Refuses an output that cannot be written, or would destroy another file
  /// of this run.
  runtime::Status checkFiles() const;
  /// All but `RunOptions::original`, which is yet to be read.
  RunOptions getRunOptions() const;
  bool isChecked() const { return check.getNumOccurrences() != 0; }
  bool isSaved() const { return save.getNumOccurrences() != 0; }

  cl::OptionCategory running{"Running"}, timing{"Timing, with --benchmark"};

  cl::opt<std::string> file{cl::Positional, cl::Required,
                            cl::desc("<lowered module>"), cl::cat(running)};
  cl::opt<std::string> entry{
      "entry", cl::value_desc("name"), cl::cat(running),
      cl::desc("The function to run (default: each public one in turn)")};
  cl::opt<DriverKind> on{
      "on", cl::init(DriverKind::Auto), cl::cat(running),
      cl::desc("Where to run"),
      cl::values(
          clEnumValN(DriverKind::Auto, "auto",
                     "a matching GPU, else the emulator (default)"),
          clEnumValN(DriverKind::Hip, "hip", "an AMD GPU"),
          clEnumValN(DriverKind::Cuda, "cuda", "an NVIDIA GPU"),
          clEnumValN(DriverKind::Emulator, "emulator", "the AMD emulator"))};
  cl::list<std::string> inputs{
      "input", cl::value_desc("x.npy"), cl::cat(running),
      cl::desc("Once per argument, in order; those left out are random")};
  cl::list<std::string> outputs{"output", cl::value_desc("y.npy"),
                                cl::cat(running),
                                cl::desc("Once per result, in order")};
  cl::list<int64_t> sizes{
      "sizes", cl::CommaSeparated, cl::value_desc("n,..."), cl::cat(running),
      cl::desc(
          "The dynamic extents of random inputs: one for each, or one for all "
          "(default: those that were tuned for)")};
  cl::opt<uint64_t> seed{"seed", cl::cat(running),
                         cl::desc("Seed of the random inputs (default: 0)")};
  cl::opt<std::string> check{
      "check", cl::value_desc("original.mlir"), cl::cat(running),
      cl::desc("Compare with the original module, run on the CPU")};
  cl::opt<double> tolerance{"tolerance", cl::cat(running),
                            cl::desc("Relative error that --check allows "
                                     "(default: by type and precision)")};
  cl::opt<bool> benchmark{
      "benchmark", cl::cat(running),
      cl::desc("Print the mean, standard deviation and median time of a call")};
  cl::opt<bool> hazards{
      "hazards", cl::cat(running),
      cl::desc(
          "Run in the emulator, and fail on races, missing waits and reads of "
          "unwritten memory (with --check, the emulator does so unless this is "
          "false)")};
  cl::opt<bool> counters{
      "counters", cl::cat(running),
      cl::desc("Run in the emulator, and print each kernel's counters")};
  cl::opt<std::string> save{
      "save", cl::value_desc("file"), cl::cat(running),
      cl::desc(
          "Run nothing, and write the function as a model for deployment")};
  cl::list<std::string> parameters{
      "parameter", cl::value_desc("w.npy"), cl::cat(running),
      cl::desc("With --save: once per parameter, in order; those left out are "
               "for the caller to set")};
  cl::opt<std::string> json{
      "json", cl::value_desc("file"), cl::cat(running),
      cl::desc("Also write the outcome as JSON; - is standard output")};

  cl::opt<uint32_t> callsPerGraph{
      "calls-per-graph", cl::cat(timing),
      cl::desc("Calls in the graph that each sample replays")};
  cl::opt<uint32_t> samples{"samples", cl::cat(timing),
                            cl::desc("Replays to time")};
  cl::opt<uint32_t> warmupSamples{"warmup-samples", cl::cat(timing),
                                  cl::desc("Replays to drop before those")};
  cl::opt<double> budgetMs{
      "budget-ms", cl::init(runtime::TimingOptions().budgetMs), cl::cat(timing),
      cl::desc("Time to fill with samples, unless --samples is given")};
  cl::opt<bool> rotateParameters{
      "rotate-parameters", cl::cat(timing),
      cl::desc("Make parameters come from memory, not from a warm cache")};
  cl::opt<uint32_t> parameterCopies{
      "parameter-copies", cl::cat(timing),
      cl::desc("Copies of the parameters that the calls take in turn")};
  cl::opt<uint64_t> flushBytes{
      "flush-bytes", cl::cat(timing),
      cl::desc("Scratch memory to overwrite before each sample")};
};

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_RUN_FLAGS_H
