//===- Expander.h - Makes a pipelined loop from a list of stages ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each stage names a part of the copies that `promote_to_lds` put into a loop,
// how many iterations ahead it runs, and where in the body. The expander makes
// the prologue, the rings of buffers and the carried values from that list, and
// the steps in Pipeline.cpp and PingPong.cpp are presets of it.
//
// Upstream's `scf::pipelineForLoop` ends a loop with a second copy of its body,
// or predicates every op. Here the last iterations load the last tile again,
// which hits the cache and keeps the loop one basic block.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_EXPANDER_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_EXPANDER_H

#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/Error.h"

namespace autosched {

struct Stage {
  enum Work {
    /// From memory to registers.
    Load,
    /// From there to LDS.
    Store,
    /// Both at once, asynchronously.
    Copy,
    /// For the end of that.
    Wait
  };

  Work work;
  int64_t ahead;
  /// The op of the body before which it runs. Stages at one place run in the
  /// order of their list.
  mlir::Operation *place;
  /// The number of the one copy that it is for; left out, all.
  std::optional<size_t> only;
};

/// The most buffers of a pipeline that copies asynchronously.
inline constexpr int64_t kMaxAsyncBuffers = 16;

/// Refuses a loop outside a kernel, or one that has nothing to pipeline.
llvm::Error checkPipelinable(mlir::scf::ForOp loop);

/// Tiles are named by how far they are `ahead` of the iteration at the
/// insertion point, which before the loop is the first.
class Expander {
public:
  /// Moves the copies that are the same in every iteration before the loop.
  Expander(mlir::RewriterBase &rewriter, mlir::scf::ForOp loop);

  /// The writes to LDS of the other copies, which `expand` erases.
  llvm::ArrayRef<WriteOp> getCopies() const { return writes; }

  /// Gives each copy a ring of `count` buffers, and runs it by `stages`.
  /// Returns the loop, which may be a new one.
  mlir::scf::ForOp expand(llvm::ArrayRef<Stage> stages, int64_t count);

private:
  bool isInLoop() const;
  mlir::Value getIteration();
  void multiplyBuffers();
  std::pair<mlir::AffineMap, llvm::SmallVector<mlir::Value>>
  selectBuffer(mlir::AffineMap map, mlir::ValueRange symbols, int64_t ahead);
  llvm::SmallVector<mlir::Value> read(llvm::ArrayRef<size_t> copies,
                                      int64_t ahead, bool hasLayout);
  mlir::Value createMargin(int64_t ahead);
  void emit(const Stage &stage, int64_t ahead);
  void emitLoop(llvm::ArrayRef<Stage> stages);

  mlir::RewriterBase &rewriter;
  mlir::scf::ForOp loop;
  mlir::Location loc;
  llvm::SmallVector<WriteOp> writes;
  /// The writes that now run once.
  llvm::SmallVector<mlir::Operation *> hoisted;
  int64_t buffers = 1;
  /// For each copy, its tiles in registers or its tokens, the oldest first.
  llvm::SmallVector<llvm::SmallVector<mlir::Value>> inFlight;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_EXPANDER_H
