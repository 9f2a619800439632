//===- Compiler.cpp - Tunes and compiles from C ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched-c/Compiler.h"
#include "JobFiles.h"
#include "JobProcess.h"
#include "autosched/Runtime/ChildProcess.h"
#include "autosched/Runtime/Files.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

using namespace autosched::job;
using namespace autosched::runtime;
namespace fs = std::filesystem;

/// Of the log, in the message of a child that gave no diagnostics.
static constexpr size_t kMaxQuotedBytes = 4000;

/// By `AutoschedJobKind`.
static constexpr const char *kActions[] = {"compile", "model",   "tasks",
                                           "devices", "best",    "export",
                                           "curve",   "lower-nn"};
/// By `AutoschedOutput`.
static constexpr const char *kOutputFiles[] = {
    kModuleFile, kModelFile, kReportFile, kListingFile, kDiagnosticsFile};

struct AutoschedJob {
  explicit AutoschedJob(AutoschedJobKind kind);
  AutoschedJob(const AutoschedJob &) = delete;
  AutoschedJob &operator=(const AutoschedJob &) = delete;
  ~AutoschedJob();

  /// Keeps the first failure.
  void check(const Status &status);
  /// Whether the job may still be set up. One that has started fails, and so
  /// does one that is given a null pointer.
  bool isOpen(bool hasPointers = true);
  std::optional<std::string> read(const char *name, size_t offset = 0) const;
  /// Whether `autosched-db` does the work.
  bool usesDatabaseTool() const {
    return kind == AutoschedJobExportDatabase || kind == AutoschedJobTraceCurve;
  }
  Status start();
  void finish(const Status &ending);

  AutoschedJobKind kind;
  AutoschedJobState state = AutoschedJobCreated;
  std::string error;
  /// Private, and removed with the job.
  fs::path folder;
  std::string sourceName;
  std::map<std::string, std::string> options;
  std::vector<std::string> scheduledTasks;
  bool showsProgress = false;

  std::optional<JobProcess> process;
  std::string progress;
  size_t progressBytesTaken = 0;
  std::map<AutoschedOutput, std::optional<std::string>> outputs;
};

AutoschedJob::AutoschedJob(AutoschedJobKind kind) : kind(kind) {
  if (size_t(kind) >= std::size(kActions))
    check(fail("there is no job of kind ", int(kind)));
  std::error_code code;
  std::string path = fs::temp_directory_path(code) / "autosched-XXXXXX";
  if (code || !mkdtemp(path.data()))
    check(fail("cannot make a temporary folder: ",
               code ? code.message() : std::strerror(errno)));
  else
    folder = fs::absolute(path, code);
}

AutoschedJob::~AutoschedJob() {
  process.reset();
  if (std::error_code ignored; !folder.empty())
    fs::remove_all(folder, ignored);
}

void AutoschedJob::check(const Status &status) {
  if (status || state == AutoschedJobFailed)
    return;
  state = AutoschedJobFailed;
  error = status.message();
  process.reset();
}

bool AutoschedJob::isOpen(bool hasPointers) {
  if (state != AutoschedJobCreated)
    check(fail("the job has started already"));
  if (!hasPointers)
    check(fail("a required pointer is null"));
  return state == AutoschedJobCreated;
}

