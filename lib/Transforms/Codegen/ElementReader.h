//===- ElementReader.h - Computes single elements of lazy tensors ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_ELEMENTREADER_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_ELEMENTREADER_H

#include "KernelValues.h"
#include "Memory.h"
#include "autosched/Graph/Gather.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace autosched {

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

  /// Returns an element of a tensor of integers as an index, clamped to
  /// `margin` beyond either end of 0..`size` - 1. It needs no flush.
  Index readIndex(mlir::Value tensor, const Indices &element, const Index &size,
                  int64_t margin = 0);

  /// Finds `count` elements, from `element` on along `dim`, without loading
  /// them. Returns nothing unless they are one aligned vector in memory.
  std::optional<Place> locateVector(mlir::Value tensor, Indices element,
                                    unsigned dim, int64_t count);

  /// Emits a copy of `body`, and returns what it yields. `loops` are needed
  /// only if it uses `linalg.index`.
  llvm::SmallVector<mlir::Value> emitBody(mlir::Block &body,
                                          mlir::ValueRange arguments,
                                          llvm::ArrayRef<Index> loops = {});

  /// Returns the kernel's copy of a scalar that is defined outside it.
  mlir::Value getScalar(mlir::Value scalar);

private:
  Element follow(mlir::Value tensor, const View &view, const Element &element);
  Element follow(const Gather &gather, const Element &element);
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
