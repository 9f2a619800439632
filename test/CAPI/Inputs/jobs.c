//===- jobs.c - Compiles a function from C, and calls it ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched-c/Compiler.h"
#include "autosched-c/Runtime.h"

#include <stdio.h>
#include <string.h>

static const char source[] =
    "func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {\n"
    "  %y = arith.mulf %x, %x : tensor<4xf32>\n"
    "  return %y : tensor<4xf32>\n"
    "}\n";

static AutoschedJob *prepare(size_t size) {
  AutoschedJob *job = autoschedJobCreate(AutoschedJobCompile);
  autoschedJobSetSource(job, source, size, "square.mlir");
  autoschedJobSetOption(job, "device", "gfx942");
  autoschedJobSetOption(job, "trials", "0");
  return job;
}

static void printFailure(AutoschedJob *job) {
  autoschedJobStart(job);
  if (autoschedJobWait(job, -1) == AutoschedJobFailed &&
      !autoschedJobGetOutput(job, AutoschedOutputModule, NULL))
    printf("failed: %s\n", autoschedJobGetError(job));
  autoschedJobDestroy(job);
}

static bool call(const char *bytes, size_t size) {
  float x[] = {1, 2, 3, 4}, y[4];
  int64_t shape[] = {4};
  AutoschedTensor input = {{AutoschedF32, 1, shape}, x, false};
  AutoschedTensor result = {{AutoschedF32, 1, shape}, y, false};
  AutoschedDeviceOptions options = {.driver = AutoschedDriverEmulator};
  AutoschedModel *model = NULL;
  if (autoschedModelLoadBytes(bytes, size, &model) ||
      autoschedModelAttach(model, &options) ||
      autoschedModelCall(model, &input, 1, &result, 1, NULL))
    return false;
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
  autoschedModelDestroy(model);
  return true;
}

int main(void) {
  AutoschedJob *job = prepare(strlen(source));
  autoschedJobStart(job);
  if (autoschedJobWait(job, -1) != AutoschedJobSucceeded)
    return fputs(autoschedJobGetError(job), stderr), 1;
  fputs(autoschedJobTakeProgress(job), stdout);
  fputs(autoschedJobGetOutput(job, AutoschedOutputDiagnostics, NULL), stdout);
  size_t size = 0;
  const char *model = autoschedJobGetOutput(job, AutoschedOutputModel, &size);
  if (!call(model, size))
    return fputs(autoschedGetLastError(), stderr), 1;
  autoschedJobDestroy(job);

  printFailure(prepare(strlen(source) - 2));
  printFailure(autoschedJobCreate(AutoschedJobCompile));
  printFailure(autoschedJobCreate(AutoschedJobTraceCurve));
  printFailure(autoschedJobCreate((AutoschedJobKind)99));
  job = prepare(strlen(source));
  autoschedJobStart(job);
  printFailure(job);

  job = prepare(strlen(source));
  autoschedJobSetOption(job, "db", NULL);
  printFailure(job);
  job = prepare(strlen(source));
  autoschedJobSetSchedule(job, "task", NULL);
  printFailure(job);
  job = autoschedJobCreate(AutoschedJobCompile);
  autoschedJobSetSource(job, NULL, 1, NULL);
  printFailure(job);
  job = prepare(strlen(source));
  autoschedJobSetOption(job, "db", "it's \"here\"");
  printFailure(job);
  return 0;
}
