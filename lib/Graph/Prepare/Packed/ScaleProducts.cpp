//===- ScaleProducts.cpp - Products of two MX factors ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// On a chip with scaled matrix instructions, such a product reads the codes and
// the exponents of both factors, and nothing is unpacked. Its body has the form
// that Transforms/Analysis/ScaledProduct.h describes.
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "KeepPacked.h"
#include "Microscaling.h"
#include "Prepare/KnownDevice.h"
#include "Prepare/Rewrite.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Marks.h"
#include "autosched/Graph/Softmax.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

namespace {
/// A factor of a product, with the dimension that is summed last.
struct Operand {
  Value tensor;
  AffineMap map;
  std::optional<MxFactor> factor;
};
} // namespace

static Operand matchOperand(OpBuilder &builder, LinalgOp op, unsigned side,
                            unsigned k) {
  Operand operand{op->getOperand(side), op.getIndexingMapsArray()[side]};
  AffineExpr depth = builder.getAffineDimExpr(k);
  std::optional<unsigned> dim = operand.map.getResultPosition(depth);
  if (!dim)
    return operand;
  if (unsigned last = operand.map.getNumResults() - 1; *dim != last) {
    Shape shape = getSizes(operand.tensor);
    std::rotate(shape.begin() + *dim, shape.begin() + *dim + 1, shape.end());
    MapBuilder map(op.getLoc(), shape);
    AffineMap at = map.getIdentity().dropResult(last).insertResult(
        builder.getAffineDimExpr(last), *dim);
    operand.tensor = map.finish(builder, map.read(operand.tensor, at));
    operand.map = operand.map.dropResult(*dim).insertResult(depth, last);
  }
  operand.factor = MxFactor::match(operand.tensor);
  return operand;
}

static AffineMap divideLastIndex(AffineMap map, int64_t divisor) {
  unsigned last = map.getNumResults() - 1;
  return map.dropResult(last).insertResult(
      map.getResult(last).floorDiv(divisor), last);
}

/// Returns a byte for each code of `pairs`, with that code in its low half.
static Value unpackPairs(OpBuilder &builder, Value pairs) {
  Shape shape = getSizes(pairs), loops = shape;
  loops.push_back(2);
  shape.back() = shape.back() * 2;
  Location loc = pairs.getLoc();
  MapBuilder map(loc, loops);
  AffineMap identity = map.getIdentity();
  Value byte = map.read(pairs, identity.getMajorSubMap(shape.size()));
  Value shift =
      castInteger(map.getBody(), map.getIndex(identity.getResults().back() * 4),
                  byte.getType());
  Value codes = map.finish(
      builder, arith::ShRUIOp::create(map.getBody(), loc, byte, shift));
  codes.getDefiningOp()->setAttr(kUnpacksAttrName, builder.getUnitAttr());
  return reshapeTo(builder, loc, codes, shape);
}

/// `elements` are the codes of both factors, and then their scales.
static Value createTerm(ImplicitLocOpBuilder &b, ValueRange elements,
                        bool takesHighHalves) {
  Type f32 = b.getF32Type();
  std::array<Value, 2> numbers;
  for (auto [side, number] : llvm::enumerate(numbers)) {
    Value code = elements[side];
    if (takesHighHalves)
      code = arith::ShRUIOp::create(b, code,
                                    arith::ConstantIntOp::create(b, 4, 8));
    if (code.getType().isInteger())
      code = arith::BitcastOp::create(
          b, b.getType<Float4E2M1FNType>(),
          arith::TruncIOp::create(b, b.getI4Type(), code));
    code = arith::ExtFOp::create(b, f32, code);
    Value scale = arith::BitcastOp::create(b, b.getType<Float8E8M0FNUType>(),
                                           elements[2 + side]);
    number =
        arith::MulFOp::create(b, code, arith::ExtFOp::create(b, f32, scale));
  }
  return arith::MulFOp::create(b, numbers[0], numbers[1]);
}

static void scale(RewriterBase &rewriter, LinalgOp op,
                  ArrayRef<Operand> operands) {
  bool arePairs =
      operands[0].factor->hasFourBits() && operands[1].factor->hasFourBits();
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  for (const auto &[tensor, map, factor] : operands) {
    Value codes = factor->createCodes(rewriter);
    inputs.push_back(factor->hasFourBits() && !arePairs
                         ? unpackPairs(rewriter, codes)
                         : codes);
    maps.push_back(map);
  }
  for (const auto &[tensor, map, factor] : operands) {
    inputs.push_back(factor->createScales(rewriter));
    maps.push_back(divideLastIndex(map, MxFactor::kBlock >> arePairs));
  }
  maps.push_back(op.getIndexingMapsArray().back());
  auto scaled = GenericOp::create(
      rewriter, op.getLoc(), op->getResultTypes(), inputs, op.getDpsInits(),
      maps, op.getIteratorTypesArray(),
      [&](OpBuilder &body, Location loc, ValueRange elements) {
        ImplicitLocOpBuilder b(loc, body);
        Value term = createTerm(b, elements, /*takesHighHalves=*/false);
        if (arePairs)
          term = arith::AddFOp::create(
              b, term, createTerm(b, elements, /*takesHighHalves=*/true));
        Value sum = arith::AddFOp::create(b, elements.back(), term);
        linalg::YieldOp::create(b, sum);
      });
  rewriter.replaceOp(op, scaled);
}

void autosched::scaleProducts(func::FuncOp function) {
  std::optional<Device> device = findDevice(function);
  NumericsAttr numerics = getNumerics(function);
  if (!device || !numerics.getReorder() || !numerics.getFma() ||
      llvm::none_of(device->matrixInstructions, [](MatrixInstruction row) {
        return row.input == MatrixType::MXF8;
      }))
    return;
  Invariance invariance(function);
  IRRewriter rewriter(function.getContext(), &invariance);
  for (Operation *found : findOps(function, [&](Operation *op) {
         return isPlainProduct(dyn_cast<LinalgOp>(op)) && !isDynamic(op) &&
                !invariance.isInvariant(op);
       })) {
    auto op = cast<LinalgOp>(found);
    SmallVector<unsigned> summed;
    op.getReductionDims(summed);
    if (summed.size() != 1 ||
        llvm::none_of(op.getDpsInputs(), [&](Value factor) {
          return seemsPacked(factor, invariance);
        }))
      continue;
    rewriter.setInsertionPoint(op);
    std::array operands = {matchOperand(rewriter, op, 0, summed[0]),
                           matchOperand(rewriter, op, 1, summed[0])};
    if (operands[0].factor && operands[1].factor) {
      explain("layout", op, "multiplies codes, and their scales apart");
      scale(rewriter, op, operands);
    }
    eraseFollowedOps(rewriter, {operands[0].tensor, operands[1].tensor});
  }
}
