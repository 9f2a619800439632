//===- AttentionSketch.cpp - Attention as one kernel ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A workgroup takes `queries` x `values` of the result through blocks of
// `keys`. Both products are shared among `down` x `across` waves, which use the
// matrix `instruction` of that size, or as many threads if it is 0.
//
//===----------------------------------------------------------------------===//

#include "SequenceBuilder.h"
#include "Sketches.h"
#include "SlabCopy.h"
#include "autosched/Device/Matrix.h"
#include "autosched/Graph/Attention.h"
#include "autosched/Graph/Task.h"
#include "autosched/Transforms/Product.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

namespace {

/// The numbers of a task. The views are of tiles of the two products.
struct AttentionTask {
  int64_t batches, queries, keys, depth, width;
  /// For each logit.
  int64_t arithmetic = 0, loads = 0;
  TaskView scores, product;
  /// Those that suit both products.
  SmallVector<MatrixInstruction> instructions;
};

class AttentionSketch : public Sketch {
public:
  AttentionSketch(AttentionTask attentionTask, const Device &device);

  SmallVector<KernelProfile, 2>
  profile(ArrayRef<int64_t> decisions) const override;

private:
  enum KnobIndex { Instruction, Queries, Keys, Values, Down, Across };

  struct Point {
    int64_t countOwned(int64_t columns) const {
      return tiling.queries * columns / threads;
    }

    /// Null for plain threads.
    const MatrixInstruction *instruction = nullptr;
    AttentionTiling tiling;
    int64_t down = 1, across = 1;
    int64_t threads = 1;
    /// The length of a query, with its padding.
    int64_t depth = 1;
  };

  Point getPoint(ArrayRef<int64_t> decisions) const;
  bool allows(ArrayRef<int64_t> prefix) const override;
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  SlabCopy getCopy(const Point &point, const TaskView &view, unsigned side,
                   int64_t lines, int64_t length) const;
  /// Of the queries, the keys and the values.
  std::array<SlabCopy, 3> getCopies(const Point &point) const;
  void bind(SequenceBuilder &steps, Value op, const Point &point,
            const SlabCopy &columns) const;
  void addProduct(const Point &point, int64_t columns, int64_t length,
                  int64_t bytes, ThreadWork &work) const;

  AttentionTask task;
  Device device;
};

} // namespace

AttentionSketch::AttentionSketch(AttentionTask attentionTask,
                                 const Device &device)
    : Sketch("attention"), task(std::move(attentionTask)), device(device) {
  // Of each size, the deepest comes first.
  llvm::sort(task.instructions, [](const auto &lhs, const auto &rhs) {
    return std::pair(lhs.m, -lhs.k) < std::pair(rhs.m, -rhs.k);
  });
  SmallVector<int64_t> sizes = {0};
  for (const MatrixInstruction &instruction : task.instructions)
    if (instruction.m != sizes.back() && instruction.m >= 16)
      sizes.push_back(instruction.m);
  knobs = {{"instruction", sizes},
           {"queries", getPowersOfTwo(1, 128)},
           {"keys", getPowersOfTwo(16, 256)},
           {"values", getPowersOfTwo(16, 256)},
           {"down", getPowersOfTwo(1, 32)},
           {"across", getPowersOfTwo(1, 64)}};
}

AttentionSketch::Point
AttentionSketch::getPoint(ArrayRef<int64_t> decisions) const {
  Point point;
  AttentionTiling &tiling = point.tiling;
  std::array fields = {&tiling.queries, &tiling.keys, &tiling.values,
                       &point.down, &point.across};
  for (auto [field, value] : llvm::zip(fields, decisions.drop_front()))
    *field = value;
  point.threads = point.down * point.across;
  tiling.granule = 4;
  if (decisions[Instruction] != 0) {
    point.instruction =
        llvm::find_if(task.instructions, [&](const MatrixInstruction &other) {
          return other.m == decisions[Instruction];
        });
    point.threads *= device.waveSize;
    tiling.granule = point.instruction->k;
  }
  point.depth = llvm::alignTo(task.depth, tiling.granule);
  tiling.lanes = std::max<int64_t>(std::min({point.threads / tiling.queries,
                                             tiling.keys / 4, device.waveSize}),
                                   1);
  return point;
}

