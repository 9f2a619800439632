//===- Reproducer.cpp - Commands that repeat a candidate's fault ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reproducer.h"
#include "autosched/Search/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace autosched;
using llvm::formatv;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

/// `llvm::sys::printArg` would let the shell run what is between backquotes.
static std::string quoteForShell(StringRef word) {
  return "'" + llvm::join(llvm::split(word, '\''), "'\\''") + "'";
}

/// Options of a pass have no escapes, but three kinds of bracket.
static std::string quoteForPass(StringRef value) {
  if (value.find_first_of(" \t\n\"'{}") == StringRef::npos)
    return value.str();
  if (!value.contains('"'))
    return "\"" + value.str() + "\"";
  return value.contains('\'') ? "{" + value.str() + "}"
                              : "'" + value.str() + "'";
}

static std::string getOptions(const Setup &setup, StringRef folder) {
  const SearchOptions &given = setup.options;
  std::string options = setup.gpu ? "measure=device" : "measure=model";
  auto add = [&](StringRef name, StringRef value) {
    if (!value.empty())
      options += formatv(" {0}={1}", name, quoteForPass(value));
  };
  if (setup.gpu) {
    add("on", runtime::getName(setup.gpu->driver));
    add("seed", std::to_string(given.seed));
    add("timeout", given.timeout);
    add("workers", given.workers);
  }
  add("compilers", given.compilers);
  add("schedules", folder);
  return options;
}

void autosched::addReproducer(const TuningTask &task, Setup &setup,
                              TrialRecord &record) {
  if (!record.failure || record.failure->kind == TrialFailureKind::Rejected)
    return;
  llvm::SmallString<128> folder(setup.getFaultFolder());
  if (folder.empty())
    return;
  llvm::sys::path::append(
      folder, formatv("{0:x-16}",
                      llvm::xxh3_64bits(task.isolatedText + record.sequence)));
  auto save = [&](StringRef suffix, StringRef text) {
    return !llvm::errorToBool(
        writeFile((folder + "/" + kCandidateTaskName + suffix).str(),
                  [&](llvm::raw_ostream &stream) { stream << text; }));
  };
  // A full disk costs the command, and not the record.
  if (fs::make_absolute(folder) || fs::create_directories(folder) ||
      !save(".mlir", task.isolatedText) ||
      !save(".schedule.mlir", record.sequence))
    return;
  record.failure->message += formatv(
      "\nto reproduce: autosched-opt {0} --autosched-search={1} -o /dev/null",
      quoteForShell((folder + "/" + kCandidateTaskName + ".mlir").str()),
      quoteForShell(getOptions(setup, folder)));
}
