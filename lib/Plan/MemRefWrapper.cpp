//===- MemRefWrapper.cpp - Plans functions whose signatures have memrefs --===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MemRefWrapper.h"
#include "autosched/Graph/Marks.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace autosched;

static bool mayBeWritten(Value memref) {
  llvm::SetVector<Value> views;
  views.insert(memref);
  for (size_t next = 0; next < views.size(); ++next) {
    for (Operation *user : views[next].getUsers()) {
      if (isa<func::ReturnOp>(user))
        continue;
      if (!isa<MemoryEffectOpInterface>(user) ||
          user->hasTrait<OpTrait::IsTerminator>() ||
          isa<memref::ExtractAlignedPointerAsIndexOp>(user) ||
          hasEffect<MemoryEffects::Write>(user, views[next]))
        return true;
      for (Value result : user->getResults())
        if (isa<BaseMemRefType>(result.getType()))
          views.insert(result);
    }
  }
  return false;
}

void plan::markWrittenArguments(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()) && mayBeWritten(argument))
      function.setArgAttr(argument.getArgNumber(), kWrittenAttrName,
                          UnitAttr::get(function.getContext()));
}

void plan::returnFreshBuffers(func::FuncOp function) {
  Operation *exit = function.front().getTerminator();
  OpBuilder builder(exit);
  for (OpOperand &result : exit->getOpOperands())
    if (auto type = dyn_cast<RankedTensorType>(result.get().getType()))
      result.set(bufferization::AllocTensorOp::create(
          builder, exit->getLoc(), type, ValueRange(), result.get()));
}

namespace {
/// The addresses from the lowest byte of a memref to past its highest. Both are
/// 0 if it has no elements.
struct Span {
  Value begin, end;
};
} // namespace

static Span getSpan(ImplicitLocOpBuilder &builder, Value memref) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, memref);
  ArithBuilder math(builder, builder.getLoc());
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  // In elements. A stride may be negative.
  Value lowest = layout.getOffset(), highest = lowest, count = one;
  for (auto [size, stride] :
       llvm::zip(layout.getSizes(), layout.getStrides())) {
    Value reach = math.mul(math.sub(size, one), stride);
    lowest = math.add(lowest, arith::MinSIOp::create(builder, reach, zero));
    highest = math.add(highest, arith::MaxSIOp::create(builder, reach, zero));
    count = math.mul(count, size);
  }
  Value hasElements = math.sgt(count, zero);
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(builder, memref);
  Value elementBytes = arith::ConstantIndexOp::create(
      builder, *getSizeBytes(getBufferType(getElementTypeOrSelf(memref))));
  auto getAddress = [&](Value element) {
    return math.select(hasElements,
                       math.add(base, math.mul(element, elementBytes)), zero);
  };
  return {getAddress(lowest), getAddress(math.add(highest, one))};
}

/// Asserts that each argument marked as exclusive overlaps no other.
static void checkExclusive(ImplicitLocOpBuilder &builder, func::FuncOp wrapper,
                           FunctionType original) {
  auto memrefs = llvm::filter_to_vector(
      llvm::seq(original.getNumInputs()), [&](unsigned index) {
        return isa<MemRefType>(original.getInput(index));
      });
  auto isExclusive = [&](unsigned index) {
    return wrapper.getArgAttr(index, kExclusiveAttrName) != nullptr;
  };
  if (llvm::none_of(memrefs, isExclusive))
    return;
  DenseMap<unsigned, Span> spans;
  for (unsigned index : memrefs)
    spans[index] = getSpan(builder, wrapper.getArgument(index));
  auto isBelow = [&](unsigned a, unsigned b) {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                                 spans[a].end, spans[b].begin);
  };
  for (unsigned index : llvm::make_filter_range(memrefs, isExclusive)) {
    Value apart = arith::ConstantIntOp::create(builder, 1, /*width=*/1);
    for (unsigned other : memrefs) {
      if (other == index)
        continue;
      Value below = isBelow(index, other), above = isBelow(other, index);
      apart = builder.createOrFold<arith::AndIOp>(
          arith::OrIOp::create(builder, below, above), apart);
    }
    cf::AssertOp::create(builder, apart,
                         ("argument " + Twine(index) + " of @" +
                          wrapper.getName() + " must not overlap another")
                             .str());
  }
}

/// The wrapper gives `body` row-major buffers, and copies its last results into
/// the arguments that the original wrote.
static void fillWrapper(func::FuncOp wrapper, func::FuncOp body,
                        FunctionType original) {
  auto builder = ImplicitLocOpBuilder::atBlockBegin(wrapper.getLoc(),
                                                    wrapper.addEntryBlock());
  checkExclusive(builder, wrapper, original);
  SmallVector<Value> operands(wrapper.getArguments()), temporaries;
  for (auto [operand, type] : llvm::zip(operands, body.getArgumentTypes())) {
    if (operand.getType() == type)
      continue;
    Value dense = memref::AllocOp::create(
        builder, memref::getMixedSizes(builder, builder.getLoc(), operand),
        getElementTypeOrSelf(type));
    memref::CopyOp::create(builder, operand, dense);
    temporaries.push_back(operand = dense);
  }

  auto call = func::CallOp::create(builder, body, operands);
  SmallVector<Value> results(
      call.getResults().take_front(original.getNumResults()));
  ValueRange contents = call.getResults().drop_front(results.size());
  for (auto [index, value] :
       llvm::zip_equal(getWrittenArguments(wrapper), contents))
    memref::CopyOp::create(builder, value, wrapper.getArgument(index));
  llvm::append_range(temporaries, contents);

  for (auto [index, result, type] :
       llvm::enumerate(results, wrapper.getResultTypes())) {
    if (auto position =
            body.getResultAttrOfType<IntegerAttr>(index, kArgumentAttrName))
      temporaries.push_back(
          std::exchange(result, wrapper.getArgument(position.getInt())));
    else if (result.getType() != type)
      result = memref::CastOp::create(builder, type, result);
  }
  for (Value temporary : temporaries)
    memref::DeallocOp::create(builder, temporary);
  func::ReturnOp::create(builder, results);
}

void plan::emitMemRefWrapper(func::FuncOp function, SymbolTable &symbols) {
  auto signature = cast<TypeAttr>(function->removeAttr(kMemRefsAttrName));
  auto original = cast<FunctionType>(signature.getValue());
  // The tensors of a mixed signature have become memrefs by now.
  auto restore = [](TypeRange originals, TypeRange planned) {
    SmallVector<Type> types;
    for (auto [before, after] : llvm::zip(originals, planned))
      types.push_back(isa<MemRefType>(before) ? before : after);
    return types;
  };
  func::FuncOp wrapper = function.cloneWithoutRegions();
  wrapper.setType(original.clone(
      restore(original.getInputs(), function.getArgumentTypes()),
      restore(original.getResults(), function.getResultTypes())));
  wrapper->setAttr(kSignatureAttrName, signature);

  symbols.remove(function);
  function.setName((function.getName() + "_body").str());
  function.setPrivate();
  symbols.insert(wrapper, std::next(function->getIterator()));
  wrapper->setAttr(kBodyAttrName,
                   FlatSymbolRefAttr::get(symbols.insert(function)));
  fillWrapper(wrapper, function, original);
}
