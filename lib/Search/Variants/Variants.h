//===- Variants.h - Several schedules for one dynamic task ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A variant is a copy of a task that is tuned for other sizes, or that knows
// more of them. It is a task itself, with its own name, key and schedule, so
// the rest of the search need not know of variants. SizeSamples stand for the
// calls that a program will get. Proposals are spread over those, the model
// says which to keep, and Dispatch fits the conditions that choose among them
// at launch, to the model's times with the Corrections that trials give.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_VARIANTS_VARIANTS_H
#define AUTOSCHED_LIB_SEARCH_VARIANTS_VARIANTS_H

#include "../TuningTask.h"
#include "Dispatch.h"

namespace autosched {

/// A function's time as one dynamic extent of its arguments varies, and the
/// others stay as tuned.
struct TimeBySize {
  std::string function;
  unsigned argument = 0, dimension = 0;
  /// Sizes in rising order, each with its microseconds.
  std::vector<std::pair<int64_t, double>> points;
};

/// The variants of a module's dynamic tasks. Call the methods in their order.
class Variants {
public:
  /// Adds the proposals to `module`, so that schedule files can name them.
  Variants(mlir::ModuleOp module, Setup &setup);

  /// A task with the user's schedule keeps only the variants that have one too.
  void yieldToGivenSchedules();

  /// Keeps the few proposals that the model expects to gain much, and says what
  /// tuning each is worth.
  void select(std::vector<TuningTask> &tasks);

  /// Once each task has a choice: records on the tasks which sizes run which
  /// variant, and drops the variants that none run.
  void assign(std::vector<TuningTask> &tasks);

  std::vector<TimeBySize>
  getTimesBySize(llvm::ArrayRef<TuningTask> tasks) const;

private:
  using TasksByFunction = llvm::DenseMap<mlir::Operation *, TuningTask *>;

  struct Variant {
    mlir::func::FuncOp function;
    Extents facts;
    /// For each of the family's points, under the schedule `sequence`. Empty if
    /// that gives no profile.
    std::vector<double> timesUs;
    std::string sequence;
    /// The same times by the model alone, as multiples of that at its own
    /// sizes.
    std::vector<double> growth;
    /// Its time at the sizes that it is tuned for.
    double ownUs = 0;

    /// Scales `growth` to this time at its own sizes.
    void setTimes(double us);
  };
  /// A task, and its variants.
  struct Family {
    /// The distinct sizes of its calls in the samples; first the tuned ones.
    std::vector<SizeValues> points;
    /// The task itself is the first.
    std::vector<Variant> variants;
    std::vector<DispatchCase> cases;
    /// For attention: the task that runs where `keys` is 0, before all cases.
    mlir::func::FuncOp withoutKeys;
    mlir::AffineExpr keys;
    /// What a microsecond at each point adds to the mean time of its function,
    /// in shares of the least; and the most that it adds to one sample's.
    std::vector<double> importance, peakImportance;

    size_t findPoint(const SizeValues &sizes) const {
      return llvm::find(points, sizes) - points.begin();
    }
    double getLeastUs(size_t point) const;
  };

  // Times.cpp has the next four.

  /// Gives each variant the times of its choice, or else of its best estimate.
  void predictTimes(llvm::MutableArrayRef<TuningTask> tasks);
  /// Credits the variants at a task's own sizes with what their facts save in
  /// its code, which estimates may not see.
  void creditFacts(const TasksByFunction &tasks);
  /// Makes the times of `family` agree with those that have been measured.
  static void correctTimes(Family &family, const TasksByFunction &tasks);
  static void nameRivals(const Family &family, const TasksByFunction &tasks);

  void weighPoints();
  /// Returns the variants of `family` that are worth having.
  llvm::BitVector findGainful(const Family &family) const;
  /// Fits the cases, and returns whether that dropped a variant.
  bool fit(Family &family);
  void keep(Family &family, const llvm::BitVector &isKept);
  /// Erases the variants that were dropped, and weighs the other tasks anew.
  void update(std::vector<TuningTask> &tasks);

  static llvm::ArrayRef<int64_t> getTunedSizes(mlir::func::FuncOp task) {
    return task->getAttrOfType<mlir::DenseI64ArrayAttr>(kSizesAttrName);
  }

  Setup &setup;
  std::vector<SizeSample> samples;
  /// By their tasks.
  llvm::MapVector<mlir::Operation *, Family> families;
  llvm::SetVector<mlir::Operation *> dropped;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_VARIANTS_VARIANTS_H
