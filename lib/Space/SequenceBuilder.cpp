//===- SequenceBuilder.cpp - Write a schedule step by step ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SequenceBuilder.h"

#include "autosched/Dialect/TransformOps/TransformOps.h"
#include "autosched/Space/Sketch.h"
#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"

using namespace mlir;
using namespace autosched;

/// Stands for a tunable number's parameter, where a literal is given instead.
static const Value kNoParam;

SequenceBuilder::SequenceBuilder(OpBuilder &builder, Location loc, Value task)
    : builder(loc, builder), task(task), handle(task.getType()) {}

IntegerAttr SequenceBuilder::getLiteral(std::optional<int64_t> value,
                                        std::optional<int64_t> byDefault) {
  return value && value != byDefault ? builder.getI64IntegerAttr(*value)
                                     : IntegerAttr();
}

DenseI64ArrayAttr SequenceBuilder::getFactors(ArrayRef<int64_t> values) {
  return llvm::product_of(values) > 1 ? builder.getDenseI64ArrayAttr(values)
                                      : DenseI64ArrayAttr();
}

Value SequenceBuilder::matchRoot() {
  auto match = transform::MatchOp::create(builder, handle, task);
  match.setOpAttrsAttr(builder.getDictionaryAttr(
      builder.getNamedAttr(kRootAttrName, builder.getUnitAttr())));
  return match.getResult();
}

Value SequenceBuilder::viewAsContraction(Value op, bool transpose) {
  return ViewAsContractionOp::create(builder, handle, op, transpose);
}

Value SequenceBuilder::viewAsChain(Value op) {
  return ViewAsChainOp::create(builder, handle, op);
}

Value SequenceBuilder::viewAsFlat(Value op) {
  return ViewAsFlatOp::create(builder, handle, op);
}

SmallVector<Value> SequenceBuilder::splitHandle(Value ops, size_t count) {
  if (count == 1)
    return {ops};
  return transform::SplitHandleOp::create(builder, ops, int64_t(count))
      .getResults();
}

SmallVector<Value> SequenceBuilder::winograd(Value op, int64_t tile) {
  return WinogradOp::create(builder, handle, handle, handle, handle, op,
                            kNoParam, getLiteral(tile))
      ->getResults();
}

SequenceBuilder::Handles SequenceBuilder::expandZeroPoints(Value op) {
  auto expanded = ExpandZeroPointsOp::create(builder, handle, handle, op);
  return {expanded.getProduct(), expanded.getSums()};
}

SequenceBuilder::Handles SequenceBuilder::splitReduction(Value op, int64_t ways,
                                                         int64_t granule) {
  auto split = SplitReductionOp::create(builder, handle, handle, op, kNoParam,
                                        getLiteral(ways), kNoParam,
                                        getLiteral(granule, 1));
  return {split.getPartial(), split.getCombine()};
}

Value SequenceBuilder::tileToWorkgroups(Value op, ArrayRef<int64_t> tile) {
  return TileToWorkgroupsOp::create(builder, handle, op, ValueRange(),
                                    builder.getDenseI64ArrayAttr(tile));
}

void SequenceBuilder::orderWorkgroups(Value op, int64_t group, int64_t dies) {
  OrderWorkgroupsOp::create(builder, op, kNoParam, getLiteral(group, 1),
                            kNoParam, getLiteral(dies, 1));
}

SequenceBuilder::Handles
SequenceBuilder::tileRowsToWorkgroups(Value op, ArrayRef<int64_t> tile) {
  auto tiled =
      TileRowsToWorkgroupsOp::create(builder, handle, handle, op, ValueRange(),
                                     builder.getDenseI64ArrayAttr(tile));
  return {tiled.getMap(), tiled.getReductions()};
}

Value SequenceBuilder::matchSubtasks(Value op) {
  return MatchSubtasksOp::create(builder, handle, op);
}

void SequenceBuilder::fuseEpilogue(Value op) {
  FuseEpilogueOp::create(builder, op);
}

SequenceBuilder::Handles SequenceBuilder::tileReduction(Value op,
                                                        int64_t size) {
  auto tiled = TileReductionOp::create(builder, handle, handle, op, kNoParam,
                                       getLiteral(size));
  return {tiled.getStep(), tiled.getLoop()};
}

SequenceBuilder::Handles
SequenceBuilder::streamReduction(Value op, const Streaming &streaming) {
  auto streamed = StreamReductionOp::create(
      builder, handle, handle, op, kNoParam, getLiteral(streaming.tiles),
      kNoParam, getLiteral(streaming.workgroups));
  return {streamed.getStep(), streamed.getLoop()};
}

SequenceBuilder::Handles SequenceBuilder::makeOnline(Value op) {
  auto online = MakeOnlineOp::create(builder, handle, handle, op);
  return {online.getProduct(), online.getWeights()};
}

