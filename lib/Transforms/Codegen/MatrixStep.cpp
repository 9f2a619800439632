//===- MatrixStep.cpp - A step of a product, in matrix instructions -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Fragments.h"
#include "Emission.h"
#include "Lanes.h"
#include "MatrixDenormals.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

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
                    emission.read(reader, input->get(), element));
}

namespace {

/// Loads one factor for a wave. A *fragment* is what a lane gives to one
/// instruction, and consists of pieces: a register each on NVIDIA, and all of
/// it on AMD.
class FragmentLoader {
public:
  FragmentLoader(Emission &emission, GenericOp op, const Fragments &fragments,
                 unsigned side);

  /// Returns the pieces of all fragments for one round, counting the rounds of
  /// all batches.
  SmallVector<Value> load(int64_t round);

  SmallVector<Value> createZeros();
  size_t countPieces() const { return pieces; }

private:
  Indices getLoops(Indices origin, int64_t number) const;
  std::optional<Place> locateInLds(const Indices &loops, unsigned loop,
                                   int64_t count);
  Value loadByLanes(int64_t piece);
  SmallVector<Value> loadTransposed(int64_t piece);
  SmallVector<Value> loadByWave(int64_t first, int64_t count, bool transposes);

  Emission &emission;
  ElementReader reader;
  GenericOp op;
  const Factor &factor;
  const Layout &layout;
  unsigned lineLoop, kLoop;
  /// The elements of a piece, and the pieces of a round.
  int64_t pieceLength, pieces;
};

} // namespace

FragmentLoader::FragmentLoader(Emission &emission, GenericOp op,
                               const Fragments &fragments, unsigned side)
    : emission(emission), reader(emission.createReader()), op(op),
      factor(fragments.product.factors[side]), layout(fragments.factors[side]),
      lineLoop(fragments.product.lines[side]), kLoop(fragments.product.k),
      pieceLength(getMatrixLayouts(emission.device, fragments.instruction)
                      .factors[side]
                      .getContiguous(MatrixLayouts::K)),
      pieces(countValues(layout.registers) / fragments.batches /
             fragments.rounds / pieceLength) {}

/// Adds the offset of register `number` to `origin`.
Indices FragmentLoader::getLoops(Indices origin, int64_t number) const {
  for (auto [index, offset] :
       llvm::zip(origin, layout.getOffset(number, origin.size())))
    index = index + offset;
  return origin;
}

/// Returns where `count` neighbours along `loop` start, if they lie together.
std::optional<Place> FragmentLoader::locateInLds(const Indices &loops,
                                                 unsigned loop, int64_t count) {
  OpOperand *input = op.getDpsInputOperand(factor.input);
  AffineMap map = op.getMatchingIndexingMap(input);
  std::optional<Place> place = reader.locateVector(
      input->get(), emission.algebra.apply(map, loops, {}),
      *map.getResultPosition(getAffineDimExpr(loop, op.getContext())), count);
  if (!place || !place->guard.empty() ||
      !isa<MemRefType>(place->source.getType()) ||
      !cast<MemRefType>(place->source.getType()).getMemorySpace())
    return std::nullopt;
  return place;
}

/// Returns the elements of a piece, or none unless its lines are neighbours in
/// LDS. Each 16 lanes name 4 rows of 16 lines, and get one line each.
SmallVector<Value> FragmentLoader::loadTransposed(int64_t piece) {
  constexpr int64_t kLines = 16, kRows = 4;
  std::optional<Digits> naming =
      cutDigits(layout.threads, kLines, countValues(layout.threads) / kLines);
  if (!naming ||
      std::gcd(layout.getContiguous(kLoop), pieceLength) % kRows != 0 ||
      cutDigits(layout.threads, 1, kLines) != Digits{{kLines, lineLoop, 1}})
    return {};
  naming->append({{kRows, kLoop, 1}, {kLines / kRows, lineLoop, kRows}});
  Indices origin = getCoordinates(emission.algebra, *naming, emission.thread,
                                  op.getNumLoops());
  ImplicitLocOpBuilder &b = emission.builder;
  SmallVector<Value> scalars;
  for (int64_t i = 0; i < pieceLength; i += kRows) {
    std::optional<Place> place =
        locateInLds(getLoops(origin, piece * pieceLength + i), lineLoop, kRows);
    if (!place)
      return {};
    Value buffer = emission.values.getBuffer(place->source);
    Value column = amdgpu::TransposeLoadOp::create(
        b, VectorType::get(kRows, factor.narrow.getType()), buffer,
        emission.indices.emitOffsetInParts(place->offset,
                                           getShape(buffer).front()));
    scalars.append(unpack(b, column, kRows));
  }
  return scalars;
}

Value FragmentLoader::loadByLanes(int64_t piece) {
  Indices origin = getCoordinates(emission.algebra, layout.threads,
                                  emission.thread, op.getNumLoops());
  SmallVector<Value> scalars;
  for (int64_t i : llvm::seq(pieceLength))
    scalars.push_back(readFactor(emission, reader, op, factor,
                                 getLoops(origin, piece * pieceLength + i)));
  return pack(emission.builder, scalars);
}

