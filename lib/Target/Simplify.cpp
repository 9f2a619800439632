//===- Simplify.cpp - Rewrites kernels into ops that map to LLVM ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stages.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace autosched;

/// Makes each LDS allocation a global, which is how the backends declare LDS.
static LogicalResult declareLdsAllocations(gpu::GPUModuleOp module) {
  SmallVector<Operation *> allocations;
  module.walk([&](Operation *op) {
    if (isa<memref::AllocOp, memref::AllocaOp>(op))
      allocations.push_back(op);
  });
  SymbolTable symbols(module);
  IRRewriter rewriter(module.getContext());
  for (Operation *op : allocations) {
    auto type = cast<MemRefType>(op->getResult(0).getType());
    if (!type.hasStaticShape())
      return emitError(op->getLoc(), "a kernel cannot allocate a ")
             << type << ", whose size is not constant";
    if (!isInLds(type)) {
      if (isa<memref::AllocOp>(op))
        return emitError(op->getLoc(), "a kernel has no heap; use "
                                       "memref.alloca or workgroup memory");
      continue;
    }
    rewriter.clearInsertionPoint();
    auto global = memref::GlobalOp::create(
        rewriter, op->getLoc(), "lds", rewriter.getStringAttr("private"), type,
        rewriter.getUnitAttr(), /*constant=*/false,
        op->getAttrOfType<IntegerAttr>("alignment"));
    StringAttr name = symbols.insert(global);
    for (Operation *user : llvm::make_early_inc_range(op->getUsers()))
      if (isa<memref::DeallocOp>(user))
        rewriter.eraseOp(user);
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<memref::GetGlobalOp>(op, type, name);
  }
  return success();
}

/// Makes each end of a stagger a barrier for half of the waves.
static LogicalResult expandStaggers(gpu::GPUModuleOp module,
                                    const Device &device) {
  WalkResult result = module.walk([&](StaggerOp op) -> WalkResult {
    auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
    if (device.family != Family::CDNA || !kernel || !kernel.isKernel())
      return op.emitError("waves can be staggered only in a kernel for CDNA");
    ImplicitLocOpBuilder b(op.getLoc(), op);
    int64_t waves = kernel.getKnownBlockSize()->front() / device.waveSize;
    Value thread = arith::IndexCastUIOp::create(
        b, b.getI32Type(), gpu::ThreadIdOp::create(b, gpu::Dimension::x));
    // A barrier ignores the mask of lanes, so the branch must be a scalar one.
    Value passes = arith::CmpIOp::create(
        b,
        op.getEdge() == Edge::Begin ? arith::CmpIPredicate::uge
                                    : arith::CmpIPredicate::ult,
        ROCDL::ReadfirstlaneOp::create(b, b.getI32Type(), thread),
        arith::ConstantIntOp::create(b, waves / 2 * device.waveSize, 32));
    // A fence for the workgroup would also wait for all loads to LDS.
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::release, "wavefront");
    amdgpu::MemoryCounterWaitOp::create(b, nullptr, nullptr,
                                        /*ds=*/b.getI32IntegerAttr(0), nullptr,
                                        nullptr);
    auto branch = scf::IfOp::create(b, passes, /*withElseRegion=*/false);
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acquire, "wavefront");
    b.setInsertionPointToStart(branch.thenBlock());
    ROCDL::SBarrierOp::create(b);
    op.erase();
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static void setContraction(gpu::GPUModuleOp module, bool isAllowed) {
  module.walk([&](arith::ArithFastMathInterface op) {
    if (!isa<arith::MulFOp, arith::AddFOp, arith::SubFOp>(op))
      return;
    // A softmax subtracts the greatest product as it was rounded. What a fused
    // one leaves over can make the exponential overflow.
    bool isShift = isa<arith::SubFOp>(op) &&
                   llvm::any_of(op->getUsers(), llvm::IsaPred<math::ExpOp>);
    arith::FastMathFlags flags = arith::bitEnumSet(
        op.getFastMathFlagsAttr().getValue(), arith::FastMathFlags::contract,
        isAllowed && !isShift);
    op->setAttr(op.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op.getContext(), flags));
  });
}

static LogicalResult replaceByExtent(Operation *op, gpu::Dimension axis,
                                     std::optional<ArrayRef<int32_t>> extents,
                                     PatternRewriter &rewriter) {
  if (!extents)
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(
      op, (*extents)[static_cast<unsigned>(axis)]);
  return success();
}

/// Upstream reads these sizes through AMD's device library.
static LogicalResult foldBlockDim(gpu::BlockDimOp op,
                                  PatternRewriter &rewriter) {
  auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
  return replaceByExtent(op, op.getDimension(),
                         kernel ? kernel.getKnownBlockSize() : std::nullopt,
                         rewriter);
}

