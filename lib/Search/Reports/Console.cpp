//===- Console.cpp - Progress on standard error ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Console.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdlib>
#include <mutex>
#include <sys/ioctl.h>
#include <unistd.h>

using namespace autosched;

static std::mutex mutex;
static std::vector<std::string> liveLines;

std::optional<TerminalSize> autosched::getTerminalSize() {
  const char *kind = std::getenv("TERM");
  winsize size = {};
  if (!kind || llvm::StringRef(kind) == "dumb" ||
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 ||
      size.ws_col == 0)
    return std::nullopt;
  return TerminalSize{size.ws_row, size.ws_col};
}

/// Writes all at once, so that the terminal does not flicker.
static void redraw(const std::string &lasting, std::vector<std::string> live) {
  std::string text;
  // Up to the first live line, and erase from there on.
  if (!liveLines.empty())
    text = "\033[" + std::to_string(liveLines.size()) + "F\033[J";
  text += lasting;
  liveLines = std::move(live);
  for (const std::string &line : liveLines)
    text += line + "\n";
  llvm::errs() << text;
}

void autosched::printProgress(const llvm::Twine &line) {
  std::lock_guard lock(mutex);
  redraw(("autosched: " + line + "\n").str(), liveLines);
}

void autosched::showLive(llvm::ArrayRef<std::string> lines) {
  std::lock_guard lock(mutex);
  redraw("", lines);
}
