//===- PingPong.cpp - Waves that take turns at the matrix cores -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The loop's body becomes clusters that move data and clusters that multiply,
// in turn, with a barrier after each. With 2 of each kind and direct copies:
//
//   early waves   read     multiply  copy, wait  multiply    read
//   late waves    multiply read      multiply    copy, wait  multiply
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "Expander.h"
#include "Rounds.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

static llvm::Error checkOptions(const PingPong &options) {
  if (llvm::Error error =
          checkSizes("the number of clusters", options.clusters))
    return error;
  int64_t most = options.isAsync ? kMaxAsyncBuffers : 2;
  if (options.buffers < 1 || options.buffers > most)
    return refuse("there must be 1 to {0} buffers, not {1}", most,
                  options.buffers);
  if (options.buffers == 1 && options.clusters == 1)
    return refuse("one buffer needs at least 2 clusters");
  return llvm::Error::success();
}

static llvm::Expected<GenericOp> findProduct(scf::ForOp loop, int64_t clusters,
                                             const Device &device) {
  auto products =
      llvm::filter_to_vector(loop.getOps<GenericOp>(), isMatrixStep);
  if (products.size() != 1 || products.front()->hasAttr(kLagsAttrName) ||
      !getLaneLayout(products.front().getType(0)))
    return refuse("the loop must have one product that bind_matrix has bound, "
                  "and that does not lag");
  GenericOp product = products.front();
  if (product.getNumResults() != 1)
    return refuse("the product must have one result");
  if (llvm::Error error = Fragments::match(product, device).takeError())
    return std::move(error);
  if (countRounds(product) % clusters != 0)
    return refuse("{0} clusters do not divide the {1} instructions along k",
                  clusters, countRounds(product));
  return product;
}

/// Replaces `product` by pairs of clusters, of which the first `reading` read
/// LDS. Returns the op that ends the first of each pair.
static SmallVector<Operation *>
createClusters(RewriterBase &rewriter, GenericOp product, int64_t clusters,
               int64_t reading, const Device &device) {
  Location loc = product.getLoc();
  auto createBoundary = [&](std::optional<int64_t> priority) {
    return BoundaryOp::create(rewriter, loc, Held::All,
                              priority ? rewriter.getI64IntegerAttr(*priority)
                                       : IntegerAttr());
  };
  rewriter.setInsertionPoint(product);
  RoundBuilder builder(rewriter, product, device);
  int64_t length = builder.size() / clusters;
  SmallVector<Round> rounds;
  SmallVector<Operation *> ends;
  Value sum = product.getOutputs().front();
  for (int64_t cluster : llvm::seq(clusters)) {
    int64_t needed = (cluster + 1 < reading ? cluster + 1 : clusters) * length;
    while (std::ssize(rounds) < needed)
      rounds.push_back(builder.read(std::ssize(rounds)));
    ends.push_back(createBoundary(std::nullopt));
    gpu::BarrierOp::create(rewriter, loc);

    createBoundary(1);
    for (const Round &round : ArrayRef(rounds).slice(cluster * length, length))
      sum = builder.multiply(round, sum);
    createBoundary(0);
    gpu::BarrierOp::create(rewriter, loc);
    createBoundary(std::nullopt);
  }
  replaceAndErase(rewriter, product, sum);
  return ends;
}

llvm::Error autosched::pingPong(RewriterBase &rewriter, scf::ForOp loop,
                                const PingPong &options) {
  if (llvm::Error error = checkOptions(options))
    return error;
  if (llvm::Error error = checkPipelinable(loop))
    return error;
  FailureOr<Device> device = getDevice(loop);
  if (failed(device) || device->family != Family::CDNA)
    return refuse("waves can take turns only on CDNA");
  auto [clusters, buffers, isAsync] = options;
  llvm::Expected<GenericOp> product = findProduct(loop, clusters, *device);
  if (!product)
    return product.takeError();

  // Both halves have left a buffer two barriers after its last read. If that
  // is within the iteration, the buffer can be refilled one iteration sooner.
  bool refillsOwn = clusters > 1 && (isAsync || buffers == 1);
  int64_t reading = clusters - refillsOwn;
  Expander expander(rewriter, loop);
  SmallVector<Operation *> ends =
      createClusters(rewriter, *product, clusters, reading, *device);
  SmallVector<Stage> stages;
  if (isAsync) {
    stages = {{Stage::Copy, buffers - !refillsOwn, ends.back()},
              {Stage::Wait, 1, ends.back()}};
  } else {
    // The loads of all factors together would outlast one cluster, so every
    // other one starts as soon as its registers are free.
    for (size_t copy : llvm::seq(expander.getCopies().size())) {
      Stage store = {Stage::Store, 1, ends.back(), copy};
      if (clusters > 1 && copy % 2 == 0)
        stages.append({{Stage::Load, 1, ends.front(), copy}, store});
      else
        stages.append({store, {Stage::Load, 2, ends.back(), copy}});
    }
  }
  loop = expander.expand(stages, buffers);

  rewriter.setInsertionPoint(loop);
  StaggerOp::create(rewriter, loop.getLoc(), Edge::Begin);
  rewriter.setInsertionPointAfter(loop);
  StaggerOp::create(rewriter, loop.getLoc(), Edge::End);
  return llvm::Error::success();
}
