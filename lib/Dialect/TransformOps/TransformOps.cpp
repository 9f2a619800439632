//===- TransformOps.cpp - Connects transform ops to their rewrites --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/TransformOps/TransformOps.h"
#include "autosched/Graph/Subtasks.h"
#include "autosched/Support/Remarks.h"
#include "autosched/Transforms/Schedule.h"
#include "autosched/Transforms/Transposed.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;
using transform::TransformResults;
using transform::TransformRewriter;
using transform::TransformState;

namespace {

/// One application of a transform op: resolves its operands, keeping the first
/// problem, then runs its rewrite unless there was one.
class Invocation {
public:
  Invocation(Operation *step, TransformResults &results, TransformState &state)
      : step(step), results(results), state(state) {}

  std::optional<int64_t> getOptional(Value param, IntegerAttr literal) {
    if (param)
      return resolve(param);
    return literal ? std::optional(literal.getInt()) : std::nullopt;
  }

  /// Only the generic syntax can leave a required number out. The rewrite then
  /// refuses the 0.
  int64_t get(Value param, IntegerAttr literal) {
    return getOptional(param, literal).value_or(0);
  }

  SmallVector<int64_t> get(ValueRange params, DenseI64ArrayAttr literals) {
    SmallVector<int64_t> values;
    if (literals)
      values.assign(literals.asArrayRef());
    for (int64_t &value : values) {
      if (ShapedType::isStatic(value) || params.empty())
        continue;
      value = resolve(params.front());
      params = params.drop_front();
    }
    return values;
  }

  /// Calls `rewrite` on the target, and maps the results to what it returns.
  template <typename OpTy, typename Rewrite>
  DiagnosedSilenceableFailure run(StringRef expected, Rewrite rewrite) {
    auto payload = llvm::to_vector(state.getPayloadOps(step->getOperand(0)));
    if (payload.size() != 1)
      return fail(llvm::formatv("expected a handle to one op, but it has {0}",
                                payload.size()));
    Location loc = payload.front()->getLoc();
    auto target = dyn_cast<OpTy>(payload.front());
    if (!target)
      problem = llvm::formatv("expected {0}, but found {1}", expected,
                              payload.front()->getName());
    if (problem.empty())
      problem = llvm::toString(setResults(rewrite(target)));
    if (problem.empty()) {
      explain("steps", step, [&](raw_ostream &os) {
        state.getTopLevel()->print(os << "leaves\n",
                                   OpPrintingFlags().useLocalScope());
      });
      return DiagnosedSilenceableFailure::success();
    }
    DiagnosedSilenceableFailure failure = fail(problem);
    failure.attachNote(loc) << "when applied to this op";
    return failure;
  }

  template <typename Rewrite>
  DiagnosedSilenceableFailure onLinalg(Rewrite rewrite) {
    return run<LinalgOp>("a linalg op", rewrite);
  }

  template <typename Rewrite>
  DiagnosedSilenceableFailure onLoop(Rewrite rewrite) {
    return run<scf::ForOp>("a loop", rewrite);
  }

private:
  int64_t resolve(Value param) {
    ArrayRef<Attribute> values = state.getParams(param);
    if (auto integer =
            values.size() == 1 ? dyn_cast<IntegerAttr>(values[0]) : nullptr)
      if (std::optional<int64_t> value = integer.getValue().trySExtValue())
        return *value;
    problem = "expected a parameter that holds one integer";
    return 0;
  }

  DiagnosedSilenceableFailure fail(const std::string &message) {
    results.setRemainingToEmpty(cast<transform::TransformOpInterface>(step));
    return emitSilenceableFailure(step) << message;
  }

  void set(linalg::GenericOp op) { results.set(step->getResult(0), {op}); }

  void set(const Winograd &parts) {
    for (auto [result, op] :
         llvm::zip(step->getResults(), std::array{parts.filter, parts.input,
                                                  parts.product, parts.output}))
      results.set(result, {op});
  }

  void set(const TiledRows &rows) {
    set(rows.map);
    results.set(step->getResult(1), rows.reductions);
  }

  void set(const ExpandedProduct &expanded) {
    set(expanded.product);
    results.set(step->getResult(1), expanded.sums);
  }

  template <typename OpTy, unsigned N>
  void set(SmallVector<OpTy, N> ops) {
    results.set(step->getResult(0), ops);
  }

  template <typename Pair>
  void set(Pair pair) {
    auto [first, second] = pair;
    results.set(step->getResult(0), {first});
    results.set(step->getResult(1), {second});
  }

