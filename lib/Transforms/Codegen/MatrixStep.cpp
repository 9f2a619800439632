//===- MatrixStep.cpp - A step of a product, in matrix instructions -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An instruction gives the same place in both factors the same k, so which k
// that is can be chosen freely. On AMD a lane takes 16 consecutive bytes, for
// as many instructions as they last. NVIDIA's `ldmatrix` wants the
// instruction's own order.
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "Lanes.h"
#include "MatrixDenormals.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

static Value applyCasts(OpBuilder &builder, Value result, Value argument) {
  Operation *cast = result.getDefiningOp();
  if (!cast)
    return argument;
  IRMapping mapping;
  mapping.map(cast->getOperand(0),
              applyCasts(builder, cast->getOperand(0), argument));
  return builder.clone(*cast, mapping)->getResult(0);
}

Value autosched::readFactor(Emission &emission, ElementReader &reader,
                            GenericOp op, const Factor &factor,
                            ArrayRef<Index> loops) {
  OpOperand *input = op.getDpsInputOperand(factor.input);
  Indices element =
      emission.algebra.apply(op.getMatchingIndexingMap(input), loops, {});
  return applyCasts(emission.builder, factor.narrow,
                    reader.read(input->get(), {element, {}}));
}

namespace {

/// Where a piece of a factor starts, from the wave's first line and k = 0.
struct Piece {
  Index line, k;
};

/// Loads one factor for a wave. A *fragment* is what a lane gives to one
/// instruction, and consists of pieces: a register each on NVIDIA, and all of
/// it on AMD.
class FragmentLoader {
public:
  FragmentLoader(Emission &emission, GenericOp op, const Product &product,
                 const WaveBlock &block, unsigned side);

  /// Returns the pieces of all fragments for the instructions number `round`
  /// along k, in the block whose first iteration is `origin`.
  SmallVector<Value> load(const Indices &origin, int64_t round);

  SmallVector<Value> createZeros();
  size_t countPieces() const {
    return count * (share / pieceLength) * (size / block.lanes.lines);
  }

private:
  Indices getLoops(Indices origin, const Piece &at) const;
  Value loadByLanes(const Indices &origin, int64_t line, int64_t first);
  SmallVector<Value> loadByWave(const Indices &origin, ArrayRef<Piece> pieces,
                                bool transposes);

  Emission &emission;
  ElementReader reader;
  GenericOp op;
  const Factor &factor;
  const WaveBlock &block;
  unsigned lineLoop, kLoop;
  /// The lines of one instruction, and the instructions side by side.
  int64_t size, count;
  /// A lane's elements of each line in one instruction, in one piece, and at
  /// consecutive k.
  int64_t share, pieceLength, run;
};

} // namespace

FragmentLoader::FragmentLoader(Emission &emission, GenericOp op,
                               const Product &product, const WaveBlock &block,
                               unsigned side)
    : emission(emission), reader(emission.createReader()), op(op),
      factor(product.factors[side]), block(block),
      lineLoop(product.lines[side]), kLoop(product.k),
      size(side ? block.instruction.n : block.instruction.m),
      count(block.counts.end()[int(side) - 2]),
      share(block.instruction.k / block.lanes.factorGroups) {
  int64_t bytes = getElementBytes(factor.narrow.getType());
  if (emission.device.isAmd()) {
    pieceLength = share;
    run = std::gcd(op.getStaticLoopRanges()[kLoop] / block.lanes.factorGroups,
                   16 / bytes);
  } else {
    pieceLength = run = std::max<int64_t>(4 / bytes, 1);
  }
}

Indices FragmentLoader::getLoops(Indices origin, const Piece &at) const {
  origin[lineLoop] = origin[lineLoop] + at.line;
  origin[kLoop] = at.k;
  return origin;
}

/// `first` counts the elements that the lane has of a line in the whole step.
Value FragmentLoader::loadByLanes(const Indices &origin, int64_t line,
                                  int64_t first) {
  int64_t groups = block.lanes.factorGroups;
  Index group = groups > 1 ? block.group : 0;
  SmallVector<Value> scalars;
  for (int64_t i = first; i < first + pieceLength; ++i)
    scalars.push_back(readFactor(
        emission, reader, op, factor,
        getLoops(origin, {block.line + line,
                          (group + i / run * groups) * run + i % run})));
  return pack(emission.builder, scalars);
}

