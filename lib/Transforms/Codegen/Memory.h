//===- Memory.h - Loads and stores, merged into vectors -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_MEMORY_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_MEMORY_H

#include "IndexEmitter.h"

namespace autosched {

/// Takes accesses one element at a time, and emits aligned neighbours that
/// share a guard as one vector. Buffers are flat, and aligned to 16 bytes.
class MemoryEmitter {
public:
  MemoryEmitter(mlir::ImplicitLocOpBuilder &builder, IndexEmitter &indices,
                int64_t maxVectorBytes)
      : builder(builder), indices(indices), maxVectorBytes(maxVectorBytes) {}

  /// Makes loads go through AMD's buffer descriptors where they can.
  void useBufferLoads() { usesBufferLoads = true; }

  /// Whether `value` is a placeholder that is zero where its guard fails.
  bool isZeroOutside(mlir::Value value) const { return zeroed.contains(value); }

  /// Returns a placeholder, which `flush` replaces. Where `guard` fails, the
  /// value is some element of the buffer, which holds `tensor`.
  mlir::Value load(mlir::Value tensor, mlir::Value buffer, const Index &offset,
                   const Guard &guard);

  /// Notes a store, which happens only where `guard` holds.
  void store(mlir::Value value, mlir::Value buffer, const Index &offset,
             const Guard &guard);

  /// Makes `flush` replace the placeholders in `list` too.
  void track(llvm::MutableArrayRef<mlir::Value> list) {
    for (mlir::Value &value : list)
      tracked[value].push_back(&value);
  }

  /// Emits each load where its first element was asked for, and the stores at
  /// the insertion point. No two of the accesses may depend on each other.
  void flush();

private:
  /// Accesses whose offsets differ by constants.
  struct Group {
    mlir::Value buffer;
    Index base;
    Guard guard;
    std::map<int64_t, mlir::Value> elements;
  };

  /// Keeps groups in the order of their first access.
  struct Groups {
    Group &get(mlir::Value buffer, const Index &offset, const Guard &guard);

    std::vector<Group> list;
    std::map<std::tuple<void *, Index, Guard>, unsigned> positions;
  };

  using RunVisitor = llvm::function_ref<void(
      const Index &offset, llvm::ArrayRef<mlir::Value> elements)>;
  void forEachRun(const Group &group, RunVisitor visit) const;

  mlir::Value emitLoad(const Group &group, const Index &offset, int64_t count,
                       mlir::Operation *before);
  void emitLoads(const Group &group);
  void emitStores(const Group &group);

  mlir::ImplicitLocOpBuilder &builder;
  IndexEmitter &indices;
  int64_t maxVectorBytes;
  bool usesBufferLoads = false;
  /// Whether each buffer that is loaded has a descriptor.
  llvm::DenseMap<mlir::Value, bool> described;
  Groups loads, stores;
  llvm::DenseSet<mlir::Value> zeroed;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value *, 1>> tracked;
};

/// Whether a vector of `type` is laid out as an array of it, on every target.
bool isVectorElement(mlir::Type type);

/// The same, but it may be a type on whose vectors there is no arithmetic.
bool isPackable(mlir::Type type);

/// Whether the flat `buffer` of `tensor` can be loaded through a descriptor.
bool canDescribe(mlir::Value tensor, mlir::Value buffer);

/// Returns the offset in the descriptor of the flat `buffer`, which gives zeros
/// where `guard` fails.
IndexEmitter::BufferOffset emitDescriptorOffset(IndexEmitter &indices,
                                                mlir::Value buffer,
                                                const Index &offset,
                                                const Guard &guard);

/// Returns the one scalar, or a vector of all.
mlir::Value pack(mlir::ImplicitLocOpBuilder &builder,
                 llvm::ArrayRef<mlir::Value> scalars);

/// The inverse of `pack`, for a value that holds `count` scalars.
llvm::SmallVector<mlir::Value> unpack(mlir::ImplicitLocOpBuilder &builder,
                                      mlir::Value packed, int64_t count);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_MEMORY_H
