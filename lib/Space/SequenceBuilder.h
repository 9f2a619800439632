//===- SequenceBuilder.h - Write a schedule step by step --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_SEQUENCEBUILDER_H
#define AUTOSCHED_LIB_SPACE_SEQUENCEBUILDER_H

#include "autosched/Transforms/Schedule.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace autosched {

class Sketch;

/// Creates transform ops with literal numbers, and leaves out defaults. Each
/// method takes and returns handles, and is named after its op.
class SequenceBuilder {
public:
  using Handles = std::pair<mlir::Value, mlir::Value>;

  SequenceBuilder(mlir::OpBuilder &builder, mlir::Location loc,
                  mlir::Value task);

  mlir::Value matchRoot();
  mlir::Value viewAsContraction(mlir::Value op, bool transpose = false);
  mlir::Value viewAsChain(mlir::Value op);
  mlir::Value viewAsFlat(mlir::Value op);
  llvm::SmallVector<mlir::Value> splitHandle(mlir::Value ops, size_t count);
  llvm::SmallVector<mlir::Value> winograd(mlir::Value op, int64_t tile);
  Handles expandZeroPoints(mlir::Value op);
  Handles splitReduction(mlir::Value op, int64_t ways, int64_t granule);
  mlir::Value tileToWorkgroups(mlir::Value op, llvm::ArrayRef<int64_t> tile);
  void orderWorkgroups(mlir::Value op, int64_t group, int64_t dies);
  Handles tileRowsToWorkgroups(mlir::Value op, llvm::ArrayRef<int64_t> tile);
  mlir::Value matchSubtasks(mlir::Value op);
  void fuseEpilogue(mlir::Value op);
  Handles tileReduction(mlir::Value op, int64_t size);
  Handles streamReduction(mlir::Value op, const Streaming &streaming);
  Handles makeOnline(mlir::Value op);
  mlir::Value fuseProducer(mlir::Value op, int64_t granule);
  void boundLoop(mlir::Value loop);
  Handles sliceReduction(mlir::Value op, const Slicing &slicing);
  void promoteToLds(mlir::Value op, const Promotion &promotion);
  void transposeInRegisters(mlir::Value op, int64_t operand, int64_t rows);
  void swizzleLds(mlir::Value op, int64_t operand, int64_t rows);
  void useBufferLoads(mlir::Value op);
  void widenStores(mlir::Value op);
  void bindThreads(mlir::Value op, const ThreadBinding &binding);
  void bindMatrix(mlir::Value op, const MatrixBinding &binding);
  void lagMatrix(mlir::Value op);
  void persist(mlir::Value op, int64_t workgroups);
  void keepResident(mlir::Value op, int64_t workgroups);
  void pipeline(mlir::Value loop, int64_t buffers, int64_t stages = 2);
  void pipelineAsync(mlir::Value loop, int64_t stages);
  void loadAhead(mlir::Value op, int64_t operand);
  void pingPong(mlir::Value loop, const PingPong &options);
  void unroll(mlir::Value loop, int64_t factor);
  mlir::Value mapToThreads(mlir::Value op, int64_t threads);

  /// Adds the steps of a point of `sketch`, with `op` in place of the root.
  void include(const Sketch &sketch, llvm::ArrayRef<int64_t> decisions,
               mlir::Value op);

private:
  mlir::IntegerAttr getLiteral(std::optional<int64_t> value,
                               std::optional<int64_t> byDefault = {});
  mlir::DenseI64ArrayAttr getFactors(llvm::ArrayRef<int64_t> values);

  mlir::ImplicitLocOpBuilder builder;
  mlir::Value task;
  mlir::Type handle;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_SEQUENCEBUILDER_H
