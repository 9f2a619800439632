//===- Emission.h - The state that the parts of the emitter share ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_EMISSION_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_EMISSION_H

#include "ElementReader.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Transforms/Product.h"

namespace autosched {

/// The scalars that a thread holds of a tile, by the numbers of its layout.
using Registers = llvm::SmallVector<mlir::Value>;

struct Emission {
  Emission(KernelOp kernel, mlir::gpu::GPUFuncOp function, const Device &device)
      : kernel(kernel), function(function), device(device),
        builder(kernel.getLoc(), function.getBody()), indices(builder),
        algebra(indices.getAlgebra()),
        memory(builder, indices, device.maxVectorBytes),
        values(function, algebra, device), threads(*kernel.getThreads()) {}

  ElementReader createReader() { return {builder, values, indices, memory}; }

  std::vector<Indices> getOwned(mlir::Value tile);
  /// If `tensor` is in registers, the thread must hold `element`.
  mlir::Value read(ElementReader &reader, mlir::Value tensor,
                   const Indices &element);

  KernelOp kernel;
  mlir::gpu::GPUFuncOp function;
  const Device &device;
  mlir::ImplicitLocOpBuilder builder;
  IndexEmitter indices;
  IndexAlgebra &algebra;
  MemoryEmitter memory;
  KernelValues values;
  int64_t threads;
  Index thread;
  llvm::DenseMap<mlir::Value, Registers> registers;
  /// On AMD: the instructions of each copy, and the op emitted for each wait.
  llvm::DenseMap<mlir::Operation *, int64_t> asyncLoads;
  llvm::SmallVector<std::pair<WaitOp, mlir::Operation *>> waits;
};

/// Sets `thread` and the kernel's position, and leaves the builder where only
/// workgroups of the grid arrive.
void emitPosition(Emission &emission);

/// Adds the kernel's buffers in LDS as the function's last arguments, and
/// returns how many that takes.
int64_t emitLdsBuffers(Emission &emission);
void emitBarrier(Emission &emission);

/// These must need no LDS.
void emitConvert(Emission &emission, ConvertOp convert);
void emitReduce(Emission &emission, ReduceOp reduce);

void emitCopy(Emission &emission, CopyOp copy);
void emitWait(Emission &emission, WaitOp wait);
/// Lets AMD's waits leave later copies in flight, once all are emitted.
void countWaits(Emission &emission);

/// Moves NVIDIA's copies in `block` behind the first `ldmatrix` ops after them.
/// The assembler keeps those in order, and would run nothing beside the copies.
void delayCopies(mlir::Block &block);

/// The factors of a wave's last instructions in a step, which have yet to run.
using Lag = llvm::SmallVector<mlir::Value>;

/// Adds the product `op`, which has an instruction, to `sums`: one vector for
/// each instruction's result. If there is a `lag`, it runs first, and the step
/// leaves its own. The caller must flush the loads.
void emitMatrixStep(Emission &emission, mlir::linalg::GenericOp op,
                    llvm::MutableArrayRef<mlir::Value> sums, Lag &lag);

/// Returns a lag for `op` that adds nothing.
Lag createEmptyLag(Emission &emission, mlir::linalg::GenericOp op);

/// Adds what `op` has left in `lag` to `sums`.
void finishLag(Emission &emission, mlir::linalg::GenericOp op,
               llvm::MutableArrayRef<mlir::Value> sums, const Lag &lag);

/// Returns `sum` plus the product of the lanes' `factors`, left then right. On
/// NVIDIA a factor has one value for each register, and on AMD one in all.
mlir::Value
emitMatrixInstruction(mlir::ImplicitLocOpBuilder &builder, const Device &device,
                      const MatrixInstruction &instruction, bool holdsRows,
                      std::array<llvm::ArrayRef<mlir::Value>, 2> factors,
                      mlir::Value sum);

/// Keeps later reads of LDS behind the matrix instructions so far. LLVM would
/// start a whole step's reads at once, in up to all the registers there are.
void stopEarlyReads(Emission &emission);

/// If the loop around `op` loads slabs, keeps those loads, and what waits for
/// them, on their side of the matrix instructions so far. LLVM would move each
/// load next to its use, to save registers.
void separateLoadsFromProduct(Emission &emission, mlir::Operation *op);

/// Keeps the matrix instruction behind `sum` out of later branches.
void pinMatrixResult(Emission &emission, mlir::Value sum);

/// Adds `op` to the scalars `sums` by dot instructions, if it is a product for
/// which the chip has those and nothing better. The caller must flush the
/// loads.
bool emitDotStep(Emission &emission, mlir::linalg::GenericOp op,
                 llvm::MutableArrayRef<mlir::Value> sums);

/// Reads the factor of `op` at the iteration `loops`, before it is widened.
mlir::Value readFactor(Emission &emission, ElementReader &reader,
                       mlir::linalg::GenericOp op, const Factor &factor,
                       llvm::ArrayRef<Index> loops);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_EMISSION_H