  llvm::Error setResults(llvm::Error error) { return error; }

  template <typename T>
  llvm::Error setResults(llvm::Expected<T> outcome) {
    if (outcome)
      set(*outcome);
    return outcome.takeError();
  }

  Operation *step;
  TransformResults &results;
  TransformState &state;
  std::string problem;
};

} // namespace

DiagnosedSilenceableFailure
ViewAsContractionOp::apply(TransformRewriter &rewriter,
                           TransformResults &results, TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return getTranspose() ? viewAsTransposedContraction(rewriter, op)
                          : viewAsContraction(rewriter, op);
  });
}

DiagnosedSilenceableFailure ViewAsChainOp::apply(TransformRewriter &rewriter,
                                                 TransformResults &results,
                                                 TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return viewAsChain(rewriter, op);
  });
}

DiagnosedSilenceableFailure ViewAsFlatOp::apply(TransformRewriter &rewriter,
                                                TransformResults &results,
                                                TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return viewAsFlat(rewriter, op);
  });
}

DiagnosedSilenceableFailure WinogradOp::apply(TransformRewriter &rewriter,
                                              TransformResults &results,
                                              TransformState &state) {
  Invocation call(*this, results, state);
  int64_t tile = call.get(getTile(), getStaticTileAttr());
  return call.onLinalg(
      [&](LinalgOp op) { return winograd(rewriter, op, tile); });
}

DiagnosedSilenceableFailure
ExpandZeroPointsOp::apply(TransformRewriter &rewriter,
                          TransformResults &results, TransformState &state) {
  Invocation call(*this, results, state);
  return call.onLinalg(
      [&](LinalgOp op) { return expandZeroPoints(rewriter, op); });
}

DiagnosedSilenceableFailure SplitReductionOp::apply(TransformRewriter &rewriter,
                                                    TransformResults &results,
                                                    TransformState &state) {
  Invocation call(*this, results, state);
  int64_t ways = call.get(getWays(), getStaticWaysAttr());
  int64_t granule =
      call.getOptional(getGranule(), getStaticGranuleAttr()).value_or(1);
  return call.onLinalg(
      [&](LinalgOp op) { return splitReduction(rewriter, op, ways, granule); });
}

DiagnosedSilenceableFailure
TileToWorkgroupsOp::apply(TransformRewriter &rewriter,
                          TransformResults &results, TransformState &state) {
  Invocation call(*this, results, state);
  SmallVector<int64_t> tile = call.get(getTile(), getStaticTileAttr());
  return call.onLinalg(
      [&](LinalgOp op) { return tileToWorkgroups(rewriter, op, tile); });
}

DiagnosedSilenceableFailure
OrderWorkgroupsOp::apply(TransformRewriter &rewriter, TransformResults &results,
                         TransformState &state) {
  Invocation call(*this, results, state);
  int64_t group =
      call.getOptional(getGroup(), getStaticGroupAttr()).value_or(1);
  int64_t dies = call.getOptional(getDies(), getStaticDiesAttr()).value_or(1);
  return call.onLinalg(
      [&](LinalgOp op) { return orderWorkgroups(rewriter, op, group, dies); });
}

DiagnosedSilenceableFailure PersistOp::apply(TransformRewriter &rewriter,
                                             TransformResults &results,
                                             TransformState &state) {
  Invocation call(*this, results, state);
  int64_t workgroups = call.get(getWorkgroups(), getStaticWorkgroupsAttr());
  return call.onLinalg(
      [&](LinalgOp op) { return persist(rewriter, op, workgroups); });
}

DiagnosedSilenceableFailure
TileRowsToWorkgroupsOp::apply(TransformRewriter &rewriter,
                              TransformResults &results,
                              TransformState &state) {
  Invocation call(*this, results, state);
  SmallVector<int64_t> tile = call.get(getTile(), getStaticTileAttr());
  return call.onLinalg(
      [&](LinalgOp op) { return tileRowsToWorkgroups(rewriter, op, tile); });
}

static llvm::Expected<SmallVector<LinalgOp>> matchSubtasks(LinalgOp op) {
  SmallVector<Subtask> subtasks = findSubtasks(op);
  if (subtasks.empty())
    return llvm::createStringError(
        "the op reads no reduction that has no kernel yet");
  return llvm::map_to_vector(subtasks, std::mem_fn(&Subtask::root));
}

DiagnosedSilenceableFailure MatchSubtasksOp::apply(TransformRewriter &,
                                                   TransformResults &results,
                                                   TransformState &state) {
  return Invocation(*this, results, state).onLinalg(matchSubtasks);
}

