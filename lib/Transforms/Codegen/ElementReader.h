//===- ElementReader.h - Computes single elements of lazy tensors ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_ELEMENTREADER_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_ELEMENTREADER_H

#include "Memory.h"
#include "autosched/Device/Device.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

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
  llvm::DenseMap<mlir::Value, mlir::Value> buffers;
  llvm::SmallVector<mlir::Value> inputs;
};

/// Whether `value` is computed from constants, loops and the workgroup's
/// position, and from the task's sizes, in ways that `IndexAlgebra` can follow.
bool isAnalyzableIndex(mlir::Value value);

mlir::MemRefType getFlatType(mlir::Type type);

/// The elements after which the swizzle of `buffer` repeats; 1 without one.
int64_t getSwizzlePeriod(mlir::Value buffer);

/// An element of a tensor in memory or of a buffer, or zero where `guard`
/// fails.
struct Place {
  mlir::Value source;
  Index offset;
  Guard guard;
};

/// Emits the code for elements of tensors at the builder's insertion point,
/// each element once. It serves one op, whose loads `memory` must then flush.
class ElementReader {
public:
  ElementReader(mlir::ImplicitLocOpBuilder &builder, KernelValues &values,
                IndexEmitter &indices, MemoryEmitter &memory)
      : builder(builder), values(values), indices(indices), memory(memory) {}

  /// `tensor` may also be a buffer, or a scalar.
  mlir::Value read(mlir::Value tensor, const Element &element);

  /// Finds `count` elements, from `element` on along `dim`, without loading
  /// them. Returns nothing unless they are one aligned vector in memory.
  std::optional<Place> locateVector(mlir::Value tensor, Indices element,
                                    unsigned dim, int64_t count);

  /// Emits a copy of `op`'s body, and returns what it yields. `loops` are
  /// needed only if it uses `linalg.index`.
  llvm::SmallVector<mlir::Value> emitBody(mlir::linalg::LinalgOp op,
                                          mlir::ValueRange arguments,
                                          llvm::ArrayRef<Index> loops = {});

  /// Returns the kernel's copy of a scalar that is defined outside it.
  mlir::Value getScalar(mlir::Value scalar);

private:
  Element follow(mlir::Value tensor, const View &view, const Element &element);
  std::optional<Place> locate(mlir::Value tensor, const Element &element);
  mlir::Value readView(mlir::Value tensor, const View &view,
                       const Element &element);
  mlir::Value readProducer(mlir::linalg::LinalgOp op, const Element &element);
  mlir::Value readUniform(mlir::Value tensor);
  void emitCopy(mlir::Operation &op, mlir::IRMapping &mapping,
                llvm::ArrayRef<Index> loops);
  mlir::Value emitExtract(mlir::tensor::ExtractOp extract);

  mlir::ImplicitLocOpBuilder &builder;
  KernelValues &values;
  IndexEmitter &indices;
  MemoryEmitter &memory;
  llvm::DenseMap<mlir::Value, std::unique_ptr<Mapping>> mappings;
  std::map<std::pair<void *, Element>, mlir::Value> elements;
  mlir::IRMapping scalars;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_ELEMENTREADER_H
