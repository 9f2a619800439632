//===- JobFiles.h - The files that a job and its child share --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The child is started as
//
//   autosched-job <action> <folder> <source name> [<option>=<value>...]
//
// The n-th option `schedule=<task>` refers to the file `schedule-<n>`.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_CAPI_JOBFILES_H
#define AUTOSCHED_LIB_CAPI_JOBFILES_H

namespace autosched::job {

inline constexpr char kSourceFile[] = "source";
inline constexpr char kScheduleOption[] = "schedule";
inline constexpr char kScheduleFilePrefix[] = "schedule-";
/// Where the child moves those files, under the names of their tasks.
inline constexpr char kSchedulesFolder[] = "schedules";

inline constexpr char kModuleFile[] = "module";
inline constexpr char kModelFile[] = "model";
inline constexpr char kReportFile[] = "report";
/// The child's standard output.
inline constexpr char kListingFile[] = "listing";
/// Its standard error, unless that is the caller's.
inline constexpr char kLogFile[] = "log";
inline constexpr char kDiagnosticsFile[] = "diagnostics";
/// The errors among the diagnostics, as text.
inline constexpr char kErrorsFile[] = "errors";

} // namespace autosched::job

#endif // AUTOSCHED_LIB_CAPI_JOBFILES_H
