//===- Files.cpp - The files that a search writes -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Search/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

std::string autosched::makeFileName(StringRef symbol, StringRef suffix) {
  std::string name;
  for (char c : symbol)
    name += isAlnum(c) || StringRef("_-.$").contains(c)
                ? std::string(1, c)
                : "%" + toHex(StringRef(&c, 1));
  // File systems take 255 bytes.
  constexpr size_t maxBytes = 200;
  if (name.size() > maxBytes)
    name = name.substr(0, maxBytes) + "~" + utohexstr(xxh3_64bits(symbol));
  return name + suffix.str();
}

Error autosched::writeFile(StringRef path,
                           function_ref<void(raw_ostream &)> print) {
  std::string content;
  raw_string_ostream stream(content);
  print(stream);
  runtime::Status status =
      runtime::checkOutputs({path.str()}, {getToolFiles().input});
  if (status)
    status = runtime::replaceFile(path.str(), {content});
  return status ? Error::success() : createStringError(Twine(status.message()));
}

/// The first positional option and `-o`, each null unless it is a string.
static std::array<cl::opt<std::string> *, 2> findFileOptions() {
#ifdef __cpp_rtti
  cl::SubCommand &tool = cl::SubCommand::getTopLevel();
  cl::Option *input =
      tool.PositionalOpts.empty() ? nullptr : tool.PositionalOpts.front();
  return {dynamic_cast<cl::opt<std::string> *>(input),
          dynamic_cast<cl::opt<std::string> *>(tool.OptionsMap.lookup("o"))};
#else
  return {};
#endif
}

autosched::ToolFiles autosched::getToolFiles() {
  auto getPath = [](cl::opt<std::string> *option, const char *standard) {
    return !option ? "" : *option == "-" ? standard : option->c_str();
  };
  auto [input, output] = findFileOptions();
  return {getPath(input, "/dev/stdin"), getPath(output, "/dev/stdout")};
}

void autosched::guardToolOutput() {
  auto check = [](const std::string &) {
    auto [input, output] = getToolFiles();
    if (!runtime::isDatabase(output) && !runtime::isSameFile(output, input))
      return;
    WithColor::error() << runtime::checkOutputs({output}, {input}).message()
                       << "\n";
    std::exit(EXIT_FAILURE);
  };
  check("");
  for (cl::opt<std::string> *option : findFileOptions())
    if (option)
      option->setCallback(check);
}