Value SequenceBuilder::fuseProducer(Value op, int64_t granule) {
  return FuseProducerOp::create(builder, handle, op, kNoParam,
                                getLiteral(granule, 1));
}

void SequenceBuilder::boundLoop(Value loop) {
  BoundLoopOp::create(builder, loop);
}

SequenceBuilder::Handles
SequenceBuilder::sliceReduction(Value op, const Slicing &slicing) {
  auto sliced = SliceReductionOp::create(
      builder, handle, handle, op, kNoParam, getLiteral(slicing.ways), kNoParam,
      getLiteral(slicing.granule), kNoParam, getLiteral(slicing.lanes, 1));
  return {sliced.getPartial(), sliced.getCombine()};
}

void SequenceBuilder::promoteToLds(Value op, const Promotion &promotion) {
  PromoteToLdsOp::create(
      builder, op, getLiteral(promotion.operand),
      promotion.transpose ? builder.getUnitAttr() : UnitAttr(), kNoParam,
      getLiteral(promotion.pad, 0), kNoParam, getLiteral(promotion.vector, 1),
      kNoParam, getLiteral(promotion.along), kNoParam,
      getLiteral(promotion.run));
}

void SequenceBuilder::transposeInRegisters(Value op, int64_t operand,
                                           int64_t rows) {
  TransposeInRegistersOp::create(builder, op, getLiteral(operand), kNoParam,
                                 getLiteral(rows));
}

void SequenceBuilder::swizzleLds(Value op, int64_t operand, int64_t rows) {
  SwizzleLdsOp::create(builder, op, getLiteral(operand), kNoParam,
                       getLiteral(rows));
}

void SequenceBuilder::useBufferLoads(Value op) {
  UseBufferLoadsOp::create(builder, op);
}

void SequenceBuilder::widenStores(Value op) {
  WidenStoresOp::create(builder, op);
}

void SequenceBuilder::bindThreads(Value op, const ThreadBinding &binding) {
  BindThreadsOp::create(builder, op, ValueRange(),
                        builder.getDenseI64ArrayAttr(binding.threads),
                        ValueRange(), getFactors(binding.interleave),
                        ValueRange(), getFactors(binding.cluster));
}

void SequenceBuilder::bindMatrix(Value op, const MatrixBinding &binding) {
  BindMatrixOp::create(builder, op, ValueRange(),
                       builder.getDenseI64ArrayAttr(binding.instruction),
                       ValueRange(),
                       builder.getDenseI64ArrayAttr(binding.waves), kNoParam,
                       getLiteral(binding.run));
}

void SequenceBuilder::lagMatrix(Value op) { LagMatrixOp::create(builder, op); }

void SequenceBuilder::persist(Value op, int64_t workgroups) {
  PersistOp::create(builder, op, kNoParam, getLiteral(workgroups));
}

void SequenceBuilder::keepResident(Value op, int64_t workgroups) {
  KeepResidentOp::create(builder, op, kNoParam, getLiteral(workgroups));
}

void SequenceBuilder::pipeline(Value loop, int64_t buffers, int64_t stages) {
  PipelineOp::create(builder, loop, kNoParam, getLiteral(stages), kNoParam,
                     getLiteral(buffers, 2));
}

void SequenceBuilder::pipelineAsync(Value loop, int64_t stages) {
  PipelineAsyncOp::create(builder, loop, kNoParam, getLiteral(stages));
}

void SequenceBuilder::loadAhead(Value op, int64_t operand) {
  LoadAheadOp::create(builder, op, getLiteral(operand));
}

void SequenceBuilder::pingPong(Value loop, const PingPong &options) {
  PingPongOp::create(builder, loop, kNoParam, getLiteral(options.clusters),
                     kNoParam, getLiteral(options.buffers),
                     options.isAsync ? builder.getUnitAttr() : UnitAttr());
}

void SequenceBuilder::unroll(Value loop, int64_t factor) {
  UnrollOp::create(builder, loop, kNoParam, getLiteral(factor));
}

Value SequenceBuilder::mapToThreads(Value op, int64_t threads) {
  return MapToThreadsOp::create(builder, handle, op, kNoParam,
                                getLiteral(threads));
}

void SequenceBuilder::include(const Sketch &sketch, ArrayRef<int64_t> decisions,
                              Value op) {
  OpBuilder detached(builder.getContext());
  OwningOpRef<transform::NamedSequenceOp> sequence =
      sketch.build(detached, builder.getLoc(), sketch.getName(), decisions);
  IRMapping mapping;
  for (Operation &step : sequence->getBody().front().without_terminator()) {
    if (isa<transform::MatchOp>(step))
      mapping.map(step.getResult(0), op);
    else
      builder.clone(step, mapping);
  }
}