/// Loads 1, 2 or 4 pieces by one `ldmatrix`, or none if they do not lie in LDS
/// as it needs. Each is 8 rows of 16 bytes, and each lane names one row.
SmallVector<Value> FragmentLoader::loadByWave(int64_t first, int64_t count,
                                              bool transposes) {
  IndexAlgebra &algebra = emission.algebra;
  unsigned rank = op.getNumLoops();
  Digits down = *cutDigits(layout.threads, 4, 8);
  if (transposes && down != Digits{{8, lineLoop, 1}})
    return {};

  // The threads, as they name rows.
  Digits rows =
      *cutDigits(layout.threads, 32, countValues(layout.threads) / 32);
  rows.push_back(Digit::replicas(4));
  rows.append(transposes ? Digits{{8, kLoop, 1}} : down);
  Indices row = getLoops(getCoordinates(algebra, rows, emission.thread, rank),
                         first * pieceLength);
  SmallVector<int64_t> start = layout.getOffset(first * pieceLength, rank);
  for (int64_t bit = 1; bit < count; bit *= 2) {
    Index isSet = algebra.mod(algebra.floorDiv(emission.thread, 8 * bit), 2);
    for (auto [index, from, to] : llvm::zip(
             row, start, layout.getOffset((first + bit) * pieceLength, rank)))
      index = index + isSet * (to - from);
  }

  std::optional<Place> place =
      locateInLds(row, transposes ? lineLoop : kLoop, 4 * pieceLength);
  if (!place)
    return {};

  ImplicitLocOpBuilder &b = emission.builder;
  Value buffer = emission.values.getBuffer(place->source);
  Value loaded = nvgpu::LdMatrixOp::create(
      b, VectorType::get({count, pieceLength}, factor.narrow.getType()), buffer,
      emission.indices.emitOffsetInParts(place->offset,
                                         getShape(buffer).front()),
      transposes, count);
  SmallVector<Value> registers;
  for (int64_t i = 0; i < count; ++i) {
    registers.push_back(vector::ExtractOp::create(b, loaded, i));
    if (pieceLength == 1)
      registers.back() = vector::ExtractOp::create(b, registers.back(), 0);
  }
  return registers;
}

SmallVector<Value> FragmentLoader::load(int64_t round) {
  int64_t bytes = getElementBytes(factor.narrow.getType());
  bool isStored = emission.device.maxVectorBytes >= 16 &&
                  isa<BlockArgument>(factor.narrow) &&
                  !getLaneLayout(op.getOperand(factor.input).getType());
  bool triesWave = isStored && !emission.device.isAmd() && bytes <= 4;
  bool triesTransposed = isStored && emission.device.isAmd() &&
                         canTransposeFromLds(emission.device, bytes);
  SmallVector<Value> values;
  while (int64_t rest = pieces - std::ssize(values)) {
    int64_t first = round * pieces + std::ssize(values);
    auto count = int64_t(llvm::bit_floor(std::min<uint64_t>(rest, 4)));
    SmallVector<Value> loaded;
    if (triesWave)
      loaded = loadByWave(first, count, /*transposes=*/false);
    if (triesWave && loaded.empty() && bytes == 2)
      loaded = loadByWave(first, count, /*transposes=*/true);
    if (loaded.empty())
      for (int64_t piece : llvm::seq(first, first + count)) {
        SmallVector<Value> scalars;
        if (triesTransposed)
          scalars = loadTransposed(piece);
        loaded.push_back(scalars.empty() ? loadByLanes(piece)
                                         : pack(emission.builder, scalars));
      }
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
struct MatrixStep : Fragments {
  MatrixStep(Emission &emission, GenericOp op)
      : Fragments(llvm::cantFail(match(op, emission.device))),
        emission(emission), lefts(emission, op, *this, 0),
        rights(emission, op, *this, 1),
        guardsDenormals(flushesDenormals(emission.device, instruction.input) &&
                        !getNumerics(op).getFlushDenormals()) {}

  /// `pieces` has the left factor's, then the right one's.
  void emitRound(ArrayRef<Value> pieces, MutableArrayRef<Value> sums);

  Emission &emission;
  FragmentLoader lefts, rights;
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
                                    instruction, holdsRows,
                                    {getFragment(left, i / columns, rows),
                                     getFragment(right, i % columns, columns)},
                                    sums[i]);
}

void autosched::emitMatrixStep(Emission &emission, GenericOp op,
                               MutableArrayRef<Value> sums, Lag &lag) {
  MatrixStep step(emission, op);
  size_t results = step.rows * step.columns;

  // Each round runs after the next one's reads have started.
  bool leavesLag = !lag.empty();
  MutableArrayRef<Value> lagging = sums.take_back(results);
  SmallVector<Round> group;
  // The next slab's loads start beside the first round, and are waited for
  // beside the last. A short step needs all of its rounds to hide them.
  int64_t rounds = step.batches * step.rounds;
  int64_t beside = rounds >= 4, hiding = rounds - 2 * beside, done = 0;
  auto emitLagging = [&] {
    if (done == beside)
      separateLoadsFromProduct(emission, op);
    step.emitRound(std::exchange(lag, {}), lagging);
    if (++done == beside + hiding)
      separateLoadsFromProduct(emission, op);
  };
  for (int64_t round : llvm::seq(rounds)) {
    SmallVector<Value> pieces = step.lefts.load(round);
    pieces.append(step.rights.load(round));
    bool isLast = (round + 1) % step.rounds == 0;
    if (step.guardsDenormals) {
      group.push_back(std::move(pieces));
      if (isLast || std::ssize(group) * step.instruction.k >= kGuardedDepth)
        emitRoundsWithDenormals(emission, step.instruction,
                                std::exchange(group, {}), step.rows,
                                sums.take_front(results));
    } else {
      if (!lag.empty()) {
        emitLagging();
        stopEarlyReads(emission);
      }
      lag = std::move(pieces);
      lagging = sums.take_front(results);
    }
    if (isLast)
      sums = sums.drop_front(results);
  }
  if (!leavesLag && !lag.empty())
    emitLagging();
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
