//===- autosched-job.cpp - The child process of the C API's jobs ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Job.h"
#include "autosched/Pipeline/Registration.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"

#include <thread>
#include <unistd.h>

using namespace mlir;
using namespace autosched::job;

/// Standard input ends when the caller dies, and then nobody wants the result.
static void endWithCaller(const std::string &folder) {
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
    continue;
  // By name, since the folder is whatever we were told.
  for (const char *file :
       {kSourceFile, kModuleFile, kModelFile, kReportFile, kListingFile,
        kLogFile, kDiagnosticsFile, kErrorsFile, ""})
    (void)llvm::sys::fs::remove(folder + "/" + file);
  std::_Exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  using Action = LogicalResult (*)(Job &);
  Action action = llvm::StringSwitch<Action>(argc < 4 ? "" : argv[1])
                      .Case("compile", compile)
                      .Case("model", exportLowered)
                      .Case("tasks", listTasks)
                      .Case("devices", listDevices)
                      .Case("best", listBest)
                      .Default(nullptr);
  if (!action) {
    llvm::errs() << "autosched-job is started by libAutoschedCompiler.so\n";
    return EXIT_FAILURE;
  }

  DialectRegistry registry;
  autosched::registerAllDialects(registry);
  MLIRContext context(registry);
  Job job{&context, std::make_shared<llvm::SourceMgr>(), argv[2], argv[3]};
  for (StringRef argument : ArrayRef(argv + 4, argv + argc)) {
    auto [name, value] = argument.split('=');
    if (name == kScheduleOption)
      job.scheduledTasks.push_back(value.str());
    else
      job.options[name.str()] = value;
  }
  std::thread(endWithCaller, job.folder).detach();
  DiagnosticRecorder recorder(job);
  return succeeded(action(job)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
