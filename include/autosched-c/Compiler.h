//===- Compiler.h - Tunes and compiles from C -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// libAutoschedCompiler.so links no LLVM: each job runs in a child process. So
// it can be loaded beside any other LLVM, a compiler that aborts fails one job,
// and any number of jobs may run at once. One thread at a time may use a job.
//
//   AutoschedJob *job = autoschedJobCreate(AutoschedJobCompile);
//   autoschedJobSetSource(job, text, strlen(text), "model.mlir");
//   autoschedJobSetOption(job, "device", "gfx942");
//   autoschedJobStart(job);
//   if (autoschedJobWait(job, -1) == AutoschedJobSucceeded)
//     model = autoschedJobGetOutput(job, AutoschedOutputModel, &size);
//   else
//     fputs(autoschedJobGetError(job), stderr);
//   autoschedJobDestroy(job);
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_C_COMPILER_H
#define AUTOSCHED_C_COMPILER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// NOLINTBEGIN(modernize-use-using)

typedef struct AutoschedJob AutoschedJob;

typedef enum AutoschedJobKind {
  /// Runs `--autosched` on the source, with that pass's options.
  AutoschedJobCompile,
  /// Makes a saved model of a source that is a lowered module: of its only
  /// public function, or the one that the option `entry` names.
  AutoschedJobExportModel,
  /// Lists the source's tasks. Takes the options of `--autosched-prepare`.
  AutoschedJobListTasks,
  /// Lists the devices that can be compiled for.
  AutoschedJobListDevices,
  /// Lists the best trial of each task in the database of the option `db`.
  AutoschedJobListBest,
  /// Lists every row of the database `db`, as `autosched-db export` does.
  AutoschedJobExportDatabase,
  /// Lists the tuning curve of the database `db`, as `autosched-db curve`
  /// does. Takes the option `device`.
  AutoschedJobTraceCurve,
  /// Runs `--autosched-lower-nn` on the source. The module keeps its locations.
  AutoschedJobLowerNN,
} AutoschedJobKind;

typedef enum AutoschedJobState {
  AutoschedJobCreated,
  AutoschedJobRunning,
  AutoschedJobSucceeded,
  AutoschedJobFailed,
} AutoschedJobState;

typedef enum AutoschedOutput {
  /// The lowered module, as text.
  AutoschedOutputModule,
  /// A saved model for Runtime.h, with no parameter set. A compile job has
  /// none if an export job would fail, which then says why.
  AutoschedOutputModel,
  /// The JSON of `report=`, which holds each task's schedule.
  AutoschedOutputReport,
  /// What a job of any other kind lists.
  AutoschedOutputListing,
  /// JSON Lines with the keys `severity`, `location`, `message` and `text`.
  /// A job that has failed may have them too.
  AutoschedOutputDiagnostics,
} AutoschedOutput;

// NOLINTEND(modernize-use-using)

/// Such as "0.1.0".
const char *autoschedGetVersion(void);

/// Never returns null. A mistake in setting a job up makes it fail, so only the
/// state that `autoschedJobWait` returns needs a check.
AutoschedJob *autoschedJobCreate(AutoschedJobKind kind);
/// Kills the job if it is running. Its database keeps the trials that ended.
void autoschedJobDestroy(AutoschedJob *job);

/// Copies a module of MLIR 22, as text or bytecode. Diagnostics call it `name`.
void autoschedJobSetSource(AutoschedJob *job, const void *data, size_t size,
                           const char *name);
/// `value` needs no quotes. The items of a list are joined by commas. An option
/// of a pass may hold single or double quotes, but not both.
void autoschedJobSetOption(AutoschedJob *job, const char *name,
                           const char *value);
/// Gives a task a schedule or a template, in place of the option `schedules`.
void autoschedJobSetSchedule(AutoschedJob *job, const char *task,
                             const char *schedule);
/// Lets the job show its progress on the caller's standard error, live if that
/// is a terminal, and not keep it for `autoschedJobTakeProgress`.
void autoschedJobShowProgress(AutoschedJob *job);

void autoschedJobStart(AutoschedJob *job);
/// Returns when the job has ended, `milliseconds` have passed, or a signal was
/// handled. With a negative time it returns only when the job has ended.
AutoschedJobState autoschedJobWait(AutoschedJob *job, int milliseconds);
/// Acts like Ctrl-C: a search ends early, and the job goes on to succeed with
/// the best schedules so far. At any other stage the job fails at once.
void autoschedJobInterrupt(AutoschedJob *job);

/// The whole lines of progress since the last call; valid until the next.
const char *autoschedJobTakeProgress(AutoschedJob *job);
/// Why the job failed, with locations and notes; empty if it has not.
const char *autoschedJobGetError(AutoschedJob *job);
/// Returns null unless the job has ended with that output. The bytes are
/// followed by a NUL, and live as long as the job. `size` may be null.
const char *autoschedJobGetOutput(AutoschedJob *job, AutoschedOutput output,
                                  size_t *size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif // AUTOSCHED_C_COMPILER_H
