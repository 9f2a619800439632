//===- HostWrapper.cpp - Writes the function that takes host memory -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Functions.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::plan;

static MemRefType getType(Value memref) {
  return cast<MemRefType>(memref.getType());
}

static void copy(ImplicitLocOpBuilder &builder, Value target, Value source) {
  if (getCapacity(getType(source)) != 0)
    gpu::MemcpyOp::create(builder, Type(), ValueRange(), target, source);
}

static Value putOnStack(ImplicitLocOpBuilder &builder, Value scalar) {
  Value slot =
      memref::AllocaOp::create(builder, getBufferType(scalar.getType()));
  memref::StoreOp::create(builder, scalar, slot);
  return slot;
}

/// Copies `buffer` to new host memory, which is on the stack if it is not kept.
static Value download(ImplicitLocOpBuilder &builder, Value buffer, bool keep) {
  Value host;
  if (keep)
    host = memref::AllocOp::create(builder, getType(buffer),
                                   getDynamicExtents(builder, buffer));
  else
    host = memref::AllocaOp::create(builder, getType(buffer));
  copy(builder, host, buffer);
  return host;
}

static void checkStatus(ImplicitLocOpBuilder &builder, Value status,
                        const Assertions::Messages &messages) {
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value word = memref::LoadOp::create(builder, status, zero);
  for (auto [code, message] : messages) {
    Value holds = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::ne, word,
        arith::ConstantIntOp::create(builder, code, /*width=*/32));
    cf::AssertOp::create(builder, holds, message);
  }
}

/// Allocates each argument of `@f_run` on the device. `sources` are those of
/// `@f`.
static SmallVector<Value> allocateBuffers(ImplicitLocOpBuilder &builder,
                                          ValueRange sources,
                                          ArrayRef<Update> updates,
                                          DeviceFunctions &functions) {
  // The dynamic extents of the arguments, the results and the workspace.
  SmallVector<Value> extents = getDynamicExtents(builder, sources);
  if (functions.sizes) {
    ValueRange sizes =
        func::CallOp::create(builder, functions.sizes, extents).getResults();
    llvm::append_range(extents, sizes.drop_front());
    extents.push_back(sizes.front());
  }
  SmallVector<Value> buffers;
  ArrayRef<Value> rest = extents;
  for (Type type : functions.run.getArgumentTypes()) {
    size_t count = cast<MemRefType>(type).getNumDynamicDims();
    const Update *update = llvm::find_if(updates, [&](Update each) {
      return sources.size() + each.second == buffers.size();
    });
    buffers.push_back(
        update != updates.end()
            ? buffers[update->first]
            : gpu::AllocOp::create(builder, type, Type(), ValueRange(),
                                   rest.take_front(count), ValueRange())
                  .getMemref());
    rest = rest.drop_front(count);
  }
  return buffers;
}

void plan::emitHostWrapper(func::FuncOp entry, DeviceFunctions functions) {
  entry->setAttr(kOnceAttrName, SymbolRefAttr::get(functions.once));
  entry->setAttr(kRunAttrName, SymbolRefAttr::get(functions.run));
  if (functions.sizes)
    entry->setAttr(kSizeFunctionAttrName, SymbolRefAttr::get(functions.sizes));
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(entry.getLoc(), entry.addEntryBlock());

  SmallVector<Value> sources(entry.getArguments());
  for (Value &source : sources)
    if (!isa<MemRefType>(source.getType()))
      source = putOnStack(builder, source);

  SmallVector<Value> buffers =
      allocateBuffers(builder, sources, getUpdates(entry), functions);
  SmallVector<Value> onceOperands;
  for (auto [index, source] : llvm::enumerate(sources)) {
    copy(builder, buffers[index], source);
    if (entry.getArgAttr(index, kParameterAttrName))
      onceOperands.push_back(buffers[index]);
  }
  llvm::append_range(onceOperands,
                     ArrayRef(buffers).take_back(kNumStateBuffers));

  Value status = buffers.back();
  bool hasAssertions = !functions.messages.empty();
  if (hasAssertions)
    gpu::MemsetOp::create(
        builder, Type(), ValueRange(), status,
        arith::ConstantIntOp::create(builder, 0, /*width=*/32));
  func::CallOp::create(builder, functions.once, onceOperands);
  func::CallOp::create(builder, functions.run, buffers);

  SmallVector<Value> results;
  for (auto [index, type] : llvm::enumerate(entry.getResultTypes()))
    results.push_back(download(builder, buffers[sources.size() + index],
                               /*keep=*/isa<MemRefType>(type)));
  if (hasAssertions)
    checkStatus(builder, download(builder, status, /*keep=*/false),
                functions.messages);
  for (auto [result, type] : llvm::zip_equal(results, entry.getResultTypes()))
    if (!isa<MemRefType>(type))
      result = memref::LoadOp::create(builder, result, ValueRange());
  for (Value buffer : SetVector<Value>(llvm::from_range, buffers))
    gpu::DeallocOp::create(builder, Type(), ValueRange(), buffer);
  func::ReturnOp::create(builder, results);
}