std::optional<std::string> AutoschedJob::read(const char *name,
                                              size_t offset) const {
  std::ifstream file(folder / name, std::ios::binary);
  if (folder.empty() || !file.seekg(std::streamoff(offset)))
    return std::nullopt;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

Status AutoschedJob::start() {
  Result<std::string> program = findInstalledFile(
      usesDatabaseTool() ? "bin/autosched-db" : "bin/autosched-job");
  AUTOSCHED_TRY(program);
  std::vector<std::string> command = {*program, kActions[kind]};
  if (usesDatabaseTool()) {
    auto database = options.extract("db");
    if (!database)
      return fail("the option 'db' is needed");
    for (const auto &[name, value] : options)
      command.push_back(concat("--", name, "=", value));
    command.insert(command.end(), {"--", database.mapped()});
  } else {
    command.insert(command.end(), {folder, sourceName});
    for (const auto &[name, value] : options)
      command.push_back(concat(name, "=", value));
    for (const std::string &task : scheduledTasks)
      command.push_back(concat(kScheduleOption, "=", task));
  }
  state = AutoschedJobRunning;
  // That tool shows no progress, and its errors are wanted.
  bool isLogged = !showsProgress || usesDatabaseTool();
  return process.emplace().start(std::move(command), folder / kListingFile,
                                 isLogged ? folder / kLogFile : "");
}

void AutoschedJob::finish(const Status &ending) {
  state = AutoschedJobSucceeded;
  if (std::error_code ignored; ending && fs::exists(folder, ignored))
    return;
  std::string message = read(kErrorsFile).value_or("");
  // The child cannot have left word of a folder that is full or gone.
  if (message.empty())
    if (Status room = replaceFile(folder / kErrorsFile, {"\n"}); !room)
      message = "the temporary folder has failed: " + room.message();
  if (message.empty()) {
    std::string log = read(kLogFile).value_or("");
    log.erase(0, log.size() - std::min(log.size(), kMaxQuotedBytes));
    message = usesDatabaseTool() && !log.empty()
                  ? log
                  : concat(ending.message(), "\n", log);
  }
  message.erase(message.find_last_not_of('\n') + 1);
  check(Failure{message});
}

const char *autoschedGetVersion() { return AUTOSCHED_VERSION; }

AutoschedJob *autoschedJobCreate(AutoschedJobKind kind) {
  return new AutoschedJob(kind);
}

void autoschedJobDestroy(AutoschedJob *job) { delete job; }

void autoschedJobSetSource(AutoschedJob *job, const void *data, size_t size,
                           const char *name) {
  if (!job->isOpen(data || !size))
    return;
  job->sourceName = name ? name : "<source>";
  std::string_view bytes(static_cast<const char *>(data), size);
  Status fits = checkSourceSize(job->sourceName, size);
  job->check(fits ? replaceFile(job->folder / kSourceFile, {bytes}) : fits);
}

void autoschedJobSetOption(AutoschedJob *job, const char *name,
                           const char *value) {
  if (!job->isOpen(name && value))
    return;
  std::string_view key = name;
  if (key.empty() || key == kScheduleOption ||
      key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") !=
          std::string_view::npos)
    return job->check(fail("there is no option '", key, "'"));
  job->options[name] = value;
}

void autoschedJobSetSchedule(AutoschedJob *job, const char *task,
                             const char *schedule) {
  if (!job->isOpen(task && schedule))
    return;
  std::string file = concat(kScheduleFilePrefix, job->scheduledTasks.size());
  job->scheduledTasks.emplace_back(task);
  job->check(replaceFile(job->folder / file, {schedule}));
}

void autoschedJobShowProgress(AutoschedJob *job) {
  if (job->isOpen())
    job->showsProgress = true;
}

void autoschedJobStart(AutoschedJob *job) {
  if (job->isOpen())
    job->check(job->start());
}

AutoschedJobState autoschedJobWait(AutoschedJob *job, int milliseconds) {
  while (job->state == AutoschedJobRunning) {
    if (std::optional<Status> ending = job->process->wait(milliseconds))
      job->finish(*ending);
    if (milliseconds >= 0)
      break;
  }
  return job->state;
}

void autoschedJobInterrupt(AutoschedJob *job) {
  if (job->process)
    job->process->interrupt();
}

const char *autoschedJobTakeProgress(AutoschedJob *job) {
  job->progress = job->read(kLogFile, job->progressBytesTaken).value_or("");
  job->progress.erase(job->progress.rfind('\n') + 1);
  job->progressBytesTaken += job->progress.size();
  return job->progress.c_str();
}

const char *autoschedJobGetError(AutoschedJob *job) {
  return job->error.c_str();
}

const char *autoschedJobGetOutput(AutoschedJob *job, AutoschedOutput output,
                                  size_t *size) {
  if (size)
    *size = 0;
  bool isReady = job->state == AutoschedJobSucceeded ||
                 (job->state == AutoschedJobFailed &&
                  output == AutoschedOutputDiagnostics);
  if (!isReady || size_t(output) >= std::size(kOutputFiles))
    return nullptr;
  std::optional<std::string> &bytes = job->outputs[output];
  if (!bytes)
    bytes = job->read(kOutputFiles[output]);
  if (!bytes)
    return nullptr;
  if (size)
    *size = bytes->size();
  return bytes->c_str();
}
