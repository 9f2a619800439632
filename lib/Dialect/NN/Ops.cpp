//===- Ops.cpp - Operations of the nn dialect -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The verifiers check what the lowering needs to build its ops. Whether extents
// agree is left to the verifiers of those.
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/NN/Ops.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace autosched::nn;

#include "autosched/Dialect/NN/Dialect.cpp.inc"
#include "autosched/Dialect/NN/Enums.cpp.inc"

#define GET_OP_CLASSES
#include "autosched/Dialect/NN/Ops.cpp.inc"

void NNDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "autosched/Dialect/NN/Ops.cpp.inc"
      >();
}

static LogicalResult require(Operation *op, bool holds, const Twine &what) {
  return holds ? success() : op->emitOpError("needs ") << what;
}

/// Checks the numbers of operands of all three kinds.
template <typename Op>
static LogicalResult verifyCounts(Op op, size_t symbols = 0) {
  size_t inputs = op.getInputs().size();
  if (inputs < Op::kFewestInputs || inputs > Op::kMostInputs)
    return op.emitOpError("cannot take ") << inputs << " tensors";
  size_t sizes = op.getResult().getType().getNumDynamicDims();
  return require(
      op, op.getSymbols().size() == symbols && op.getSizes().size() == sizes,
      Twine(symbols) + " symbols and " + Twine(sizes) + " sizes");
}

static int64_t getRank(Value tensor) {
  return cast<RankedTensorType>(tensor.getType()).getRank();
}

static LogicalResult verifyBroadcasts(Operation *op, ValueRange inputs) {
  ArrayRef<int64_t> result =
      cast<ShapedType>(op->getResultTypes()[0]).getShape();
  for (Type type : inputs.getTypes()) {
    ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
    if (shape.size() > result.size() ||
        !llvm::equal(
            shape, result.take_back(shape.size()),
            [](int64_t from, int64_t to) { return from == 1 || from == to; }))
      return op->emitOpError("cannot broadcast ") << type << " to its result";
  }
  return success();
}

/// Checks that `dims` rise and are the input's, and the rank of the result.
static LogicalResult verifyDims(Operation *op, ArrayRef<int64_t> dims,
                                bool dropsThem) {
  int64_t rank = getRank(op->getOperand(0)), last = -1;
  for (int64_t dim : dims)
    if (dim <= std::exchange(last, dim) || dim >= rank)
      return op->emitOpError("needs rising dimensions below ") << rank;
  int64_t expected = rank - (dropsThem ? std::ssize(dims) : 0);
  return require(op, getRank(op->getResult(0)) == expected,
                 "a result of rank " + Twine(expected));
}

static LogicalResult verifyKeepsElements(Operation *op, ValueRange inputs) {
  return require(op,
                 llvm::all_of(inputs,
                              [&](Value input) {
                                return getElementTypeOrSelf(input) ==
                                       getElementTypeOrSelf(op->getResult(0));
                              }),
                 "a result of its input's element type");
}

static LogicalResult verifyFold(Operation *op, Function function) {
  return require(op,
                 llvm::is_contained({Function::Add, Function::Mul,
                                     Function::Min, Function::Max},
                                    function),
                 "add, mul, min or max");
}

static LogicalResult verifyGivesFloats(Operation *op) {
  return require(op, isa<FloatType>(getElementTypeOrSelf(op->getResult(0))),
                 "a result of floats");
}

template <typename Op>
static LogicalResult verifyOneRank(Op op) {
  return require(op,
                 llvm::all_of(op.getInputs(),
                              [&](Value input) {
                                return getRank(input) ==
                                       getRank(op.getResult());
                              }),
                 "tensors of one rank");
}

static bool hasIntegers(Value tensor) {
  return getElementTypeOrSelf(tensor).isInteger();
}

/// Checks an op that counts along `dim`, which it does in 32 bits.
template <typename Op>
static LogicalResult verifyAxis(Op op, int64_t dim, size_t symbols) {
  if (failed(verifyCounts(op, symbols)) || failed(verifyOneRank(op)) ||
      failed(verifyDims(op, dim, /*dropsThem=*/false)))
    return failure();
  auto fits = [&](Type type) {
    int64_t extent = cast<ShapedType>(type).getDimSize(dim);
    return extent != 0 && extent <= 1 << 30;
  };
  return require(op,
                 llvm::all_of(op.getInputs().getTypes(), fits) &&
                     fits(op.getResult().getType()),
                 "from 1 to 2^30 elements along its dimension");
}

static bool arePositive(ArrayRef<int64_t> numbers, size_t count) {
  return numbers.size() == count &&
         llvm::all_of(numbers, [](int64_t number) { return number > 0; });
}

LogicalResult SizeOp::verify() {
  RankedTensorType type = getSource().getType();
  return require(*this,
                 getDim() < uint64_t(type.getRank()) &&
                     type.isDynamicDim(getDim()) && getMultiple() > 0 &&
                     int64_t(getUsual()) > 0 &&
                     getMin() <= getMax().value_or(getMin()),
                 "a dynamic dimension, and bounds that some extent meets");
}