bool AttentionSketch::allows(ArrayRef<int64_t> prefix) const {
  Point point = getPoint(prefix);
  const AttentionTiling &tiling = point.tiling;
  MatrixInstruction unit = point.instruction
                               ? *point.instruction
                               : MatrixInstruction{1, 1, 1, {}, {}};
  auto fits = [](int64_t size, int64_t least, int64_t extent) {
    return size == least || (size > least && isNeeded(size, extent));
  };
  switch (prefix.size() - 1) {
  case Queries:
    return fits(tiling.queries, unit.m, task.queries) &&
           tiling.queries >= std::min<int64_t>(task.queries, 4);
  case Keys:
    return fits(tiling.keys, std::max<int64_t>({unit.n, unit.k, 16}),
                task.keys);
  case Values:
    // Each tile of the values computes all the scores again.
    return fits(tiling.values, std::max<int64_t>(unit.n, 16), task.width) &&
           tiling.values >= std::min<int64_t>(task.width / 2, 128);
  case Down:
    return tiling.queries % (point.down * unit.m) == 0;
  case Across: {
    int64_t mostOwned = point.instruction ? 64 : 32;
    return std::min(tiling.keys, tiling.values) % (point.across * unit.n) ==
               0 &&
           point.threads <= 512 &&
           point.threads >=
               std::min<int64_t>(device.waveSize, 16 * tiling.queries) &&
           point.countOwned(std::max(tiling.keys, tiling.values)) <=
               mostOwned &&
           // A block's keys and values wait in registers.
           tiling.keys * (point.depth + tiling.values) <= 256 * point.threads &&
           (point.instruction ||
            point.countOwned(tiling.keys) * (point.depth + tiling.values) <=
                4096);
  }
  default:
    return true;
  }
}

SlabCopy AttentionSketch::getCopy(const Point &point, const TaskView &view,
                                  unsigned side, int64_t lines,
                                  int64_t length) const {
  // The view's inputs and its first two loops are both left, then right.
  Slab slab{.input = view.inputs[side],
            .operand = side,
            .isRight = side == 1,
            .loop = side,
            .lines = lines,
            .length = length};
  SlabCopy copy(slab,
                point.instruction && device.isAmd() ? LdsOrder::AlongK
                                                    : LdsOrder::AsLoaded,
                /*firstDim=*/0, device);
  Promotion &promotion = copy.promotion;
  promotion.pad = getVectorLimit(device, copy.input.elementBytes);
  if (!copy.transposes() || !llvm::isPowerOf2_64(length))
    return copy;

  // The lanes that write together take one chunk each from different lines,
  // which the swizzle puts in different banks.
  int64_t chunks = device.ldsBanks / 4,
          widest = std::exchange(promotion.pad, 0);
  int64_t share = lines * length / point.threads;
  copy.blockRows = std::gcd(length, widest);
  promotion.vector = std::gcd(
      promotion.vector,
      std::max<int64_t>(std::min(lines / chunks, share / copy.blockRows), 1));
  promotion.run = std::gcd(chunks, lines / promotion.vector);
  copy.swizzleRows = std::gcd(chunks * promotion.vector, lines);
  return copy;
}

std::array<SlabCopy, 3> AttentionSketch::getCopies(const Point &point) const {
  const AttentionTiling &tiling = point.tiling;
  return {getCopy(point, task.scores, 0, tiling.queries, point.depth),
          getCopy(point, task.scores, 1, tiling.keys, point.depth),
          getCopy(point, task.product, 1, tiling.values, tiling.keys)};
}