static LogicalResult foldGridDim(gpu::GridDimOp op, PatternRewriter &rewriter) {
  auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
  return replaceByExtent(op, op.getDimension(),
                         kernel ? kernel.getKnownGridSize() : std::nullopt,
                         rewriter);
}

/// A memref gives each i4 a byte and each i24 four, but LLVM packs a vector.
/// Booleans are common, so the conversion to LLVM keeps their accesses whole.
template <typename Op>
static bool isPackedUnlikeMemory(Op op) {
  Type element = op.getMemRefType().getElementType();
  if (!element.isIntOrFloat() || op.getVectorType().getRank() != 1)
    return false;
  unsigned width = element.getIntOrFloatBitWidth();
  return width > 1 && (width < 8 || !llvm::isPowerOf2_32(width));
}

template <typename Op>
static SmallVector<Value> getElementIndices(Op op, int64_t element,
                                            OpBuilder &builder) {
  SmallVector<Value> indices = op.getIndices();
  if (element > 0)
    indices.back() = arith::AddIOp::create(
        builder, op.getLoc(), indices.back(),
        arith::ConstantIndexOp::create(builder, op.getLoc(), element));
  return indices;
}

static LogicalResult splitPackedLoad(vector::LoadOp op,
                                     PatternRewriter &rewriter) {
  if (!isPackedUnlikeMemory(op))
    return failure();
  SmallVector<Value> elements;
  for (int64_t i = 0; i < op.getVectorType().getNumElements(); ++i)
    elements.push_back(
        memref::LoadOp::create(rewriter, op.getLoc(), op.getBase(),
                               getElementIndices(op, i, rewriter)));
  rewriter.replaceOpWithNewOp<vector::FromElementsOp>(op, op.getType(),
                                                      elements);
  return success();
}

static LogicalResult splitPackedStore(vector::StoreOp op,
                                      PatternRewriter &rewriter) {
  if (!isPackedUnlikeMemory(op))
    return failure();
  for (int64_t i = 0; i < op.getVectorType().getNumElements(); ++i) {
    Value element = vector::ExtractOp::create(rewriter, op.getLoc(),
                                              op.getValueToStore(), i);
    memref::StoreOp::create(rewriter, op.getLoc(), element, op.getBase(),
                            getElementIndices(op, i, rewriter));
  }
  rewriter.eraseOp(op);
  return success();
}

static void populateVectorPatterns(RewritePatternSet &patterns) {
  patterns.add(splitPackedLoad).add(splitPackedStore);
  populateVectorToSCFConversionPatterns(
      patterns, VectorTransferToSCFOptions().enableFullUnroll());
  vector::populateVectorBitCastLoweringPatterns(patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorContractLoweringPatterns(
      patterns, vector::VectorContractLowering::OuterProduct);
  vector::populateVectorFromElementsUnrollPatterns(patterns);
  vector::populateVectorGatherLoweringPatterns(patterns);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  vector::populateVectorInterleaveLoweringPatterns(patterns);
  vector::populateVectorMaskMaterializationPatterns(
      patterns, /*force32BitVectorIndices=*/false);
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  vector::populateVectorMultiReductionLoweringPatterns(
      patterns, vector::VectorMultiReductionLowering::InnerParallel);
  vector::populateVectorRankReducingFMAPattern(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);
  vector::populateVectorStepLoweringPatterns(patterns);
  vector::populateVectorToElementsUnrollPatterns(patterns);
  vector::populateVectorTransferLoweringPatterns(patterns,
                                                 /*maxTransferRank=*/1);
  vector::populateVectorTransposeLoweringPatterns(
      patterns, vector::VectorTransposeLowering::EltWise);
}

LogicalResult autosched::simplify(gpu::GPUModuleOp module, const Device &device,
                                  NumericsAttr numerics) {
  if (failed(declareLdsAllocations(module)) ||
      failed(expandStaggers(module, device)))
    return failure();

  RewritePatternSet patterns(module.getContext());
  patterns.add(foldBlockDim).add(foldGridDim);
  populateGpuRewritePatterns(patterns);
  populateGpuBreakDownSubgroupReducePatterns(patterns);
  populateGpuLowerSubgroupReduceToShufflePatterns(patterns, device.waveSize);
  populateGpuLowerClusteredSubgroupReduceToShufflePatterns(patterns,
                                                           device.waveSize);
  memref::populateExpandStridedMetadataPatterns(patterns);
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  populateAffineToStdConversionPatterns(patterns);
  populateVectorPatterns(patterns);
  // Whatever is left over, the conversion reports at its op.
  (void)applyPatternsGreedily(module, std::move(patterns));

  // First, because the math library depends on each of its roundings.
  setContraction(module, numerics.getFma());
  if (numerics.getReorder())
    approximateMath(module, device);
  return expandMath(module);
}
