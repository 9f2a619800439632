//===- autosched-job.cpp - The child process of the C API's jobs ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Job.h"
#include "autosched/Pipeline/Registration.h"
#include "llvm/ADT/StringSwitch.h"

#include <cstdio>
#include <thread>
#include <unistd.h>

using namespace mlir;
using namespace autosched::job;

/// All that the job may leave, each folder after its files. They go by name,
/// since the folder is whatever we were told.
static std::vector<std::string> listPaths(const Job &job) {
  std::vector<std::string> paths;
  for (auto [index, task] : llvm::enumerate(job.scheduledTasks)) {
    paths.push_back(job.getPath(kScheduleFilePrefix + Twine(index)));
    paths.push_back(job.getSchedulePath(task));
  }
  for (const char *file :
       {kSchedulesFolder, kSourceFile, kModuleFile, kModelFile, kReportFile,
        kListingFile, kLogFile, kDiagnosticsFile, kErrorsFile, ""})
    paths.push_back(job.getPath(file));
  return paths;
}

/// Standard input ends when the caller dies, and then nobody wants the result.
static void endWithCaller(const std::vector<std::string> &paths) {
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
    continue;
  for (const std::string &path : paths)
    (void)std::remove(path.c_str());
  std::_Exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  using Action = LogicalResult (*)(Job &);
  Action action = llvm::StringSwitch<Action>(argc < 4 ? "" : argv[1])
                      .Case("compile", compile)
                      .Case("model", exportLowered)
                      .Case("lower-nn", lowerNN)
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
  DiagnosticRecorder recorder(job);
  std::thread(endWithCaller, listPaths(job)).detach();
  return succeeded(action(job)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
