//===- Jobs.cpp - Binds autosched-c/Compiler.h ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings.h"
#include "autosched-c/Compiler.h"

#include <memory>

using namespace autosched;
using namespace autosched::python;

namespace {
class Job {
public:
  explicit Job(AutoschedJobKind kind)
      : job(autoschedJobCreate(kind), autoschedJobDestroy) {}

  operator AutoschedJob *() const {
    if (!job)
      throw nb::value_error("the job is closed");
    return job.get();
  }
  void close() { job.reset(); }

private:
  std::unique_ptr<AutoschedJob, void (*)(AutoschedJob *)> job;
};
} // namespace

static void bindEnums(nb::module_ &module) {
  nb::enum_<AutoschedJobKind>(module, "JobKind")
      .value("COMPILE", AutoschedJobCompile)
      .value("EXPORT_MODEL", AutoschedJobExportModel)
      .value("LIST_TASKS", AutoschedJobListTasks)
      .value("LIST_DEVICES", AutoschedJobListDevices)
      .value("LIST_BEST", AutoschedJobListBest)
      .value("EXPORT_DATABASE", AutoschedJobExportDatabase)
      .value("TRACE_CURVE", AutoschedJobTraceCurve)
      .value("LOWER_NN", AutoschedJobLowerNN);
  nb::enum_<AutoschedJobState>(module, "JobState")
      .value("CREATED", AutoschedJobCreated)
      .value("RUNNING", AutoschedJobRunning)
      .value("SUCCEEDED", AutoschedJobSucceeded)
      .value("FAILED", AutoschedJobFailed);
  nb::enum_<AutoschedOutput>(module, "Output")
      .value("MODULE", AutoschedOutputModule)
      .value("MODEL", AutoschedOutputModel)
      .value("REPORT", AutoschedOutputReport)
      .value("LISTING", AutoschedOutputListing)
      .value("DIAGNOSTICS", AutoschedOutputDiagnostics);
}

void python::bindJobs(nb::module_ &module) {
  bindEnums(module);
  module.attr("VERSION") = autoschedGetVersion();
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Job>(module, "Job")
      .def(nb::init<AutoschedJobKind>())
      .def("close", &Job::close, Unlocked())
      .def("set_source",
           [](Job &job, const nb::bytes &data, const nb::bytes &name) {
             autoschedJobSetSource(job, data.data(), data.size(), name.c_str());
           })
      .def("set_option",
           [](Job &job, const char *name, const nb::bytes &value) {
             autoschedJobSetOption(job, name, value.c_str());
           })
      .def("set_schedule",
           [](Job &job, const char *task, const char *schedule) {
             autoschedJobSetSchedule(job, task, schedule);
           })
      .def("show_progress", [](Job &job) { autoschedJobShowProgress(job); })
      .def("start", [](Job &job) { autoschedJobStart(job); })
      .def(
          "wait",
          [](Job &job, int milliseconds) {
            return autoschedJobWait(job, milliseconds);
          },
          Unlocked())
      .def("interrupt", [](Job &job) { autoschedJobInterrupt(job); })
      .def("take_progress",
           [](Job &job) { return nb::bytes(autoschedJobTakeProgress(job)); })
      .def("error",
           [](Job &job) { return nb::bytes(autoschedJobGetError(job)); })
      .def("output", [](Job &job, AutoschedOutput output) -> nb::object {
        size_t size = 0;
        const char *data = autoschedJobGetOutput(job, output, &size);
        return data ? nb::object(nb::bytes(data, size)) : nb::none();
      });
}
