//===- Arithmetic.cpp - Computes a thread's part of a tile ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Fragments.h"
#include "../Steps/Builders.h"
#include "Emission.h"
#include "Lanes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace autosched;

/// Whether the body is plain arithmetic that can as well work on vectors.
static bool isVectorizable(linalg::GenericOp op) {
  auto isPlain = [](Type type) {
    return isVectorElement(type) || type.isInteger(1);
  };
  return llvm::all_of(op.getBody()->getArgumentTypes(), isPlain) &&
         llvm::all_of(op.getBody()->getOperations(), [&](Operation &nested) {
           return llvm::all_of(nested.getOperands(),
                               [&](Value operand) {
                                 return operand.getParentBlock() ==
                                        op.getBody();
                               }) &&
                  llvm::all_of(nested.getResultTypes(), isPlain) &&
                  (isa<linalg::YieldOp>(nested) ||
                   (isa<arith::ArithDialect>(nested.getDialect()) &&
                    OpTrait::hasElementwiseMappableTraits(&nested)));
         });
}

static SmallVector<Value> emitVectorBody(OpBuilder &builder, Block &body,
                                         ValueRange arguments, int64_t width) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    for (Value result : builder.clone(op, mapping)->getResults())
      result.setType(VectorType::get(width, result.getType()));
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookup(value); });
}

/// Vectors are what packed multiply-adds are selected from, and the products of
/// pairs that a matrix instruction then takes as one register.
static int64_t getWidth(linalg::GenericOp op, const Device &device) {
  Value result = op.getResult(0);
  if (!isVectorizable(op))
    return 1;
  if (op.getNumReductionLoops() > 0)
    return getPackWidth(result, device);
  return findFactorUse(result) && !op.getOps<arith::MulFOp>().empty() &&
                 getElementBytes(result.getType()) == 2
             ? 2
             : 1;
}

static void emitArithmetic(Emission &emission, linalg::GenericOp op) {
  ImplicitLocOpBuilder &builder = emission.builder;
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  SmallVector<int64_t> extents = llvm::map_to_vector(
      reductions, [&](unsigned loop) { return ranges[loop]; });
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  int64_t width = getWidth(op, emission.device);
  std::vector<Indices> points = emission.getOwned(op.getResult(0));
  for (Indices &point : points)
    point = getLoopIndices(op, point);
  SmallVector<SmallVector<Value>> accumulators =
      llvm::map_to_vector(op.getOutputs(), [&](Value init) {
        return emission.packTile(init, width);
      });

  ElementReader reader = emission.createReader();
  auto readInput = [&](unsigned input, size_t first) {
    Value tensor = op.getInputs()[input];
    SmallVector<Value> lanes;
    for (const Indices &point : ArrayRef(points).slice(first, width))
      lanes.push_back(emission.read(
          reader, tensor, emission.algebra.apply(maps[input], point, {})));
    return pack(builder, lanes);
  };
  forEachPoint(extents, [&](ArrayRef<int64_t> iteration) {
    for (Indices &point : points)
      for (auto [loop, index] : llvm::zip(reductions, iteration))
        point[loop] = index;
    for (size_t first = 0; first < points.size(); first += width) {
      SmallVector<Value> arguments;
      for (unsigned input = 0; input < op.getNumDpsInputs(); ++input)
        arguments.push_back(readInput(input, first));
      for (const SmallVector<Value> &accumulator : accumulators)
        arguments.push_back(accumulator[first / width]);
      SmallVector<Value> results =
          width > 1 ? emitVectorBody(builder, *op.getBody(), arguments, width)
                    : reader.emitBody(*op.getBody(), arguments, points[first]);
      for (auto [accumulator, result] : llvm::zip(accumulators, results))
        accumulator[first / width] = result;
    }
  });
  for (auto [result, accumulator] : llvm::zip(op.getResults(), accumulators))
    emission.unpackTile(result, accumulator, width);
}

/// Lets the threads for which `op` changes nothing skip it. Returns false
/// unless it is marked for that, and reads only registers.
static bool emitUnlessNeutral(Emission &emission, linalg::GenericOp op) {
  ImplicitLocOpBuilder &builder = emission.builder;
  auto neutral = op->getAttrOfType<FloatAttr>(kNeutralAttrName);
  if (!neutral || op.getNumOperands() != 2 || op.hasIndexSemantics() ||
      !getLaneLayout(op.getOperand(0).getType()) ||
      neutral.getType() != getElementTypeOrSelf(op.getOperand(0)))
    return false;
  Value usual = arith::ConstantOp::create(builder, neutral);
  Value no = arith::ConstantIntOp::create(builder, 0, 1), isNeeded = no;
  for (Value input : emission.registers[op.getOperand(0)])
    isNeeded = builder.createOrFold<arith::OrIOp>(
        arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE, input, usual),
        isNeeded);

  // An accumulator stays in the vectors in which its loop carries it.
  Value init = op.getOutputs().front(), result = op.getResult(0), model = init;
  if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
      loop && llvm::is_contained(loop.getRegionIterArgs(), init))
    model = loop.getResult(cast<BlockArgument>(init).getArgNumber() - 1);
  int64_t width = getPackWidth(model, emission.device);
  SmallVector<Value> unchanged = emission.packTile(init, width);
  auto branch = scf::IfOp::create(
      builder, LLVM::ExpectOp::create(builder, isNeeded, no),
      [&](OpBuilder &, Location) {
        emitArithmetic(emission, op);
        scf::YieldOp::create(builder, emission.packTile(result, width));
      },
      [&](OpBuilder &, Location) { scf::YieldOp::create(builder, unchanged); });
  emission.unpackTile(result, branch.getResults(), width);
  return true;
}

void autosched::emitGeneric(Emission &emission, linalg::GenericOp op) {
  if (!getLaneLayout(op.getType(0)))
    return;
  if (Registers sums = emission.registers[op.getOutputs().front()];
      emitDotStep(emission, op, sums))
    emission.registers[op.getResult(0)] = std::move(sums);
  else if (!emitUnlessNeutral(emission, op))
    emitArithmetic(emission, op);
  for (Value tile : op.getResults())
    emission.memory.track(emission.registers[tile]);
  emission.memory.flush();
}
