//===- Paths.cpp - Checks the paths of a search ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Paths.h"
#include "Schedules/Sequences.h"
#include "autosched/Search/Files.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace autosched;
using llvm::Error;
namespace fs = llvm::sys::fs;

static Error refuse(StringRef option, StringRef value, const Twine &problem) {
  return llvm::createStringError(option + " '" + value + "' " + problem);
}

static Error checkFolders(const SearchOptions &options) {
  if (!options.schedules.empty() && !fs::is_directory(options.schedules))
    return refuse("schedules", options.schedules, "is not a folder");
  if (options.dump.empty())
    return Error::success();
  std::error_code code = fs::create_directories(options.dump);
  if (code || (code = probeFile(options.dump + "/.autosched")))
    return refuse("dump", options.dump, "cannot be written: " + code.message());
  return Error::success();
}

Error autosched::checkPaths(ModuleOp module, const SearchOptions &options) {
  if (Error error = checkFolders(options))
    return error;
  if (options.report == "-")
    return refuse("report", "-", "would mix with the IR; name a file");

  ToolFiles tool = getToolFiles();
  // Each path, and what it is.
  std::vector<std::pair<std::string, StringRef>> taken = {
      {options.db, "the database"}, {tool.input, "the input"}};
  if (auto source = module.getLoc()->findInstanceOf<FileLineColLoc>();
      source && tool.input.empty())
    taken.emplace_back(source.getFilename().str(), "the input");
  for (const std::string &folder : {options.schedules, options.dump})
    if (auto paths = listScheduleFiles(folder); paths && !folder.empty())
      for (const std::string &path : *paths)
        taken.emplace_back(path, "a schedule file");

  for (const auto &[option, output] : {std::pair("output", tool.output),
                                       std::pair("report", options.report)}) {
    for (const auto &[path, role] : taken)
      if (runtime::isSameFile(output, path))
        return refuse(option, output, "would overwrite " + role);
    taken.emplace_back(output, "the output");
  }

  if (options.report.empty())
    return Error::success();
  if (runtime::isDatabase(options.report))
    return refuse("report", options.report, "would overwrite a database");
  if (std::error_code code = probeFile(options.report))
    return refuse("report", options.report,
                  "cannot be written: " + code.message());
  return Error::success();
}
