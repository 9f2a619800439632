//===- LoadAhead.cpp - Starts loads an iteration early --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The expander carries tiles, and a tile of unpacked weights can be had only by
// waiting for its loads. So this works on the emitted loop, where the loads are
// apart from what is computed from them.
//
//===----------------------------------------------------------------------===//

#include "LoadAhead.h"

#include "../Analysis/View.h"
#include "../Steps/Builders.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace autosched;

static bool isLoadFromMemory(Operation &op) {
  return isa<memref::LoadOp, vector::LoadOp, amdgpu::RawBufferLoadOp>(op) &&
         !cast<MemRefType>(op.getOperand(0).getType()).getMemorySpace();
}

void autosched::markLoadsAhead(scf::ForOp loop, scf::ForOp emitted,
                               KernelValues &values) {
  SetVector<Value> tensors;
  for (ReadOp view : loop.getOps<ReadOp>())
    if (view->hasAttr(kAheadAttrName))
      tensors.insert(view);
  for (size_t next = 0; next < tensors.size(); ++next)
    if (auto sources = getLazySources(tensors[next]))
      tensors.insert_range(*sources);
  for (Value input : values.getInputs())
    if (tensors.contains(input))
      for (Operation *user : values.getBuffer(input).getUsers())
        if (user->getParentOp() == emitted && isLoadFromMemory(*user))
          user->setAttr(kAheadAttrName, UnitAttr::get(user->getContext()));
}

/// Returns the loads of `loop` whose addresses follow from its counter alone.
static SmallVector<Operation *> findMovableLoads(scf::ForOp loop) {
  DenseSet<Value> known = {loop.getInductionVar()};
  SmallVector<Operation *> loads;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (op.getNumRegions() > 0 ||
        !llvm::all_of(op.getOperands(), [&](Value operand) {
          return known.contains(operand) ||
                 loop.isDefinedOutsideOfLoop(operand);
        }))
      continue;
    if (isLoadFromMemory(op))
      loads.push_back(&op);
    else if (isMemoryEffectFree(&op))
      known.insert_range(op.getResults());
  }
  return loads;
}

/// The backends would give each narrow element that a loop carries a register.
static Type getCarriedType(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  int64_t bits =
      vector ? vector.getNumElements() * vector.getElementTypeBitWidth() : 1;
  return bits % 32 == 0
             ? VectorType::get(bits / 32,
                               IntegerType::get(type.getContext(), 32))
             : type;
}

static Value retype(OpBuilder &builder, Value value, Type type) {
  return value.getType() == type
             ? value
             : vector::BitCastOp::create(builder, value.getLoc(),
                                         cast<VectorType>(type), value);
}

/// Repeats `loads` for `iteration` of `loop`, at the insertion point.
static SmallVector<Value> reload(OpBuilder &builder, scf::ForOp loop,
                                 ArrayRef<Operation *> loads, Value iteration) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), iteration);
  return llvm::map_to_vector(loads, [&](Operation *load) {
    Value copy =
        cloneProducers(builder, loop.getRegion(), load->getResult(0), mapping);
    return retype(builder, copy, getCarriedType(copy.getType()));
  });
}

static void replaceLoads(RewriterBase &rewriter, ArrayRef<Operation *> loads,
                         ValueRange carried) {
  for (auto [load, value] : llvm::zip_equal(loads, carried)) {
    rewriter.setInsertionPoint(load);
    rewriter.replaceOp(load,
                       retype(rewriter, value, load->getResult(0).getType()));
  }
}

/// Lets `loop` end before its `last` iteration, which a copy of the body runs.
static void peel(RewriterBase &rewriter, scf::ForOp loop, Value last,
                 IRMapping &mapping) {
  SmallVector<std::pair<OpOperand *, unsigned>> uses;
  for (OpResult result : loop.getResults())
    for (OpOperand &use : result.getUses())
      uses.emplace_back(&use, result.getResultNumber());
  loop.setUpperBound(last);
  rewriter.setInsertionPointAfter(loop);
  mapping.map(loop.getInductionVar(), last);
  mapping.map(loop.getRegionIterArgs(), loop.getResults());
  for (Operation &op : loop.getBody()->without_terminator())
    rewriter.clone(op, mapping);
  for (auto [use, number] : uses)
    use->set(mapping.lookupOrDefault(loop.getYieldedValues()[number]));
}