/// Loads 1, 2 or 4 pieces by one `ldmatrix`, or none if they do not lie in LDS
/// as it needs. Each is 8 rows of 16 bytes, and each lane names one row.
SmallVector<Value> FragmentLoader::loadByWave(const Indices &origin,
                                              ArrayRef<Piece> pieces,
                                              bool transposes) {
  IndexAlgebra &algebra = emission.algebra;
  Piece row = pieces.front();
  for (size_t bit = 1; bit < pieces.size(); bit *= 2) {
    Index isSet =
        algebra.mod(algebra.floorDiv(block.lane, 8 * int64_t(bit)), 2);
    row.line = row.line + isSet * (pieces[bit].line - pieces[0].line).constant;
    row.k = row.k + isSet * (pieces[bit].k - pieces[0].k).constant;
  }
  Index &down = transposes ? row.k : row.line;
  down = down + algebra.mod(block.lane, 8);

  OpOperand *input = op.getDpsInputOperand(factor.input);
  AffineMap map = op.getMatchingIndexingMap(input);
  unsigned along = *map.getResultPosition(
      getAffineDimExpr(transposes ? lineLoop : kLoop, op.getContext()));
  std::optional<Place> place = reader.locateVector(
      input->get(), algebra.apply(map, getLoops(origin, row), {}), along,
      4 * pieceLength);
  if (!place || !place->guard.empty() ||
      !isa<MemRefType>(place->source.getType()) ||
      !cast<MemRefType>(place->source.getType()).getMemorySpace())
    return {};

  ImplicitLocOpBuilder &b = emission.builder;
  Value buffer = emission.values.getBuffer(place->source);
  Value loaded = nvgpu::LdMatrixOp::create(
      b,
      VectorType::get({std::ssize(pieces), pieceLength},
                      factor.narrow.getType()),
      buffer,
      emission.indices.emitOffsetInParts(place->offset,
                                         getShape(buffer).front()),
      transposes, pieces.size());
  SmallVector<Value> registers;
  for (int64_t i = 0; i < std::ssize(pieces); ++i) {
    registers.push_back(vector::ExtractOp::create(b, loaded, i));
    if (pieceLength == 1)
      registers.back() = vector::ExtractOp::create(b, registers.back(), 0);
  }
  return registers;
}

SmallVector<Value> FragmentLoader::load(const Indices &origin, int64_t round) {
  int64_t lines = block.lanes.lines, groups = block.lanes.factorGroups;
  SmallVector<Piece> pieces;
  forEachPoint(
      {count, share / pieceLength, size / lines}, [&](ArrayRef<int64_t> point) {
        pieces.push_back({point[0] * size + point[2] * lines,
                          (round * share + point[1] * pieceLength) * groups});
      });

  int64_t bytes = getElementBytes(factor.narrow.getType());
  bool triesWave = !emission.device.isAmd() && bytes <= 4 &&
                   emission.device.maxVectorBytes >= 16 &&
                   isa<BlockArgument>(factor.narrow);
  SmallVector<Value> values;
  while (values.size() < pieces.size()) {
    ArrayRef<Piece> rest = ArrayRef(pieces).drop_front(values.size());
    rest = rest.take_front(std::min<size_t>(llvm::bit_floor(rest.size()), 4));
    SmallVector<Value> loaded;
    if (triesWave)
      loaded = loadByWave(origin, rest, /*transposes=*/false);
    if (triesWave && loaded.empty() && bytes == 2)
      loaded = loadByWave(origin, rest, /*transposes=*/true);
    if (loaded.empty())
      for (const Piece &piece : rest)
        loaded.push_back(loadByLanes(origin, piece.line.constant,
                                     piece.k.constant / groups));
    values.append(loaded);
  }
  return values;
}

SmallVector<Value> FragmentLoader::createZeros() {
  ImplicitLocOpBuilder &b = emission.builder;
  Value zero =
      arith::ConstantOp::create(b, b.getZeroAttr(factor.narrow.getType()));
  return SmallVector<Value>(countPieces(),
                            pack(b, SmallVector<Value>(pieceLength, zero)));
}

