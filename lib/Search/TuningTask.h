//===- TuningTask.h - One task, and what is known about it ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_TUNINGTASK_H
#define AUTOSCHED_LIB_SEARCH_TUNINGTASK_H

#include "History.h"
#include "SearchSpace.h"
#include "Setup.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Who picked a schedule.
enum class Origin { Search, Database, Model, User };

/// A schedule that has been compiled and verified.
struct Choice {
  TrialRecord record;
  std::vector<KernelResources> kernels;
  Origin origin;
};

struct TuningTask {
  /// Reads `function`, and the schedule that the module may have for it.
  explicit TuningTask(mlir::func::FuncOp function);

  /// Ranks the task's schedules, and finds `earlierTrials` among them.
  void buildSpace(const Device &device, std::vector<TrialRecord> earlierTrials);

  TrialRecord makeRecord(PointId point) const {
    return space->makeRecord(point, function->getContext());
  }
  CompileResult compile(Setup &setup, llvm::StringRef sequence) const {
    return setup.compilers->compile({isolatedText, sequence});
  }

  /// The analytical model's time for a compiled schedule, given the registers
  /// that it really uses. Without a point, only the task's size and the shape
  /// of the launches are known, and the prediction is coarse.
  double predictUs(std::optional<PointId> point, const CompileResult &compiled,
                   const Device &device) const;

  mlir::func::FuncOp function;
  std::string name;
  /// The structural hash, under which the database knows the task.
  std::string key;
  int64_t weight = 1;
  int64_t flops = 0;
  std::string isolatedText;
  /// The user's schedule, if there is one, which is then the only candidate.
  std::string givenSequence;

  std::unique_ptr<SearchSpace> space;
  History history;
  Rejections rejections;
  int64_t newTrials = 0;
  /// The points that faulted or gave a wrong result in this run.
  std::vector<PointId> failedOnDevice;
  std::optional<Choice> choice;
  /// Emitted at the task once the search is over, so that their order is fixed.
  std::vector<std::string> warnings;
};

/// For example "gemm tile_m=64 tile_n=32".
std::string describeDecisions(const TrialRecord &record);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_TUNINGTASK_H
