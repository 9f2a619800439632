//===- KernelValues.h - A kernel's indices and buffers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_KERNELVALUES_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_KERNELVALUES_H

#include "../Analysis/Mapping.h"
#include "autosched/Device/Device.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace autosched {

/// What stands, in a `gpu.func`, for the values of the kernel it is made from.
class KernelValues {
public:
  KernelValues(mlir::gpu::GPUFuncOp function, IndexAlgebra &algebra,
               const Device &device)
      : function(function), algebra(algebra), device(device), sizes(algebra) {}

  Sizes &getSizes() { return sizes; }

  void setIndex(mlir::Value value, Index index) { indices[value] = index; }
  void setBuffer(mlir::Value value, mlir::Value flat) { buffers[value] = flat; }
  void setElement(mlir::Value view, mlir::Value own) { elements[view] = own; }

  /// Returns all that the thread reads of `view`, if that is in its registers.
  mlir::Value getElement(mlir::Value view) const {
    return elements.lookup(view);
  }

  /// `value` must pass `isAnalyzableIndex`.
  Index getIndex(mlir::Value value);
  Indices getIndices(mlir::ValueRange values);

  /// Returns the flat buffer that holds `value`. A tensor from outside becomes
  /// an argument of the function when it is first asked for.
  mlir::Value getBuffer(mlir::Value value);

  /// Returns where an element of `value` is in that buffer.
  Index getOffset(mlir::Value value, llvm::ArrayRef<Index> element);

  /// Takes a row-major offset in `value` to the real one, and back.
  Index swizzle(mlir::Value value, const Index &offset);

  /// The tensors from outside, in the order of their arguments.
  llvm::ArrayRef<mlir::Value> getInputs() const { return inputs; }

private:
  mlir::gpu::GPUFuncOp function;
  IndexAlgebra &algebra;
  const Device &device;
  Sizes sizes;
  llvm::DenseMap<mlir::Value, Index> indices;
  llvm::DenseMap<mlir::Value, mlir::Value> buffers, elements;
  llvm::SmallVector<mlir::Value> inputs;
};

/// Whether `value` is computed from constants, loops and the workgroup's
/// position, the task's sizes and loaded indices, in ways that `IndexAlgebra`
/// can follow.
bool isAnalyzableIndex(mlir::Value value);

/// The type of the one-dimensional buffer that holds a tensor or a memref.
mlir::MemRefType getFlatType(mlir::Type type);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_KERNELVALUES_H
