//===- Tracing.cpp - Reads a device function into a Program ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Program.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Plan/Convention.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::plan;

/// A bound on the sum of all buffers, under which no offset can overflow.
static constexpr int64_t kMaxTotalBytes = int64_t(1) << 60;

namespace {
class Tracer {
public:
  explicit Tracer(SymbolTableCollection &symbols) : symbols(symbols) {}
  FailureOr<Program> trace(func::FuncOp function);

private:
  using Buffers = SmallVector<BufferId>;

  Buffers traceBody(func::FuncOp function, const Buffers &arguments);
  Buffers traceOp(Operation *op, const Buffers &operands);
  BufferId addBuffer(Value value, Home home, bool isInvariant);
  BufferId addConstant(Value value, Attribute contents);
  void sortLiveLaunches();

  SymbolTableCollection &symbols;
  Program program;
  std::vector<Launch> launches;
  DenseMap<Attribute, BufferId> constants;
  int64_t totalBytes = 0;
  /// The first value that took the buffers past `kMaxTotalBytes`.
  Value oversized;
};
} // namespace

BufferId Tracer::addBuffer(Value value, Home home, bool isInvariant) {
  MemRefType type = getBufferType(value.getType());
  std::optional<int64_t> bytes = getSizeBytes(type);
  if (!bytes || *bytes > kMaxTotalBytes - totalBytes) {
    oversized = oversized ? oversized : value;
    type = MemRefType::get({0}, type.getElementType());
    bytes = 0;
  }
  totalBytes += *bytes;
  program.buffers.push_back(
      {.home = home,
       .type = MemRefType::get({type.getNumElements()}, type.getElementType()),
       .sizeBytes = *bytes,
       .isInvariant = isInvariant});
  return program.buffers.size() - 1;
}

BufferId Tracer::addConstant(Value value, Attribute contents) {
  if (!isa<ElementsAttr>(contents))
    contents = DenseElementsAttr::get(
        RankedTensorType::get({}, value.getType()), contents);
  auto [known, isNew] = constants.try_emplace(contents);
  if (isNew) {
    known->second = addBuffer(value, Home::Constant, /*isInvariant=*/true);
    program.buffers.back().value = cast<ElementsAttr>(contents);
  }
  return known->second;
}

Tracer::Buffers Tracer::traceOp(Operation *op, const Buffers &operands) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return traceBody(symbols.lookupNearestSymbolFrom<func::FuncOp>(
                         call, call.getCalleeAttr()),
                     operands);
  if (auto launch = dyn_cast<LaunchOp>(op)) {
    bool isInvariant = llvm::all_of(
        operands, [&](BufferId id) { return program.buffers[id].isInvariant; });
    Buffers outputs;
    for (Value result : launch.getResults())
      outputs.push_back(addBuffer(result, Home::Workspace, isInvariant));
    launches.push_back({op->getLoc(),
                        symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
                            launch, launch.getKernel()),
                        operands, outputs});
    return outputs;
  }
  if (getAliasedOperand(op))
    return {operands.front()};
  if (Attribute contents; matchPattern(op, m_Constant(&contents)))
    return {addConstant(op->getResult(0), contents)};
  return {addBuffer(op->getResult(0), Home::Undefined, /*isInvariant=*/true)};
}

Tracer::Buffers Tracer::traceBody(func::FuncOp function,
                                  const Buffers &arguments) {
  DenseMap<Value, BufferId> buffers;
  auto bind = [&](ValueRange values, const Buffers &ids) {
    for (auto [value, id] : llvm::zip_equal(values, ids))
      buffers[value] = id;
  };
  auto getOperands = [&](Operation *op) {
    return llvm::map_to_vector(op->getOperands(),
                               [&](Value value) { return buffers.at(value); });
  };
  bind(function.getArguments(), arguments);
  for (Operation &op : function.front().without_terminator())
    bind(op.getResults(), traceOp(&op, getOperands(&op)));
  return getOperands(function.front().getTerminator());
}

void Tracer::sortLiveLaunches() {
  llvm::BitVector isLive(program.buffers.size());
  for (BufferId id : program.results)
    isLive.set(id);
  auto isNeeded = [&](const Launch &launch) {
    return llvm::any_of(launch.outputs,
                        [&](BufferId id) { return isLive.test(id); });
  };
  for (const Launch &launch : llvm::reverse(launches))
    if (isNeeded(launch))
      for (BufferId id : launch.inputs)
        isLive.set(id);

  for (Launch &launch : launches) {
    if (!isNeeded(launch))
      continue;
    bool runsOnce = program.buffers[launch.outputs.front()].isInvariant;
    (runsOnce ? program.onceLaunches : program.callLaunches)
        .push_back(std::move(launch));
  }
}

FailureOr<Program> Tracer::trace(func::FuncOp function) {
  Buffers arguments;
  for (BlockArgument argument : function.getArguments()) {
    unsigned index = argument.getArgNumber();
    bool isParameter =
        function.getArgAttr(index, kParameterAttrName) != nullptr;
    arguments.push_back(addBuffer(argument, Home::Argument, isParameter));
    program.buffers.back().position = index;
  }
  program.results = traceBody(function, arguments);
  if (oversized)
    return emitError(oversized.getLoc())
           << oversized.getType() << " takes the buffers of @"
           << function.getName() << " past the limit of 2^60 bytes";
  sortLiveLaunches();
  return std::move(program);
}

FailureOr<Program> plan::traceProgram(func::FuncOp function,
                                      SymbolTableCollection &symbols) {
  return Tracer(symbols).trace(function);
}