namespace {

/// A step is a series of *rounds*, in each of which all of a wave's results in
/// one batch get one instruction.
struct MatrixStep {
  MatrixStep(Emission &emission, GenericOp op)
      : emission(emission),
        product(llvm::cantFail(matchProduct(op, getNumerics(op)))),
        block(emission.algebra, cast<RankedTensorType>(op.getType(0)),
              emission.thread, emission.device),
        lefts(emission, op, product, block, 0),
        rights(emission, op, product, block, 1), rows(block.counts.end()[-2]),
        columns(block.counts.back()),
        guardsDenormals(
            flushesDenormals(emission.device, block.instruction.input) &&
            !getNumerics(op).getFlushDenormals()) {}

  /// `pieces` has the left factor's, then the right one's.
  void emitRound(ArrayRef<Value> pieces, MutableArrayRef<Value> sums);

  Emission &emission;
  Product product;
  WaveBlock block;
  FragmentLoader lefts, rights;
  int64_t rows, columns;
  /// Rounds then run in groups, each behind a branch, and none lags.
  bool guardsDenormals;
};

} // namespace

void MatrixStep::emitRound(ArrayRef<Value> pieces,
                           MutableArrayRef<Value> sums) {
  auto getFragment = [](ArrayRef<Value> all, int64_t i, int64_t count) {
    size_t length = all.size() / count;
    return all.slice(i * length, length);
  };
  ArrayRef<Value> left = pieces.take_front(lefts.countPieces()),
                  right = pieces.drop_front(left.size());
  for (int64_t i = 0; i < rows * columns; ++i)
    sums[i] = emitMatrixInstruction(emission.builder, emission.device,
                                    block.instruction,
                                    {getFragment(left, i / columns, rows),
                                     getFragment(right, i % columns, columns)},
                                    sums[i]);
}

void autosched::emitMatrixStep(Emission &emission, GenericOp op,
                               MutableArrayRef<Value> sums, Lag &lag) {
  MatrixStep step(emission, op);
  const WaveBlock &block = step.block;
  size_t results = step.rows * step.columns;
  SmallVector<int64_t> rounds(ArrayRef(block.counts).drop_back(2));
  rounds.push_back(op.getStaticLoopRanges()[step.product.k] /
                   block.instruction.k);

  // Each round runs after the next one's reads have started.
  bool leavesLag = !lag.empty();
  MutableArrayRef<Value> lagging = sums.take_back(results);
  SmallVector<Round> group;
  forEachPoint(rounds, [&](ArrayRef<int64_t> point) {
    Indices corner = block.origin;
    for (auto [index, offset] : llvm::zip(corner, point.drop_back()))
      index = index + offset;
    Indices origin = getLoopIndices(op, corner);
    SmallVector<Value> pieces = step.lefts.load(origin, point.back());
    pieces.append(step.rights.load(origin, point.back()));
    bool isLast = point.back() == rounds.back() - 1;
    if (step.guardsDenormals) {
      group.push_back(std::move(pieces));
      if (isLast || std::ssize(group) * block.instruction.k >= kGuardedDepth)
        emitRoundsWithDenormals(emission, block.instruction,
                                std::exchange(group, {}), step.rows,
                                sums.take_front(results));
    } else {
      if (!lag.empty()) {
        step.emitRound(lag, lagging);
        stopEarlyReads(emission);
      }
      lag = std::move(pieces);
      lagging = sums.take_front(results);
    }
    if (isLast)
      sums = sums.drop_front(results);
  });
  if (!leavesLag && !lag.empty())
    step.emitRound(std::exchange(lag, {}), lagging);
  emission.memory.track(lag);
}

Lag autosched::createEmptyLag(Emission &emission, GenericOp op) {
  MatrixStep step(emission, op);
  if (step.guardsDenormals)
    return {};
  Lag lag = step.lefts.createZeros();
  lag.append(step.rights.createZeros());
  return lag;
}

void autosched::finishLag(Emission &emission, GenericOp op,
                          MutableArrayRef<Value> sums, const Lag &lag) {
  MatrixStep step(emission, op);
  if (!lag.empty())
    step.emitRound(lag, sums.take_back(step.rows * step.columns));
}
