//===- DescribeTask.cpp - Names a task after its op, shape and epilogue ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Describe.h"
#include "Elementwise.h"
#include "ProductChain.h"
#include "Shapes.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Graph/ArgExtreme.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched;

/// Leaves room for suffixes within the 255 bytes of a file name.
static constexpr size_t kMaxNameLength = 120;

static std::string formatShape(ArrayRef<Size> shape) {
  if (shape.empty())
    return "scalar";
  return llvm::join(
      llvm::map_range(
          shape, [](Size size) { return std::to_string(size.getTuned()); }),
      "x");
}

/// Formats one value if all are equal, as in `k3` and `k1x7`.
static std::string formatPerAxis(ArrayRef<Size> values) {
  return formatShape(llvm::all_equal(values) ? values.take_front() : values);
}

namespace {
/// The loops of a two-input op, by the operands that they index.
class LoopRoles {
public:
  enum Operand : unsigned { Lhs = 1, Rhs = 2, Result = 4 };

  explicit LoopRoles(linalg::LinalgOp op, ArrayRef<Window> windows = {})
      : extents(getLoopSizes(op)), roles(extents.size()) {
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    for (auto [loop, role] : llvm::enumerate(roles))
      role = maps[0].isFunctionOfDim(loop) * Lhs +
             (op.getNumDpsInputs() > 1 && maps[1].isFunctionOfDim(loop)) * Rhs +
             maps.back().isFunctionOfDim(loop) * Result;
    for (const Window &window : windows)
      roles[window.positionLoop] = roles[window.tapLoop] = 0;
  }

  bool has(unsigned role) const { return llvm::is_contained(roles, role); }

  /// Returns the tuned product of the loops that index exactly these operands.
  int64_t getSize(unsigned role) const {
    Size size = 1;
    for (auto [extent, other] : llvm::zip_equal(extents, roles))
      size = other == role ? size * extent : size;
    return size.getTuned();
  }

  /// Returns the role of the loop along the last dimension of `map`, or 0.
  unsigned getInnermost(AffineMap map) const {
    auto dim = map.getNumResults() == 0
                   ? nullptr
                   : dyn_cast<AffineDimExpr>(map.getResults().back());
    return dim ? roles[dim.getPosition()] : 0;
  }

  static constexpr unsigned kRow = Lhs | Result, kColumn = Rhs | Result,
                            kDepth = Lhs | Rhs, kBatch = Lhs | Rhs | Result;

  Shape extents;

private:
  SmallVector<unsigned> roles;
};
} // namespace

static std::string describeContraction(linalg::LinalgOp op) {
  LoopRoles loops(op);
  Shape sizes;
  int64_t batch = loops.getSize(LoopRoles::kBatch);
  if (batch > 1)
    sizes.push_back(batch);
  for (unsigned role : {LoopRoles::kRow, LoopRoles::kColumn})
    if (loops.has(role))
      sizes.push_back(loops.getSize(role));
  sizes.push_back(loops.getSize(LoopRoles::kDepth));

  bool hasRows = loops.has(LoopRoles::kRow);
  bool hasColumns = loops.has(LoopRoles::kColumn);
  std::string name = batch > 1 ? "batch_" : "";
  name += hasRows ? (hasColumns ? "matmul" : "matvec")
                  : (hasColumns ? "vecmat" : "dot");
  name += "_" + formatShape(sizes);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (loops.getInnermost(maps[0]) == LoopRoles::kRow)
    name += "_ta";
  if (hasColumns && loops.getInnermost(maps[1]) == LoopRoles::kDepth)
    name += "_tb";
  return name;
}

static std::string describeCombiner(linalg::LinalgOp op) {
  Operation *combiner = getAccumulatingOp(op);
  StringRef name = combiner ? combiner->getName().stripDialect() : "";
  for (auto [stem, word] : {std::pair{"add", "sum"},
                            {"mul", "product"},
                            {"max", "max"},
                            {"min", "min"},
                            {"and", "all"},
                            {"or", "any"}})
    if (name.starts_with(stem))
      return word;
  return "reduce";
}

static std::string describeWindows(linalg::LinalgOp op,
                                   ArrayRef<Window> windows) {
  LoopRoles loops(op, windows);
  Value image = op.getDpsInputs()[0];
  if (auto pad = image.getDefiningOp<tensor::PadOp>())
    image = pad.getSource();
  Shape sizes, taps, strides, dilations;
  for (const Window &window : windows) {
    sizes.push_back(getSizes(image)[window.imageDim]);
    taps.push_back(loops.extents[window.tapLoop]);
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
  }

  std::string name;
  if (isSumOfProducts(op)) {
    int64_t groups = loops.getSize(LoopRoles::kBatch);
    int64_t depth = loops.getSize(LoopRoles::kDepth);
    if (int64_t batch = loops.getSize(LoopRoles::kRow); batch > 1)
      sizes.insert(sizes.begin(), batch);
    sizes.push_back(groups * depth);
    name = llvm::formatv("{0}conv{1}d_{2}_{3}",
                         groups > 1 && depth == 1 ? "depthwise_" : "",
                         windows.size(), formatShape(sizes),
                         groups * loops.getSize(LoopRoles::kColumn));
    if (groups > 1 && depth > 1)
      name += "_g" + std::to_string(groups);
  } else {
    // Pooling treats images and channels alike.
    sizes.push_back(loops.getSize(LoopRoles::kRow));
    name = llvm::formatv("{0}_pool{1}d_{2}", describeCombiner(op),
                         windows.size(), formatShape(sizes));
  }
  name += "_k" + formatPerAxis(taps) + "s" + formatPerAxis(strides);
  if (countElements(dilations) != 1)
    name += "d" + formatPerAxis(dilations);
  size_t rank = getSizes(image).size();
  if (windows.back().imageDim + 1 == rank && rank > windows.size())
    name += "_nchw";
  return name;
}

