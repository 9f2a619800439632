//===- Schedule.h - The steps that schedules are made of ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each function is the rewrite behind the transform op of the same name, whose
// description in Dialect/TransformOps is the full contract. A function that
// returns an error has left the IR as it was.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_SCHEDULE_H
#define AUTOSCHED_TRANSFORMS_SCHEDULE_H

#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// Rewrites `op` with the loops (batch, m, n, k); batch only if it has one.
llvm::Expected<mlir::linalg::GenericOp>
viewAsContraction(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op);

/// Rewrites `op`, whose left factor is computed from a reduction, with the
/// loops (batch, m, n, k).
llvm::Expected<mlir::linalg::GenericOp>
viewAsChain(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op);

/// Rewrites `op` with one parallel loop, and at most one reduction loop.
llvm::Expected<mlir::linalg::GenericOp> viewAsFlat(mlir::RewriterBase &rewriter,
                                                   mlir::linalg::LinalgOp op);

struct Winograd {
  mlir::linalg::GenericOp filter, input, product, output;
};

/// Rewrites a 3x3 convolution as F(`tile` x `tile`, 3 x 3).
llvm::Expected<Winograd> winograd(mlir::RewriterBase &rewriter,
                                  mlir::linalg::LinalgOp op, int64_t tile);

struct ExpandedProduct {
  mlir::linalg::GenericOp product;
  llvm::SmallVector<mlir::linalg::GenericOp> sums;
};

/// Rewrites a quantised product as one of signed bytes.
llvm::Expected<ExpandedProduct> expandZeroPoints(mlir::RewriterBase &rewriter,
                                                 mlir::linalg::LinalgOp op);

struct SplitReduction {
  mlir::linalg::GenericOp partial;
  mlir::linalg::GenericOp combine;
};

/// Cuts the outermost reduction into at most `ways` parts, each a multiple of
/// `granule` long.
llvm::Expected<SplitReduction> splitReduction(mlir::RewriterBase &rewriter,
                                              mlir::linalg::LinalgOp op,
                                              int64_t ways, int64_t granule);

/// Moves `op` into a kernel, and returns the op on one tile. `sizes` are for
/// the last dimensions of the result.
llvm::Expected<mlir::linalg::GenericOp>
tileToWorkgroups(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op,
                 llvm::ArrayRef<int64_t> sizes);

llvm::Error orderWorkgroups(mlir::RewriterBase &rewriter, mlir::Operation *op,
                            int64_t group, int64_t dies);

/// Lets `workgroups` take the tiles of the kernel around `op` in turn.
llvm::Error persist(mlir::RewriterBase &rewriter, mlir::Operation *op,
                    int64_t workgroups);

struct TiledRows {
  mlir::linalg::GenericOp map;
  llvm::SmallVector<mlir::linalg::GenericOp> reductions;
};

/// Moves the map `op` into a kernel, with the reductions of its rows.
llvm::Expected<TiledRows> tileRowsToWorkgroups(mlir::RewriterBase &rewriter,
                                               mlir::linalg::LinalgOp op,
                                               llvm::ArrayRef<int64_t> sizes);

struct TiledReduction {
  mlir::linalg::GenericOp step;
  mlir::scf::ForOp loop;
};

/// Loops over the outermost reduction of `op` that is longer than 1.
llvm::Expected<TiledReduction> tileReduction(mlir::RewriterBase &rewriter,
                                             mlir::linalg::LinalgOp op,
                                             int64_t size);

struct Streaming {
  /// The kernel's last tiles, and the workgroups that share their iterations.
  int64_t tiles = 1, workgroups = 1;
};

/// Returns the copy of `op`, and of its loop, in the kernel that it adds.
llvm::Expected<TiledReduction> streamReduction(mlir::RewriterBase &rewriter,
                                               mlir::linalg::LinalgOp op,
                                               const Streaming &streaming);

struct OnlineProduct {
  mlir::linalg::GenericOp product, weights;
};

/// Computes the softmax that is the left factor of the step `op` in its loop.
llvm::Expected<OnlineProduct> makeOnline(mlir::RewriterBase &rewriter,
                                         mlir::linalg::LinalgOp op);

/// Computes in the kernel the tiles of the products that `op` reads, and
/// returns their ops. Their reductions are padded to a multiple of `granule`.
llvm::Expected<llvm::SmallVector<mlir::linalg::GenericOp>>
fuseProducer(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op,
             int64_t granule);