static size_t getArity(Function function) {
  return 1 + (function >= Function::Add) + (function == Function::Select);
}

LogicalResult MapOp::verify() {
  size_t arity = getArity(getFunction());
  if (failed(verifyCounts(*this)) ||
      failed(require(*this, getInputs().size() == arity,
                     Twine(arity) + " operands")))
    return failure();
  auto elements =
      llvm::map_to_vector(getInputs().take_back(2), [](Value input) {
        return getElementTypeOrSelf(input);
      });
  if (!llvm::all_equal(elements))
    return emitOpError("needs operands of one element type");
  return verifyBroadcasts(*this, getInputs());
}

LogicalResult IndexOp::verify() {
  if (failed(verifyCounts(*this, getMap().getNumSymbols())))
    return failure();
  return require(*this,
                 getMap().getNumDims() == getType().getRank() &&
                     getMap().getNumResults() == 1 &&
                     getType().getElementType().isSignlessInteger(64),
                 "a map from the result's dimensions to one i64");
}

LogicalResult ViewOp::verify() {
  if (failed(verifyCounts(*this, getMap().getNumSymbols())) ||
      failed(verifyKeepsElements(*this, getInputs())))
    return failure();
  return require(*this,
                 getMap().getNumDims() == getType().getRank() &&
                     getMap().getNumResults() == getInputType().getRank(),
                 "a map from the result's dimensions to the input's");
}

LogicalResult ReshapeOp::verify() {
  if (failed(verifyCounts(*this)) ||
      failed(verifyKeepsElements(*this, getInputs())))
    return failure();
  RankedTensorType source = getInputType();
  return require(*this,
                 source.hasStaticShape() == getType().hasStaticShape() &&
                     (!source.hasStaticShape() ||
                      source.getNumElements() == getType().getNumElements()),
                 "as many elements in its result as in its input");
}

LogicalResult SliceOp::verify() {
  size_t rank = getType().getRank();
  if (failed(verifyCounts(*this, rank)) ||
      failed(verifyDims(*this, {}, /*dropsThem=*/false)))
    return failure();
  return require(*this, arePositive(getStrides(), rank),
                 "a positive stride for each dimension");
}

LogicalResult InsertOp::verify() {
  size_t rank = getType().getRank();
  if (failed(verifyCounts(*this, rank)) || failed(verifyOneRank(*this)) ||
      failed(verifyKeepsElements(*this, getInputs())))
    return failure();
  return require(*this, arePositive(getStrides(), rank),
                 "a positive stride for each dimension");
}

LogicalResult PadOp::verify() {
  if (failed(verifyCounts(*this, 2 * getType().getRank())) ||
      failed(verifyDims(*this, {}, /*dropsThem=*/false)))
    return failure();
  return require(*this,
                 isa<SplatElementsAttr>(getValue()) &&
                     getValue().getElementType() == getType().getElementType(),
                 "one value of its element type");
}

LogicalResult ConcatOp::verify() {
  if (failed(verifyCounts(*this)))
    return failure();
  return verifyDims(*this, int64_t(getDim()), /*dropsThem=*/false);
}

LogicalResult GatherOp::verify() {
  if (failed(verifyCounts(*this)) ||
      failed(verifyKeepsElements(*this, getInputs().take_front())))
    return failure();
  ValueRange indices = getInputs().drop_front();
  if (std::ssize(indices) != getInputType().getRank() ||
      !llvm::all_of(indices, hasIntegers))
    return emitOpError("needs a tensor of integers for each dimension");
  return verifyBroadcasts(*this, indices);
}

LogicalResult ScatterOp::verify() {
  if (failed(verifyAxis(*this, getDim(), /*symbols=*/1)) ||
      failed(verifyKeepsElements(*this, {getInputs()[0], getInputs()[2]})) ||
      (getFunction() && failed(verifyFold(*this, *getFunction()))))
    return failure();
  return require(*this,
                 hasIntegers(getInputs()[1]) &&
                     getInputType(1).getDimSize(getDim()) ==
                         getInputType(2).getDimSize(getDim()),
                 "an integer for each update along its dimension");
}

LogicalResult CheckOp::verify() {
  if (failed(verifyCounts(*this)) ||
      failed(verifyKeepsElements(*this, getInputs().take_front())) ||
      failed(verifyBroadcasts(*this, getInputs())))
    return failure();
  return require(*this, getInputType(1).getElementType().isInteger(1),
                 "a condition of i1");
}

LogicalResult RandomOp::verify() {
  if (failed(verifyCounts(*this)))
    return failure();
  return require(*this,
                 getInputType().getRank() == 0 &&
                     getInputType().getElementType().isInteger(64) &&
                     getType().getElementType().isUnsignedInteger(64),
                 "one i64 as its seed, and a result of ui64");
}

LogicalResult ScanOp::verify() {
  if (failed(verifyAxis(*this, getDim(), /*symbols=*/0)))
    return failure();
  return getFunction() == Function::Logaddexp
             ? verifyGivesFloats(*this)
             : verifyFold(*this, getFunction());
}

