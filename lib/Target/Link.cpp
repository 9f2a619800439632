//===- Link.cpp - Links a code object with lld ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stages.h"
#include "lld/Common/Driver.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SaveAndRestore.h"

#include <fcntl.h>
#include <future>
#include <mutex>
#include <unistd.h>

using namespace llvm;

LLD_HAS_DRIVER(elf)

// lld resets every command-line option of the process: those of the tool that
// we run in, and those that other threads are reading as they compile. The
// linker flag --wrap sends that call here.
#define RESET_OPTIONS "_ZN4llvm2cl25ResetAllOptionOccurrencesEv"
void resetOptions() asm("__real_" RESET_OPTIONS);
void resetOptionsUnlessLinking() asm("__wrap_" RESET_OPTIONS);

static thread_local bool isLinking = false;

void resetOptionsUnlessLinking() {
  if (!isLinking)
    resetOptions();
}

static Error runLld(const char *input, const char *output) {
  // lld keeps its state in globals.
  static std::mutex mutex;
  static bool canRun = true;
  std::scoped_lock lock(mutex);
  if (!canRun)
    return createStringError("the linker cannot run again after a crash");

  SaveAndRestore linking(isLinking, true);
  std::string messages;
  raw_string_ostream stream(messages);
  lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "--no-undefined", "--threads=1", input,
                    "-o", output},
                   stream, stream, {{lld::Gnu, &lld::elf::link}});
  canRun = result.canRunAgain;
  return result.retCode == 0 ? Error::success() : createStringError(messages);
}

namespace {
struct Pipe {
  ~Pipe() {
    for (int end : ends)
      if (end >= 0)
        close(end);
  }
  int takeWritingEnd() { return std::exchange(ends[1], -1); }
  std::string getPath() const {
    return "/proc/self/fd/" + std::to_string(ends[0]);
  }
  Expected<std::string> readToEnd() const {
    SmallString<0> bytes;
    if (Error error = sys::fs::readNativeFileToEOF(ends[0], bytes))
      return error;
    return std::string(bytes);
  }

  int ends[2] = {-1, -1};
};
} // namespace

Expected<std::string> autosched::linkCodeObject(StringRef relocatable) {
  // lld takes only paths. With pipes behind them, a temporary folder that is
  // full or gone cannot fail a sound kernel.
  Pipe input, output;
  if (pipe2(input.ends, O_CLOEXEC) != 0 || pipe2(output.ends, O_CLOEXEC) != 0)
    return errorCodeToError(errnoAsErrorCode());
  auto feeding = std::async(std::launch::async, [&] {
    raw_fd_ostream(input.takeWritingEnd(), /*shouldClose=*/true) << relocatable;
  });
  auto linked =
      std::async(std::launch::async, [&] { return output.readToEnd(); });
  Error error = runLld(input.getPath().c_str(), output.getPath().c_str());

  // These let the two threads end, however far lld has come.
  consumeError(input.readToEnd().takeError());
  close(output.takeWritingEnd());
  Expected<std::string> object = linked.get();
  if (error)
    return joinErrors(std::move(error), object.takeError());
  return object;
}
