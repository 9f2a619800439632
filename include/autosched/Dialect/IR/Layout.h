//===- Layout.h - Which thread holds which element of a tile --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The value behind `#autosched.layout`. docs/kernel-ir.md has an example.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_LAYOUT_H
#define AUTOSCHED_DIALECT_IR_LAYOUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace autosched {

/// A digit of a register's or a thread's number. Each of its `radix` values
/// moves on by `stride` elements along dimension `dim` of the tile.
struct Digit {
  /// Threads that differ only in such a digit hold the same elements.
  static Digit replicas(int64_t radix) { return {radix, 0, 0}; }

  bool isReplicas() const { return stride == 0; }
  bool isAlong(int64_t other) const { return stride != 0 && dim == other; }
  bool operator==(const Digit &) const = default;

  int64_t radix = 1, dim = 0, stride = 0;
};

inline llvm::hash_code hash_value(const Digit &digit) { // NOLINT: LLVM's name.
  return llvm::hash_combine(digit.radix, digit.dim, digit.stride);
}

/// The most significant comes first.
using Digits = llvm::SmallVector<Digit, 6>;

int64_t countValues(llvm::ArrayRef<Digit> digits);
Digits getDigitsAlong(llvm::ArrayRef<Digit> digits, int64_t dim);

/// Returns the digits of `number / weight % radix`, as few as possible, or
/// nothing if that part of the number straddles some.
std::optional<Digits> cutDigits(llvm::ArrayRef<Digit> digits, int64_t weight,
                                int64_t radix);

/// A thread's register holds the element at the sum of what their digits give.
struct Layout {
  /// Along each dimension, `threads` threads hold `piece` neighbours each, and
  /// that repeats until it covers `shape`. Threads are numbered in row-major
  /// order within a `cluster`, and so are the clusters.
  static Layout getBlocked(llvm::ArrayRef<int64_t> shape,
                           llvm::ArrayRef<int64_t> threads,
                           llvm::ArrayRef<int64_t> piece,
                           llvm::ArrayRef<int64_t> cluster);

  /// Cuts `shape` into chunks of `vector` elements `along` a dimension, by
  /// `depth` in the last other one. They are numbered by `run` neighbours along
  /// the former, then by the other dimensions, then by the next run. The last
  /// register digit is the vector, and the last thread digit the run.
  static Layout getCyclic(llvm::ArrayRef<int64_t> shape, int64_t along,
                          int64_t vector, int64_t run, int64_t depth = 1);

  /// Whether each element of `shape` has one place, but for replicas.
  bool covers(llvm::ArrayRef<int64_t> shape) const;

  /// The neighbours along `dim` that lie in consecutive registers.
  int64_t getContiguous(int64_t dim) const;
  int64_t countThreadsAlong(int64_t dim) const {
    return countValues(getDigitsAlong(threads, dim));
  }

  /// Returns what register `number` adds to the first `rank` coordinates.
  llvm::SmallVector<int64_t> getOffset(int64_t number, size_t rank) const;
  /// The inverse of `getOffset`.
  int64_t findRegister(llvm::ArrayRef<int64_t> offset) const;

  /// The layout of a tile that has only the dimensions `kept`, in that order,
  /// in which each thread holds all that its elements of this one project to.
  Layout slice(llvm::ArrayRef<int64_t> kept) const;

  /// Splits the digits along `dim` so that each counts within groups of `group`
  /// neighbours, or whole groups. Returns nothing if one does neither.
  std::optional<Layout> split(int64_t dim, int64_t group) const;
  /// The layout in which each such group has become one element, held by all
  /// the threads that held a part of it.
  std::optional<Layout> fold(int64_t dim, int64_t group) const;

  /// Returns the bits of a thread's number that tell the holders of such a
  /// group apart, or nothing unless they are all lanes of one wave.
  std::optional<llvm::SmallVector<int64_t>>
  getFoldedLanes(int64_t dim, int64_t group, int64_t waveSize) const;

  bool operator==(const Layout &) const = default;

  Digits registers, threads;
  /// If so, `threads` numbers chunks, which are dealt to however many threads
  /// there are. Such a tile is only loaded and stored.
  bool isCyclic = false;
};

/// If lanes can get what they hold in `to` from those of their wave in `from`,
/// returns the bits of a lane's number across which they must exchange
/// registers: none if each has its elements already. Else it takes LDS.
std::optional<llvm::SmallVector<int64_t>>
findExchange(const Layout &from, const Layout &to, int64_t waveSize);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_LAYOUT_H
