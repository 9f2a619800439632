//===- Steps.h - The steps of the prepare stage, in order -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_STEPS_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_STEPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace autosched {

//===----------------------------------------------------------------------===//
// The input becomes flat functions on tensors
//===----------------------------------------------------------------------===//

/// Erases the functions that `entry` does not reach.
mlir::LogicalResult keepEntry(mlir::ModuleOp module, llvm::StringRef entry);

/// Inlines the calls that pass tensors, lead to linalg on memrefs or stand in
/// the body of a linalg op, and erases the private functions that this leaves
/// unused. Emits an error at a function that would grow beyond `kMaxOps`.
mlir::LogicalResult inlineCalls(mlir::ModuleOp module);

/// Rewrites linalg on memrefs as linalg on tensors. Emits an error at an op
/// that reads what it writes itself.
mlir::LogicalResult raiseMemRefs(mlir::ModuleOp module);

/// Folds constants, assertions that hold, and sizes that are static in fact.
void foldConstants(mlir::func::FuncOp function);

//===----------------------------------------------------------------------===//
// Everything becomes structured ops of one form
//===----------------------------------------------------------------------===//

/// Follows each argmax whose position stops at a NaN with an op that finds that
/// position, if the numerics let a schedule lose it.
void findPositionsAfterNan(mlir::func::FuncOp function);

/// Makes a device loop of each `scf.for` that can be one.
void markLoops(mlir::func::FuncOp function);

/// Has each call of the public `function` check the bounds that the options and
/// its arguments' attributes give, and records the `typical` sizes on it.
mlir::LogicalResult stateBounds(mlir::func::FuncOp function,
                                llvm::ArrayRef<int64_t> least,
                                llvm::ArrayRef<int64_t> most,
                                llvm::ArrayRef<int64_t> typical);

/// States every dynamic extent in symbols, as Shapes.h needs, and chooses the
/// values to tune for. `named` is the option `sizes`.
mlir::LogicalResult bindSizes(mlir::func::FuncOp function,
                              llvm::ArrayRef<int64_t> named);

/// Removes the ops that have no elements to compute.
void foldEmptyOps(mlir::func::FuncOp function);

/// Rewrites whole-tensor arithmetic, softmax, pack, unpack and the like as
/// structured ops.
void decomposeOps(mlir::func::FuncOp function);

/// Rewrites as scatters the insertions by which a result updates an argument,
/// or a device loop what it carries.
void scatterInsertions(mlir::func::FuncOp function);

/// Rewrites concatenations, insertions, and the pads and slices that are
/// neither views nor row slices as structured ops.
void decomposePlacements(mlir::func::FuncOp function);

/// Rewrites the ops that build a tensor from scalars as structured ops, so that
/// no element crosses to the host between two kernels.
void decomposeElementOps(mlir::func::FuncOp function);

/// Turns the scalars that linalg ops take from the host into rank-0 tensors.
void passScalarsAsTensors(mlir::func::FuncOp function);

/// Makes an operand of each tensor that a body reads at an affine function of
/// its indices, as front ends do to flip, repeat or resize. Such ops then fuse.
void simplifyGathers(mlir::func::FuncOp function);

/// Asserts that each `tensor.extract` and `insert` is in range, and keeps no
/// such assertion that is sure to hold.
void checkGathers(mlir::func::FuncOp function);

/// Gives every elementwise op one form, and drops unused operands and results.
void normalizeOps(mlir::func::FuncOp function);

/// Replaces by fills the tensors that are constant by the arithmetic of
/// indices.
void foldPositions(mlir::func::FuncOp function);

/// Accumulates sums of floats narrower than f32 in f32, if the numerics allow.
/// Marks the module if there is one.
void widenSums(mlir::func::FuncOp function);

//===----------------------------------------------------------------------===//
// Operands get their layout
//===----------------------------------------------------------------------===//

/// Makes a product whose result is transposed for a softmax give it so.
void orderScores(mlir::func::FuncOp function);

/// Makes contractions read the sources of their broadcast factors. A batch of
/// products with one matrix then becomes one product with more rows.
void foldBroadcastFactors(mlir::func::FuncOp function);

/// Where a factor repeats each of its batches for a group of them, gives the
/// product a loop within the groups, which that factor does not depend on.
void groupRepeatedFactors(mlir::func::FuncOp function);

/// Where the channels of images lie. `Auto` moves them last where that pays.
enum class ImageLayout : uint8_t { Auto, Nchw, Nhwc };

/// Stores the images of convolutions, and the tensors between them, in
/// `layout`. Leaves elementwise ops to be normalised again.
void chooseLayout(mlir::func::FuncOp function, ImageLayout layout);

/// Transposes the weights of contractions, once, to the order that suits them.
/// A large convolution's filter may be transposed in each call.
void repackWeights(mlir::func::FuncOp function);

//===----------------------------------------------------------------------===//
// Fusion, and the steps after which it runs again
//===----------------------------------------------------------------------===//

/// Moves the parts of elementwise bodies that read only parameters and
/// constants, such as the scale of a batch norm, into ops of their own.
void splitInvariantWork(mlir::func::FuncOp function);

/// Fuses elementwise ops, and moves them next to the ops that they follow.
void fuseElementwise(mlir::func::FuncOp function);

/// Moves into a contraction's body the extension of both its factors from one
/// type. Returns whether there was one, which leaves conversions to fuse and
/// weights to repack.
bool foldExtendedFactors(mlir::func::FuncOp function);

/// Stores the factors of f32 contractions in `type`, and so the large tensors
/// that pass between tasks. Leaves the same work.
void narrowTensors(mlir::func::FuncOp function, mlir::Type type);

/// Makes one reduction of the products of a vector and of its norm, and one
/// epilogue of the elementwise ops that follow them.
void fuseVectorProducts(mlir::func::FuncOp function);

/// Makes one product of those that multiply the same data by weights of one
/// shape. Returns whether there were any, which leaves work to fuse.
bool mergeProducts(mlir::func::FuncOp function);

/// Gives a map in a device loop one more result, if it has one that is both
/// scattered and needed whole. One kernel then stores both.
void repeatScatteredResults(mlir::func::FuncOp function);

/// Moves into each scatter's maps the reshapes and transposes between it and
/// the op that computes its values, so that the two can share a task.
void foldScatterViews(mlir::func::FuncOp function);

/// Gives large convolutions of few 16-bit channels copies of their factors with
/// zeros for more, so that they load vectors.
void padFirstLayers(mlir::func::FuncOp function);

/// Copies each pad or slice that something other than a linalg operand needs.
void materializeViews(mlir::func::FuncOp function);

/// Where data decides which keys attention hides, counts those at either end.
/// Returns whether it has, which leaves a count for each layer to merge.
bool countHiddenKeys(mlir::func::FuncOp function);

//===----------------------------------------------------------------------===//
// Ops that would be tasks of their own are joined
//===----------------------------------------------------------------------===//

/// Computes gathers in the one op that reads them, where that saves a task.
void joinGathers(mlir::func::FuncOp function);

/// Makes one op of the reductions that go through one tensor in the same loops.
void joinReductions(mlir::func::FuncOp function);

/// Makes each stored elementwise op a further result of another task, where
/// their elements correspond.
void joinMaps(mlir::func::FuncOp function);

/// Makes one op of those that update arguments of one element.
void joinCounters(mlir::func::FuncOp function);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_STEPS_H
