//===- TuningTask.h - One task, and what is known about it ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_TUNINGTASK_H
#define AUTOSCHED_LIB_SEARCH_TUNINGTASK_H

#include "Endings.h"
#include "History.h"
#include "Profiles.h"
#include "Setup.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Who picked a schedule.
enum class Origin { Search, Database, Neighbour, Model, User };

/// A schedule that has been compiled and verified.
struct Choice {
  TrialRecord record;
  std::vector<KernelResources> kernels;
  Origin origin;
  /// Whether it won the finals inside the program.
  bool wonInProgram = false;
};

/// One task function of the module: its candidates, what earlier runs have
/// learned of them, and in the end the schedule that this run chooses.
struct TuningTask {
  explicit TuningTask(mlir::func::FuncOp function);

  /// Reads the schedule or template that the module may have for the task.
  mlir::LogicalResult readSchedule();
  bool hasTemplate() const { return templateFamily; }

  /// Ranks the task's schedules, and finds the `stored` ones among them.
  void buildSpace(Setup &setup, TrialSummary stored);

  /// A record with the family, decisions and sequence of a point.
  TrialRecord makeRecord(const SearchSpace &from, PointId point) const;
  TrialRecord makeRecord(PointId point) const {
    return makeRecord(*space, point);
  }
  /// A result that is lost aborts the search.
  CompileResult compile(Setup &setup, llvm::StringRef sequence) const;

  /// The analytical model's time for `sequence`, from its profile and the
  /// registers that it really uses. `point` is its place in the space, if any.
  double predictUs(std::optional<PointId> point, llvm::StringRef sequence,
                   const CompileResult &compiled, const Device &device) const;

  mlir::func::FuncOp function;
  std::string name;
  /// Its key is the structural hash, under which the database knows the task.
  StoredTask description;
  /// Its calls at the sizes that the program is tuned for.
  int64_t weight = 1;
  /// What a gain counts for. It is the weight, unless the task has variants or
  /// is one, and 0 only if it runs once.
  double worth = 1;
  /// The name of the task whose calls may run this one instead.
  std::string variantOf;
  /// The variants that differ from it only in the sizes that they are tuned
  /// for, and that may be fast at its own.
  std::vector<std::string> rivals;
  /// This run's times for the rivals' schedules, by their sequences.
  llvm::StringMap<double> rivalTimesUs;
  int64_t flops = 0;
  /// The task alone in a module, as a compiler child takes it.
  std::string isolatedText;
  /// The user's schedule, if there is one, which is then the only candidate.
  std::string givenSequence;

  /// The user's template, if there is one, as read and as profiled; then the
  /// sketches.
  std::vector<std::unique_ptr<ScheduleFamily>> families;
  const ScheduleFamily *templateFamily = nullptr;
  std::unique_ptr<SearchSpace> space;
  ProfileFunction profile;
  std::unique_ptr<Profiles> profiles;
  /// Whether the user has narrowed the space, so that nothing else will do.
  bool isConfined = false;

  // These four come from the sketches, whether or not they are searched.

  /// Empty if no plain schedule fits the device.
  std::string plainSequence;
  double rooflineUs = 0;
  /// What the task reads and writes under the plain schedule, which has no
  /// intermediates.
  int64_t distinctBytes = 0;
  /// The same with intermediates, under the sketch that needs most.
  int64_t footprintBytes = 0;

  History history;
  Rejections rejections;
  int64_t newTrials = 0;
  /// The points that faulted or gave a wrong result in this run.
  std::vector<PointId> failedOnDevice;
  std::optional<Choice> choice;
  std::optional<Finish> finish;
  /// Emitted at the task once the search is over, so that their order is fixed.
  std::vector<std::string> warnings;
};

/// Reads the valid tasks of `module`, and what the database knows of them and
/// of their neighbours.
mlir::FailureOr<std::vector<TuningTask>> loadTasks(mlir::ModuleOp module,
                                                   Setup &setup);

std::vector<const SearchSpace *> getSpaces(llvm::ArrayRef<TuningTask> tasks);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_TUNINGTASK_H