/// Keeps the backend from moving the loads of `values` down to their uses,
/// which it would do to save registers. It does not wait for them.
static void fence(OpBuilder &builder, Location loc, ValueRange values,
                  const Device &device) {
  ImplicitLocOpBuilder b(loc, builder);
  SmallVector<Value> operands;
  SmallVector<StringRef> constraints;
  for (Value value : device.isAmd() ? ValueRange() : values) {
    if (auto vector = dyn_cast<VectorType>(value.getType());
        vector && vector.getElementType().isInteger(32))
      value = vector::ExtractOp::create(b, value, 0);
    if (!value.getType().isIntOrFloat())
      continue;
    unsigned bits = value.getType().getIntOrFloatBitWidth();
    if (bits != 16 && bits != 32)
      continue;
    operands.push_back(
        b.createOrFold<arith::BitcastOp>(b.getIntegerType(bits), value));
    constraints.push_back(bits == 16 ? "h" : "r");
  }
  // NVIDIA's assembler moves loads across barriers and branches, but not across
  // an event for its performance monitor.
  LLVM::InlineAsmOp::create(b, TypeRange(), operands,
                            device.isAmd() ? "" : "pmevent 0;",
                            llvm::join(constraints, ","),
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
                            /*operand_attrs=*/nullptr);
  if (device.isAmd())
    amdgpu::SchedBarrierOp::create(b, amdgpu::sched_barrier_opt_enum::none);
}

static void rotate(RewriterBase &rewriter, scf::ForOp loop,
                   const Device &device) {
  SmallVector<Operation *> early, others;
  for (Operation *load : findMovableLoads(loop))
    (load->removeAttr(kAheadAttrName) ? early : others).push_back(load);
  std::optional<APInt> count = loop.getStaticTripCount();
  if (early.empty() || !count || count->ule(1))
    return;

  Location loc = loop.getLoc();
  rewriter.setInsertionPoint(loop);
  SmallVector<Value> first =
      reload(rewriter, loop, early, loop.getLowerBound());
  fence(rewriter, loc, first, device);
  Value last = rewriter.createOrFold<arith::SubIOp>(loc, loop.getUpperBound(),
                                                    loop.getStep());
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalIterOperands(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false));

  // Loads arrive in their order, so an iteration's own come first.
  Operation *rest = &loop.getBody()->front();
  rewriter.setInsertionPoint(rest);
  SmallVector<Value> own =
      reload(rewriter, loop, others, loop.getInductionVar());
  fence(rewriter, loc, own, device);
  IRMapping peeled;
  Operation *afterOwn = rest->getPrevNode();
  replaceLoads(rewriter, others, own);
  peel(rewriter, loop, last, peeled);
  replaceLoads(rewriter,
               llvm::map_to_vector(
                   early, [&](Operation *load) { return peeled.lookup(load); }),
               loop.getResults().take_back(early.size()));

  rewriter.setInsertionPointAfter(afterOwn);
  Value following = arith::AddIOp::create(
      rewriter, loc, loop.getInductionVar(), loop.getStep(),
      arith::IntegerOverflowFlags::nsw | arith::IntegerOverflowFlags::nuw);
  SmallVector<Value> next = reload(rewriter, loop, early, following);
  fence(rewriter, loc, next, device);
  Operation *yield = loop.getBody()->getTerminator();
  yield->setOperands(yield->getNumOperands() - next.size(), next.size(), next);
  replaceLoads(rewriter, early,
               loop.getRegionIterArgs().take_back(early.size()));
}

void autosched::moveLoadsAhead(RewriterBase &rewriter, gpu::GPUFuncOp function,
                               const Device &device) {
  SmallVector<scf::ForOp> loops;
  function.walk([&](scf::ForOp loop) { loops.push_back(loop); });
  for (scf::ForOp loop : loops)
    rotate(rewriter, loop, device);
  function.walk([](Operation *op) { op->removeAttr(kAheadAttrName); });
}