static std::string describeReduction(linalg::LinalgOp op) {
  Shape kept, reduced;
  for (auto [extent, type] :
       llvm::zip_equal(getLoopSizes(op), op.getIteratorTypesArray()))
    (type == utils::IteratorType::parallel ? kept : reduced).push_back(extent);
  std::string name = describeCombiner(op);
  if (op.hasIndexSemantics() && op->getNumResults() == 2 &&
      (name == "max" || name == "min"))
    name = "arg" + name;
  else if (std::optional<ArgExtreme> found = matchArgExtreme(op);
           found && found->nan == ArgExtreme::Nan::Wins)
    name = found->seeksLargest ? "argmax" : "argmin";
  if (!kept.empty())
    name += "_" + formatShape(kept);
  return name + "_r" + formatShape(reduced);
}

static StringRef describeMovement(linalg::GenericOp op) {
  if (isBroadcast(op))
    return "broadcast";
  Value input = op.getInputs()[0];
  AffineMap map = op.getIndexingMapsArray()[0];
  if (!map.isIdentity())
    return invertRead(map, getLoopSizes(op), getSizes(input)) ? "transpose"
                                                              : "rearrange";
  Operation *view = stripReshapes(input).getDefiningOp();
  if (isa_and_present<tensor::PadOp>(view))
    return "pad";
  return isa_and_present<tensor::ExtractSliceOp>(view) ? "slice" : "copy";
}

static std::string describeMap(linalg::LinalgOp op) {
  StringRef kind = "map";
  if (isa<linalg::FillOp>(op))
    kind = "fill";
  else if (asElementwise(op) && isForwarding(asElementwise(op)))
    kind = describeMovement(asElementwise(op));
  else if (!op.getBlock()->getOps<tensor::ExtractOp>().empty())
    kind = "gather";
  SmallVector<std::string> words = describeBody(op, /*isEpilogue=*/false);
  if (kind != "map")
    llvm::erase(words, "cast");
  words.insert(words.begin(),
               {kind.str(), formatShape(getSizes(op->getResult(0)))});
  return llvm::join(words, "_");
}

static std::string describeChain(const ProductChain &chain) {
  const ChainedProduct &first = chain.first, &second = chain.second;
  return (chain.hasSoftmax ? "attention_" : "chain_") +
         formatShape({second.getSize(second.batch), second.getSize(second.rows),
                      second.getSize(second.depth),
                      first.getSize(first.depth)});
}

static std::string describeRoot(linalg::LinalgOp op) {
  if (std::optional<ProductChain> chain = matchProductChain(op))
    return describeChain(*chain);
  if (op.getNumReductionLoops() == 0) {
    // A softmax is `rows_max_sum_map_...`.
    std::string rows;
    for (auto other : op->getBlock()->getOps<linalg::LinalgOp>())
      if (other.getNumReductionLoops() > 0)
        rows += describeCombiner(other) + "_";
    return (rows.empty() ? "" : "rows_" + rows) + describeMap(op);
  }
  if (SmallVector<Window> windows = findWindows(op); !windows.empty())
    return describeWindows(op, windows);
  return isSumOfProducts(op) ? describeContraction(op) : describeReduction(op);
}

std::string autosched::describeTask(func::FuncOp task) {
  linalg::LinalgOp root = getRoot(task);
  std::string name =
      (task->hasAttr(kSizesAttrName) ? "dynamic_" : "") + describeRoot(root);

  // A reduction is known by what it reads, and a map by what it writes.
  Type element = getElementTypeOrSelf(root.getNumReductionLoops() > 0
                                          ? root->getOperand(0)
                                          : Value(root->getResult(0)));
  if (!element.isF32()) {
    std::string type;
    llvm::raw_string_ostream(type) << element;
    llvm::erase_if(type, [](char letter) { return !llvm::isAlnum(letter); });
    name += "_" + StringRef(type).lower();
  }
  if (linalg::GenericOp epilogue = getEpilogue(task))
    for (const std::string &word : describeBody(epilogue, /*isEpilogue=*/true))
      if (word != "cast" ||
          getElementTypeOrSelf(epilogue.getResult(0)) != element)
        name += "_" + word;
  if (!task.getOps<ScatterOp>().empty())
    name += "_scatter";
  return StringRef(name).take_front(kMaxNameLength).rtrim('_').str();
}