/// Adds a product of queries x `length` with `length` x `columns`.
void AttentionSketch::addProduct(const Point &point, int64_t columns,
                                 int64_t length, int64_t bytes,
                                 ThreadWork &work) const {
  auto multiplyAdds = double(point.countOwned(columns) * length);
  int64_t lines = point.tiling.queries / point.down + columns / point.across;
  auto read = double(lines * length * bytes);
  if (const MatrixInstruction *instruction = point.instruction) {
    MatrixLanes lanes = getMatrixLanes(device, *instruction);
    read /= double(lanes.lines * lanes.factorGroups);
    work.matrixMultiplyAdds += multiplyAdds;
    work.arithmetic += multiplyAdds * double(device.waveSize) /
                       double(instruction->m * instruction->n * instruction->k);
  } else {
    work.arithmetic += multiplyAdds + (bytes < 4 ? read / double(bytes) : 0);
  }
  work.ldsReads += read / 16;
  work.ldsReadBytes += read;
}

SmallVector<KernelProfile, 2>
AttentionSketch::profile(ArrayRef<int64_t> decisions) const {
  constexpr int64_t f32Bytes = 4, exponential = 16;
  Point point = getPoint(decisions);
  const AttentionTiling &tiling = point.tiling;
  int64_t scores = point.countOwned(tiling.keys);
  int64_t results = point.countOwned(tiling.values);
  int64_t weightBytes = task.product.inputs[0].elementBytes;
  KernelProfile kernel;
  kernel.grid = {task.batches, divideCeilSigned(task.queries, tiling.queries),
                 divideCeilSigned(task.width, tiling.values)};
  kernel.steps = divideCeilSigned(task.keys, tiling.keys);
  kernel.virtualThreads = point.instruction ? 1 : std::max(scores, results);
  if (point.instruction)
    kernel.matrixFlopsPerClock =
        getMatrixFlopsPerClock(device, *point.instruction);
  kernel.distinctBytes =
      task.product.inputBytes + double(task.batches * task.queries *
                                       task.width * task.product.storedBytes);
  kernel.edgeWaste = 1 - double(task.batches * task.queries) *
                             double(task.keys) *
                             double(task.depth + task.width) /
                             (double(kernel.getWorkgroups() * kernel.steps) *
                              double(tiling.queries * tiling.keys) *
                              double(point.depth + tiling.values));

  Footprint &footprint = kernel.footprint;
  footprint = {.threads = point.threads, .registers = 48 + scores + results};
  // The logits, the weights and three statistics.
  footprint.ldsBytes =
      tiling.queries * (tiling.keys * (f32Bytes + weightBytes) +
                        2 * kAttentionPadBytes + 3 * f32Bytes);
  ThreadWork &step = kernel.perStep, &once = kernel.once;
  std::array<SlabCopy, 3> copies = getCopies(point);
  for (const SlabCopy &copy : copies) {
    int64_t bytes = copy.input.elementBytes, vector = copy.promotion.vector;
    footprint.ldsBytes += copy.getLdsBytes();
    int64_t loads = copy.countLoads(point.threads);
    ThreadWork &work = &copy == &copies.front() ? once : step;
    footprint.registers +=
        &work == &step ? loads * countRegisters(vector * bytes) : 0;
    work.globalLoads += double(loads);
    work.globalBytes += double(loads * vector * copy.input.storedBytes);
    work.addressing += double(3 * loads);
    work.ldsWrites += double(loads * (copy.transposes() ? vector : 1)) /
                      double(copy.blockRows);
    work.ldsWriteBytes += double(loads * vector * bytes);
  }

  addProduct(point, tiling.keys, point.depth, copies[0].input.elementBytes,
             step);
  addProduct(point, tiling.values, tiling.keys, weightBytes, step);
  int64_t shuffles = llvm::Log2_64(tiling.lanes);
  step.arithmetic += double(scores * (task.arithmetic + exponential + 4) +
                            results + exponential + shuffles);
  step.globalLoads += double(scores * task.loads) / 2;
  step.globalBytes += double(scores * task.loads * f32Bytes);
  step.ldsWrites += double(scores);
  step.ldsReads += double(scores) / 2 + double(shuffles);
  step.ldsWriteBytes += double(scores * (f32Bytes + weightBytes));
  step.ldsReadBytes += double(scores * (f32Bytes + weightBytes));
  step.barriers = 4;
  once.barriers = 1;
  once.addressing += 60;
  addEpilogue(task.product, double(results), 2, tiling.values / point.across,
              once);
  return {kernel};
}

