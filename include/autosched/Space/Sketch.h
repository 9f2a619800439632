//===- Sketch.h - Families of schedules and their knobs -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SPACE_SKETCH_H
#define AUTOSCHED_SPACE_SKETCH_H

#include "autosched/Cost/KernelProfile.h"
#include "autosched/Device/Violation.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"

#include <memory>
#include <optional>
#include <string>

namespace autosched {

class SequenceBuilder;

/// One open choice of a sketch.
struct Knob {
  std::string name;
  /// Ascending, so that neighbours in the list give similar kernels.
  llvm::SmallVector<int64_t> values;
  /// For a knob that came after its sketch was released: the value that gives
  /// the schedules of the records that lack it.
  std::optional<int64_t> implied;
};

/// One of its values for each knob of a sketch, in the order of the knobs.
using Decisions = llvm::SmallVector<int64_t, 12>;

/// The structure of a schedule for one task on one device, with the numbers
/// left open. It holds no IR, and any thread may call its methods.
class Sketch {
public:
  virtual ~Sketch() = default;

  llvm::StringRef getName() const { return name; }
  llvm::ArrayRef<Knob> getKnobs() const { return knobs; }

  /// Whether `decisions` is a point of the space. Not every combination of knob
  /// values is: some repeat another's kernel, or cannot be built. The methods
  /// below take only points of the space.
  bool contains(llvm::ArrayRef<int64_t> decisions) const;

  /// Visits every point, in a fixed order, whether or not it fits the device.
  void enumerate(llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit) const;
  /// The same, but only as far as `keeps` accepts each prefix of a point.
  void enumerate(llvm::function_ref<bool(llvm::ArrayRef<int64_t>)> keeps,
                 llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit) const;

  /// What the tile sizes tell of the kernels that the schedule would give. It
  /// is called for every point, so it builds no IR: see KernelOutline.h.
  virtual KernelProfiles estimate(llvm::ArrayRef<int64_t> decisions) const = 0;

  /// Creates the schedule at the insertion point. The context must have loaded
  /// the transform dialect, with autosched's extension.
  mlir::transform::NamedSequenceOp
  build(mlir::OpBuilder &builder, mlir::Location loc, llvm::StringRef symbol,
        llvm::ArrayRef<int64_t> decisions) const;

protected:
  explicit Sketch(llvm::StringRef name) : name(name) {}

  /// Whether the first knobs may have the values in `prefix`. It is called for
  /// each length in turn, so it need judge only the last value.
  virtual bool allows(llvm::ArrayRef<int64_t> prefix) const { return true; }

  virtual void buildSteps(SequenceBuilder &steps,
                          llvm::ArrayRef<int64_t> decisions) const = 0;

  std::string name;
  llvm::SmallVector<Knob> knobs;
};

/// Returns a limit of the device that `kernels` would break, as far as that is
/// known before compiling.
std::optional<Violation> findViolation(llvm::ArrayRef<KernelProfile> kernels,
                                       const Device &device);

/// The sketch that gives one thread to each output element, which is right for
/// any task.
inline constexpr llvm::StringLiteral kPlainSketchName = "plain";

/// Returns the sketches that suit `task`, judging by its indexing maps and the
/// module's numerics. The first is the plain one. Leaves `task` unchanged, so
/// several threads may call this on one module, given that the context has
/// loaded the transform dialect.
llvm::SmallVector<std::unique_ptr<Sketch>>
deriveSketches(mlir::func::FuncOp task, const Device &device);

/// Says why no schedule of `task` can use matrix instructions; empty if one
/// can.
std::string findMatrixObstacle(mlir::func::FuncOp task, const Device &device);

} // namespace autosched

#endif // AUTOSCHED_SPACE_SKETCH_H
