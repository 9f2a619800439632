//===- Link.cpp - Links a code object with lld ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stages.h"
#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SaveAndRestore.h"

#include <mutex>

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

Expected<std::string> autosched::linkCodeObject(StringRef relocatable) {
  // lld replaces its output file, which is safe only in a folder of our own.
  SmallString<128> folder;
  if (std::error_code code =
          sys::fs::createUniqueDirectory("autosched", folder))
    return createFileError(folder, code);
  scope_exit cleanup([&] { (void)sys::fs::remove_directories(folder); });

  std::string input = (folder + "/kernel.o").str();
  std::string output = (folder + "/kernel.hsaco").str();
  if (Error error = writeToOutput(input, [&](raw_ostream &stream) {
        stream << relocatable;
        return Error::success();
      }))
    return error;
  if (Error error = runLld(input.c_str(), output.c_str()))
    return error;
  auto linked = MemoryBuffer::getFile(output);
  if (!linked)
    return createFileError(output, linked.getError());
  return (*linked)->getBuffer().str();
}
