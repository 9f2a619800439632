//===- Scatters.h - Kernels that store into another tensor ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// No schedule sees an `autosched.scatter`. Whichever kernel computes its values
// is emitted with its stores redirected, and its launch is tied to the
// destination.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_SCATTERS_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_SCATTERS_H

#include "Emission.h"

#include <set>

namespace autosched {

/// Whether the kernel that computes the values of `scatter` can store them
/// itself. That must hold for all earlier scatters.
bool isStoredByKernel(ScatterOp scatter);

/// A tensor that a kernel writes.
struct Output {
  /// A result of the kernel, or the last of a chain of scatters of results.
  mlir::Value tensor;
  /// What it starts as. Null if that is undefined.
  mlir::Value tie;
};

/// Those with a tie come first.
llvm::SmallVector<Output> getOutputs(KernelOp kernel);

/// Sends the elements of a kernel's result on to their places.
class ScatterEmitter {
public:
  ScatterEmitter(Emission &emission, ScatterOp scatter);

  /// The output that the elements go to.
  mlir::Value getTensor() const { return tensor; }

  /// `inside` is `element` where its guard holds, and else any other.
  Element place(const Element &element, const Indices &inside);

private:
  Emission &emission;
  ScatterOp scatter;
  mlir::Value tensor;
  Indices shape;
  Mapping toDest;
  llvm::SmallVector<Mapping, 2> toIndices;
  std::set<Index> checked;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_SCATTERS_H