DiagnosedSilenceableFailure MakeOnlineOp::apply(TransformRewriter &rewriter,
                                                TransformResults &results,
                                                TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return makeOnline(rewriter, op);
  });
}

DiagnosedSilenceableFailure FuseProducerOp::apply(TransformRewriter &rewriter,
                                                  TransformResults &results,
                                                  TransformState &state) {
  Invocation call(*this, results, state);
  int64_t granule =
      call.getOptional(getGranule(), getStaticGranuleAttr()).value_or(1);
  return call.onLinalg(
      [&](LinalgOp op) { return fuseProducer(rewriter, op, granule); });
}

DiagnosedSilenceableFailure BoundLoopOp::apply(TransformRewriter &rewriter,
                                               TransformResults &results,
                                               TransformState &state) {
  return Invocation(*this, results, state).onLoop([&](scf::ForOp loop) {
    return boundLoop(rewriter, loop);
  });
}

DiagnosedSilenceableFailure FuseEpilogueOp::apply(TransformRewriter &rewriter,
                                                  TransformResults &results,
                                                  TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return fuseEpilogue(rewriter, op);
  });
}

DiagnosedSilenceableFailure TileReductionOp::apply(TransformRewriter &rewriter,
                                                   TransformResults &results,
                                                   TransformState &state) {
  Invocation call(*this, results, state);
  int64_t size = call.get(getSize(), getStaticSizeAttr());
  return call.onLinalg(
      [&](LinalgOp op) { return tileReduction(rewriter, op, size); });
}

DiagnosedSilenceableFailure
StreamReductionOp::apply(TransformRewriter &rewriter, TransformResults &results,
                         TransformState &state) {
  Invocation call(*this, results, state);
  Streaming streaming{.tiles = call.get(getTiles(), getStaticTilesAttr()),
                      .workgroups =
                          call.get(getWorkgroups(), getStaticWorkgroupsAttr())};
  return call.onLinalg(
      [&](LinalgOp op) { return streamReduction(rewriter, op, streaming); });
}

DiagnosedSilenceableFailure SliceReductionOp::apply(TransformRewriter &rewriter,
                                                    TransformResults &results,
                                                    TransformState &state) {
  Invocation call(*this, results, state);
  Slicing slicing{
      .ways = call.get(getWays(), getStaticWaysAttr()),
      .granule = call.getOptional(getGranule(), getStaticGranuleAttr()),
      .lanes = call.getOptional(getLanes(), getStaticLanesAttr()).value_or(1)};
  return call.onLinalg(
      [&](LinalgOp op) { return sliceReduction(rewriter, op, slicing); });
}

DiagnosedSilenceableFailure PromoteToLdsOp::apply(TransformRewriter &rewriter,
                                                  TransformResults &results,
                                                  TransformState &state) {
  Invocation call(*this, results, state);
  Promotion promotion{
      .operand = getInputAttr().getInt(),
      .transpose = getTranspose(),
      .pad = call.get(getPad(), getStaticPadAttr()),
      .vector =
          call.getOptional(getVector(), getStaticVectorAttr()).value_or(1),
      .along = call.getOptional(getAlong(), getStaticAlongAttr()),
      .run = call.getOptional(getRun(), getStaticRunAttr())};
  return call.onLinalg(
      [&](LinalgOp op) { return promoteToLds(rewriter, op, promotion); });
}

DiagnosedSilenceableFailure
TransposeInRegistersOp::apply(TransformRewriter &rewriter,
                              TransformResults &results,
                              TransformState &state) {
  Invocation call(*this, results, state);
  int64_t rows = call.get(getRows(), getStaticRowsAttr());
  return call.onLinalg([&](LinalgOp op) {
    return transposeInRegisters(rewriter, op, getInputAttr().getInt(), rows);
  });
}

DiagnosedSilenceableFailure SwizzleLdsOp::apply(TransformRewriter &rewriter,
                                                TransformResults &results,
                                                TransformState &state) {
  Invocation call(*this, results, state);
  int64_t rows = call.get(getRows(), getStaticRowsAttr());
  return call.onLinalg([&](LinalgOp op) {
    return swizzleLds(rewriter, op, getInputAttr().getInt(), rows);
  });
}

DiagnosedSilenceableFailure UseBufferLoadsOp::apply(TransformRewriter &rewriter,
                                                    TransformResults &results,
                                                    TransformState &state) {
  Invocation call(*this, results, state);
  return call.onLinalg(
      [&](LinalgOp op) { return useBufferLoads(rewriter, op); });
}