LogicalResult SegmentsOp::verify() {
  if (failed(verifyAxis(*this, getDim(), /*symbols=*/1)) ||
      failed(verifyFold(*this, getFunction())) ||
      failed(verifyBroadcasts(*this, getInputs().drop_front())))
    return failure();
  return require(*this, llvm::all_of(getInputs().drop_front(), hasIntegers),
                 "integers as starts and ends");
}

LogicalResult SortOp::verify() {
  if (failed(verifyAxis(*this, getDim(), /*symbols=*/1)) ||
      failed(verifyKeepsElements(*this, getInputs())))
    return failure();
  RankedTensorType type = getResult().getType();
  return require(*this,
                 type.getElementType().isIntOrFloat() &&
                     type.getShape() == getPosition().getType().getShape(),
                 "real elements, and results of one shape");
}

LogicalResult SearchOp::verify() {
  if (failed(verifyAxis(*this, getType().getRank() - 1, /*symbols=*/1)))
    return failure();
  Type element = getInputType().getElementType();
  return require(*this,
                 element.isIntOrFloat() &&
                     element == getInputType(1).getElementType() &&
                     getType().getElementType().isSignlessInteger(64),
                 "real elements of one type, and a result of i64");
}

LogicalResult ReduceOp::verify() {
  if (failed(verifyCounts(*this)) || failed(verifyFold(*this, getFunction())))
    return failure();
  return verifyDims(*this, getDims(), /*dropsThem=*/true);
}

LogicalResult FindOp::verify() {
  if (failed(verifyCounts(*this)) ||
      failed(verifyDims(*this, int64_t(getDim()), /*dropsThem=*/true)))
    return failure();
  RankedTensorType type = getResult().getType();
  return require(
      *this,
      llvm::is_contained({Function::Min, Function::Max}, getFunction()) &&
          type.getElementType().isIntOrFloat() &&
          type.getShape() == getPosition().getType().getShape(),
      "min or max, real elements, and results of one shape");
}

LogicalResult ContractOp::verify() {
  if (failed(verifyCounts(*this)))
    return failure();
  auto maps = llvm::to_vector(getMaps().getAsValueRange<AffineMapAttr>());
  std::array<Value, 3> tensors = {getInputs()[0], getInputs()[1], getResult()};
  return require(*this,
                 llvm::equal(maps, tensors,
                             [&](AffineMap map, Value tensor) {
                               return map.isProjectedPermutation() &&
                                      map.getNumDims() ==
                                          maps[0].getNumDims() &&
                                      map.getNumResults() == getRank(tensor);
                             }),
                 "a projected permutation of the same loops for each tensor");
}

LogicalResult ConvOp::verify() {
  if (failed(verifyCounts(*this)) ||
      failed(verifyDims(*this, {}, /*dropsThem=*/false)))
    return failure();
  size_t rank = getStrides().size();
  if (size_t(getType().getRank()) != rank + 2 ||
      getInputType(1).getRank() != getType().getRank() ||
      !arePositive(getStrides(), rank) || !arePositive(getDilations(), rank) ||
      getLow().size() != rank || getHigh().size() != rank)
    return emitOpError("needs a stride, a dilation and padding for each "
                       "dimension of its window");
  auto groups = int64_t(getGroups());
  if (groups == 1 && !getTransposed())
    return success();
  auto isGrouped = [&](int64_t channels) {
    return groups > 0 && channels > 0 && channels % groups == 0;
  };
  return require(
      *this,
      getInputType(1).hasStaticShape() &&
          isGrouped(getInputType().getDimSize(1)) &&
          isGrouped(getType().getDimSize(1)),
      "a filter of static shape, and channels that its groups divide");
}

LogicalResult PoolOp::verify() {
  if (failed(verifyCounts(*this)) || failed(verifyFold(*this, getFunction())) ||
      failed(verifyDims(*this, {}, /*dropsThem=*/false)))
    return failure();
  size_t rank = getWindow().size();
  return require(
      *this,
      rank <= size_t(getType().getRank()) && arePositive(getWindow(), rank) &&
          arePositive(getStrides(), rank) && arePositive(getDilations(), rank),
      "a stride and a dilation for each dimension of its window");
}

LogicalResult SoftmaxOp::verify() {
  if (failed(verifyCounts(*this)) || failed(verifyGivesFloats(*this)))
    return failure();
  return verifyDims(*this, int64_t(getDim()), /*dropsThem=*/false);
}

LogicalResult NormalizeOp::verify() {
  if (failed(verifyCounts(*this)) || failed(verifyGivesFloats(*this)))
    return failure();
  return verifyDims(*this, getDims(), /*dropsThem=*/false);
}

LogicalResult AttentionOp::verify() {
  if (failed(verifyCounts(*this)) || failed(verifyGivesFloats(*this)))
    return failure();
  int64_t rank = getType().getRank();
  return require(
      *this,
      rank >= 2 &&
          llvm::all_of(getInputs(),
                       [&](Value input) { return getRank(input) == rank; }) &&
          isa<FloatType>(getInputType(2).getElementType()),
      "tensors of one rank, of at least 2, and values that are floats");
}