void AttentionSketch::bind(SequenceBuilder &steps, Value op, const Point &point,
                           const SlabCopy &columns) const {
  if (const MatrixInstruction *instruction = point.instruction)
    return steps.bindMatrix(op,
                            {{instruction->m, instruction->n, instruction->k},
                             {point.down, point.across}});
  // Neighbouring threads read neighbouring lines, or vectors of one line.
  int64_t owned = columns.lines / point.across;
  int64_t piece =
      columns.liesAlongK ? 1 : std::gcd(owned, columns.promotion.pad);
  steps.bindThreads(op, {{point.down, point.across},
                         {point.tiling.queries / point.down, owned / piece}});
}

void AttentionSketch::buildSteps(SequenceBuilder &steps,
                                 ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  const AttentionTiling &tiling = point.tiling;
  SmallVector<Value> handles = steps.tileAttention(steps.matchRoot(), tiling);
  Value scores = handles[0], statistics = handles[1], product = handles[2];
  if (task.product.fusesEpilogue)
    steps.fuseEpilogue(product);
  std::array<SlabCopy, 3> copies = getCopies(point);
  for (auto [copy, op] : llvm::zip(copies, std::array{scores, scores, product}))
    copy.build(steps, op);
  bind(steps, scores, point, copies[1]);
  bind(steps, product, point, copies[2]);
  steps.bindThreads(
      statistics,
      {.threads = {tiling.lanes,
                   std::min(tiling.queries, point.threads / tiling.lanes)},
       .cluster = {tiling.lanes, 1}});
  steps.hoistCopies(handles[3]);
}

std::unique_ptr<Sketch> autosched::deriveAttentionSketch(func::FuncOp task,
                                                         const Device &device) {
  NumericsAttr numerics = getNumerics(task);
  if (!numerics.getReorder())
    return nullptr;
  Attention attention = *matchAttention(getRoot(task));
  AttentionTask numbers{attention.getBatches(), attention.getQueries(),
                        attention.getKeys(), attention.getDepth(),
                        attention.getWidth()};
  if (attention.logits) {
    numbers.arithmetic = llvm::range_size(*attention.logits.getBody());
    numbers.loads = attention.logits.getNumDpsInputs() - 1;
  }

  auto findInstructions = [&](linalg::LinalgOp op) {
    auto product = llvm::expectedToOptional(matchProduct(op, numerics));
    auto found = product ? llvm::expectedToOptional(findMatrixInstructions(
                               *product, device, numerics))
                         : std::nullopt;
    return found.value_or(SmallVector<MatrixInstruction>());
  };
  auto view = [&](linalg::GenericOp TiledAttention::*part) {
    return *viewTask(task, [&](RewriterBase &rewriter, linalg::LinalgOp root) {
      TiledAttention tiled = llvm::cantFail(tileAttention(
          rewriter, root, {numbers.queries > 1 ? 16 : 1, 16, 16}));
      numbers.instructions = findInstructions(tiled.scores);
      SmallVector<MatrixInstruction> others = findInstructions(tiled.product);
      llvm::erase_if(numbers.instructions, [&](const MatrixInstruction &first) {
        return llvm::none_of(others, [&](const MatrixInstruction &second) {
          return first.input == second.input;
        });
      });
      return llvm::Expected<linalg::GenericOp>(tiled.*part);
    });
  };
  numbers.scores = view(&TiledAttention::scores);
  numbers.product = view(&TiledAttention::product);
  return std::make_unique<AttentionSketch>(std::move(numbers), device);
}