/// Leaves out the iterations of `loop` whose whole tile is masked.
llvm::Error boundLoop(mlir::RewriterBase &rewriter, mlir::scf::ForOp loop);

struct Slicing {
  int64_t ways = 1;
  /// Iterations that go to one slice in a row; left out, its whole share.
  std::optional<int64_t> granule;
  /// Slices that are folded by shuffles, before the rest is through LDS.
  int64_t lanes = 1;
};

/// Deals the reduction of `op`, which is in a kernel, to groups of its threads.
llvm::Expected<SplitReduction> sliceReduction(mlir::RewriterBase &rewriter,
                                              mlir::linalg::LinalgOp op,
                                              const Slicing &slicing);

/// Moves the elementwise consumer of the kernel around `op` into that kernel.
llvm::Error fuseEpilogue(mlir::RewriterBase &rewriter, mlir::Operation *op);

struct Promotion {
  int64_t operand = 0;
  /// Swaps the last two dimensions in LDS.
  bool transpose = false;
  /// Unused elements after each row in LDS.
  int64_t pad = 0;
  /// For `Layout::getCyclic`. Left out, it runs along the
  /// whole of the last dimension.
  int64_t vector = 1;
  std::optional<int64_t> along;
  std::optional<int64_t> run;
};

llvm::Error promoteToLds(mlir::RewriterBase &rewriter,
                         mlir::linalg::LinalgOp op, const Promotion &promotion);

llvm::Error transposeInRegisters(mlir::RewriterBase &rewriter,
                                 mlir::linalg::LinalgOp op, int64_t operand,
                                 int64_t rows);

llvm::Error swizzleLds(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op,
                       int64_t operand, int64_t rows);

llvm::Error useBufferLoads(mlir::RewriterBase &rewriter, mlir::Operation *op);

llvm::Error widenStores(mlir::RewriterBase &rewriter, mlir::Operation *op);

/// Each list is for the last dimensions of the tile, and implies 1 elsewhere.
struct ThreadBinding {
  llvm::SmallVector<int64_t> threads;
  llvm::SmallVector<int64_t> interleave;
  llvm::SmallVector<int64_t> cluster;
};

llvm::Error bindThreads(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op,
                        const ThreadBinding &binding);

struct MatrixBinding {
  /// Its m, n and k.
  llvm::SmallVector<int64_t> instruction;
  /// For the last dimensions of the tile; 1 elsewhere.
  llvm::SmallVector<int64_t> waves;
  /// The neighbours along k that a lane takes; left out, what suits LDS.
  std::optional<int64_t> run;
};

llvm::Error bindMatrix(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op,
                       const MatrixBinding &binding);

llvm::Error lagMatrix(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op);

llvm::Error keepResident(mlir::RewriterBase &rewriter, mlir::Operation *op,
                         int64_t workgroups);

/// Loads each k tile `stages` - 1 iterations ahead into registers, and passes
/// it through one or two `buffers` in LDS.
llvm::Error pipeline(mlir::RewriterBase &rewriter, mlir::scf::ForOp loop,
                     int64_t stages, int64_t buffers);

llvm::Error pipelineAsync(mlir::RewriterBase &rewriter, mlir::scf::ForOp loop,
                          int64_t stages);

llvm::Error loadAhead(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op,
                      int64_t operand);

struct PingPong {
  /// Of matrix instructions, in one iteration.
  int64_t clusters = 1;
  int64_t buffers = 2;
  bool isAsync = false;
};

llvm::Error pingPong(mlir::RewriterBase &rewriter, mlir::scf::ForOp loop,
                     const PingPong &options);

/// Unrolls completely if `factor` is at least the trip count.
llvm::Error unroll(mlir::RewriterBase &rewriter, mlir::scf::ForOp loop,
                   int64_t factor);

/// Follows each row of a tile that changes its layout through LDS.
inline constexpr int64_t kConversionPadBytes = 16;

/// Threads of a workgroup for what a schedule leaves alone.
inline constexpr int64_t kDefaultThreads = 64;

/// The plain schedule. Returns the op that one thread runs in each iteration.
llvm::Expected<mlir::linalg::GenericOp>
mapToThreads(mlir::RewriterBase &rewriter, mlir::linalg::LinalgOp op,
             int64_t threads);

} // namespace autosched

#endif // AUTOSCHED_TRANSFORMS_SCHEDULE_H
