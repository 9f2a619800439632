//===- MatrixRemarks.cpp - Why a contraction has no matrix instructions ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MatrixRemarks.h"

#include "autosched/Dialect/TransformOps/TransformOps.h"
#include "autosched/Graph/Task.h"
#include "autosched/Space/Sketch.h"
#include "autosched/Transforms/Analysis.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace autosched;

/// Returns an empty string unless there is something to explain.
static std::string findReason(const TuningTask &task, const Device &device) {
  const TrialRecord &record = task.choice->record;
  linalg::LinalgOp root = getRoot(task.function);
  std::optional<Contraction> contraction;
  if (root)
    contraction = llvm::expectedToOptional(matchContraction(root));
  // A pooling window is a second input too, but a depthwise op reuses nothing.
  if (!contraction || contraction->m.empty() || contraction->n.empty() ||
      StringRef(task.givenSequence.empty() ? record.sequence
                                           : task.givenSequence)
          .contains(BindMatrixOp::getOperationName()))
    return "";
  if (std::string obstacle = findMatrixObstacle(task.function, device);
      !obstacle.empty())
    return obstacle;
  if (task.choice->origin == Origin::User)
    return "its given schedule has no bind_matrix";
  return llvm::formatv("a schedule without them had the best {0} time",
                       stringify(record.source));
}

void autosched::explainMissingMatrixInstructions(ArrayRef<TuningTask> tasks,
                                                 const Device &device) {
  llvm::MapVector<std::string, SmallVector<const TuningTask *>,
                  llvm::StringMap<unsigned>>
      tasksOfReason;
  for (const TuningTask &task : tasks)
    if (std::string reason = findReason(task, device); !reason.empty())
      tasksOfReason[reason].push_back(&task);
  for (auto &[reason, affected] : tasksOfReason) {
    InFlightDiagnostic remark =
        emitRemark(affected.front()->function->getLoc());
    remark << "no matrix instructions for ";
    llvm::interleaveComma(affected, remark, [&](const TuningTask *task) {
      remark << "@" << task->name;
    });
    remark << ": " << reason;
  }
}
