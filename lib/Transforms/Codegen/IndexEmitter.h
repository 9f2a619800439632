//===- IndexEmitter.h - Turns indices into arithmetic ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_INDEXEMITTER_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_INDEXEMITTER_H

#include "../Analysis/Mapping.h"
#include "mlir/IR/Builders.h"

namespace autosched {

/// Emits each part of an index outside the loops that it does not depend on,
/// and in 32 bits where its range allows.
class IndexEmitter {
public:
  explicit IndexEmitter(mlir::ImplicitLocOpBuilder &builder)
      : builder(builder) {}

  IndexAlgebra &getAlgebra() { return algebra; }

  /// Returns the index that stands for `value`, which is in 0..`size` - 1 and
  /// is defined in the innermost open scope.
  Index addVariable(mlir::Value value, const Index &size,
                    bool isPerThread = false);
  /// Returns the index that stands for a dynamic extent, in the same way.
  Index addSize(mlir::Value value, Interval range);

  /// Returns the index that stands for `element` of a tensor of integers,
  /// clamped to `margin` beyond either end of 0..`size` - 1. The first time,
  /// `load` is called to emit it, in the outermost scope that knows `element`.
  Index addLoaded(mlir::Value tensor, const Indices &element, const Index &size,
                  int64_t margin, llvm::function_ref<mlir::Value()> load);

  /// Opens the function's body or a loop's at the insertion point.
  void openScope();
  void closeScope();

  /// From now on, emits code for the innermost scope at the insertion point.
  /// All that the builder creates afterwards can use that code.
  void advance();

  /// Returns a value of type `index`.
  mlir::Value emit(const Index &index);

  /// Returns a value of 32 bits, or of 64 if it needs them.
  mlir::Value emitInteger(const Index &index) {
    return emitSum(index, getType(index));
  }

  /// Returns `offset`, for an access to a buffer of `size` elements, or 0 where
  /// `guard` fails.
  mlir::Value emitOffset(const Index &offset, int64_t size,
                         llvm::ArrayRef<Index> guard = {});

  /// The same without a guard, as a sum of what loops leave alone, what they
  /// change for all threads alike, and a constant, where none is negative.
  mlir::Value emitOffsetInParts(const Index &offset, int64_t size);

  /// An index of 32 bits as the sum of what differs between threads or is the
  /// same throughout, and what only loops change, which may be null.
  struct BufferOffset {
    mlir::Value vector, scalar;
  };

  /// The same for a buffer descriptor. Where `guard` fails, the offset is
  /// `outside`.
  BufferOffset emitBufferOffset(const Index &offset, int64_t size,
                                llvm::ArrayRef<Index> guard, int64_t outside);

  /// Returns whether all of `guard` holds, which must not be empty.
  mlir::Value emitGuard(llvm::ArrayRef<Index> guard);

private:
  struct Variable {
    mlir::Value value;
    unsigned depth;
    bool isPerThread;
  };

  struct Scope {
    /// Code goes before this placeholder.
    mlir::Operation *cursor;
    std::map<std::pair<unsigned, Index>, mlir::Value> emitted;
    std::map<std::tuple<void *, Indices, Index, int64_t>, Index> loaded;
  };

  /// The depth of the innermost loop that changes `index`, and whether it
  /// differs between threads: the order in which terms are best added.
  std::pair<unsigned, bool> getRank(const Index &index) const;
  /// The terms that loops change, and that are the same for all threads.
  Index getUniformSteps(const Index &index) const;
  mlir::ImplicitLocOpBuilder at(unsigned depth) const;
  mlir::IntegerType getType(const Index &index) const;
  mlir::Value emitSum(const Index &index, mlir::IntegerType type);
  mlir::Value emitAtom(AtomId id, mlir::IntegerType type);
  mlir::Value emitCondition(const Index &margin);
  /// Returns whether `index` is in 0..`size` - 1.
  mlir::Value emitIsInside(const Index &index, const Index &size);

  mlir::ImplicitLocOpBuilder &builder;
  IndexAlgebra algebra;
  llvm::DenseMap<AtomId, Variable> variables;
  std::vector<Scope> scopes;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_INDEXEMITTER_H