DiagnosedSilenceableFailure WidenStoresOp::apply(TransformRewriter &rewriter,
                                                 TransformResults &results,
                                                 TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return widenStores(rewriter, op);
  });
}

DiagnosedSilenceableFailure BindThreadsOp::apply(TransformRewriter &rewriter,
                                                 TransformResults &results,
                                                 TransformState &state) {
  Invocation call(*this, results, state);
  ThreadBinding binding{call.get(getThreads(), getStaticThreadsAttr()),
                        call.get(getInterleave(), getStaticInterleaveAttr()),
                        call.get(getCluster(), getStaticClusterAttr())};
  return call.onLinalg(
      [&](LinalgOp op) { return bindThreads(rewriter, op, binding); });
}

DiagnosedSilenceableFailure BindMatrixOp::apply(TransformRewriter &rewriter,
                                                TransformResults &results,
                                                TransformState &state) {
  Invocation call(*this, results, state);
  MatrixBinding binding{call.get(getInstruction(), getStaticInstructionAttr()),
                        call.get(getWaves(), getStaticWavesAttr()),
                        call.getOptional(getRun(), getStaticRunAttr())};
  return call.onLinalg(
      [&](LinalgOp op) { return bindMatrix(rewriter, op, binding); });
}

DiagnosedSilenceableFailure LagMatrixOp::apply(TransformRewriter &rewriter,
                                               TransformResults &results,
                                               TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return lagMatrix(rewriter, op);
  });
}

DiagnosedSilenceableFailure KeepResidentOp::apply(TransformRewriter &rewriter,
                                                  TransformResults &results,
                                                  TransformState &state) {
  Invocation call(*this, results, state);
  int64_t workgroups = call.get(getWorkgroups(), getStaticWorkgroupsAttr());
  return call.onLinalg(
      [&](LinalgOp op) { return keepResident(rewriter, op, workgroups); });
}

DiagnosedSilenceableFailure PipelineOp::apply(TransformRewriter &rewriter,
                                              TransformResults &results,
                                              TransformState &state) {
  Invocation call(*this, results, state);
  int64_t stages = call.get(getStages(), getStaticStagesAttr());
  int64_t buffers = call.getOptional(getBuffers(), getStaticBuffersAttr())
                        .value_or(std::min<int64_t>(stages, 2));
  return call.onLoop([&](scf::ForOp loop) {
    return pipeline(rewriter, loop, stages, buffers);
  });
}

DiagnosedSilenceableFailure PipelineAsyncOp::apply(TransformRewriter &rewriter,
                                                   TransformResults &results,
                                                   TransformState &state) {
  Invocation call(*this, results, state);
  int64_t stages = call.get(getStages(), getStaticStagesAttr());
  return call.onLoop(
      [&](scf::ForOp loop) { return pipelineAsync(rewriter, loop, stages); });
}

DiagnosedSilenceableFailure LoadAheadOp::apply(TransformRewriter &rewriter,
                                               TransformResults &results,
                                               TransformState &state) {
  return Invocation(*this, results, state).onLinalg([&](LinalgOp op) {
    return loadAhead(rewriter, op, getInputAttr().getInt());
  });
}

DiagnosedSilenceableFailure PingPongOp::apply(TransformRewriter &rewriter,
                                              TransformResults &results,
                                              TransformState &state) {
  Invocation call(*this, results, state);
  PingPong options{call.get(getClusters(), getStaticClustersAttr()),
                   call.get(getBuffers(), getStaticBuffersAttr()),
                   getIsAsync()};
  return call.onLoop(
      [&](scf::ForOp loop) { return pingPong(rewriter, loop, options); });
}

DiagnosedSilenceableFailure UnrollOp::apply(TransformRewriter &rewriter,
                                            TransformResults &results,
                                            TransformState &state) {
  Invocation call(*this, results, state);
  int64_t factor = call.get(getFactor(), getStaticFactorAttr());
  return call.onLoop(
      [&](scf::ForOp loop) { return unroll(rewriter, loop, factor); });
}

DiagnosedSilenceableFailure MapToThreadsOp::apply(TransformRewriter &rewriter,
                                                  TransformResults &results,
                                                  TransformState &state) {
  Invocation call(*this, results, state);
  int64_t threads = call.get(getThreads(), getStaticThreadsAttr());
  return call.onLinalg(
      [&](LinalgOp op) { return mapToThreads(rewriter, op, threads); });
}
