//===- FuseProducts.cpp - One task for the products of a vector -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Parts.h"
#include "Prepare/KnownDevice.h"
#include "Prepare/Packed/KeepPacked.h"
#include "Prepare/Rewrite.h"
#include "Prepare/Steps.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using namespace autosched::vectors;
using linalg::GenericOp;

/// A thread holds a vector of weights for each. Eight heads of queries to one
/// of keys and one of values take 20.
static constexpr int64_t kMaxSums = 24;

namespace {
class Fusion {
public:
  Fusion(RewriterBase &rewriter, MutableArrayRef<Product> products,
         Invariance &invariance)
      : rewriter(rewriter), products(products), invariance(invariance),
        loc(products.front().op->getLoc()), rows(products.front().rows),
        usesMatrices(llvm::any_of(
            products, std::mem_fn(&Product::needsMatrixInstructions))) {}

  /// Returns false, and changes nothing, if there is no gain or no way.
  bool run();

private:
  bool chooseCut();
  /// Sets `columns` to those that `cut` needs, and returns whether that pays.
  bool findColumns();
  bool isLeftToStacking();
  void keepPacked();
  GenericOp createSums();
  GenericOp createEpilogue(ValueRange sums);
  /// Returns what stands for the exit, or for its scatter.
  Value assemble(Exit exit, ValueRange pieces);

  RewriterBase &rewriter;
  MutableArrayRef<Product> products;
  Invariance &invariance;
  Location loc;
  int64_t rows;
  /// Whether the sums are meant for matrix instructions.
  bool usesMatrices;
  std::optional<Norm> norm;
  std::optional<Tail> tail;
  Cut cut = {};
  SetVector<Column> columns;
};
} // namespace

/// Whether nothing but `products` reads `tensor`.
static bool feedsOnly(Value tensor, ArrayRef<Product> products) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    return isReshape(user)
               ? feedsOnly(user->getResult(0), products)
               : llvm::any_of(products, [&](const Product &product) {
                   return product.op == user;
                 });
  });
}

bool Fusion::findColumns() {
  int64_t pieces = 0, all = 0;
  for (const Exit &exit : tail->exits)
    pieces += cut.countPieces(exit.tensor);
  for (const Product &product : products)
    all += product.columns;
  columns.clear();
  MapBuilder trial(loc, cut.getLoops());
  auto note = [&](Column column) -> Value {
    columns.insert(column);
    return arith::ConstantOp::create(trial.getBody(), loc,
                                     rewriter.getF32FloatAttr(1));
  };
  // No weight may be loaded twice.
  return pieces <= kMaxSums &&
         computePieces(trial, products, *tail, cut, note) && !columns.empty() &&
         std::ssize(columns) <= kMaxSums &&
         std::ssize(columns) * cut.blocks * cut.width <= all;
}

bool Fusion::chooseCut() {
  int64_t common = 0;
  for (const Exit &exit : tail->exits)
    common = std::gcd(common, countElements(exit.tensor).getTuned());
  if (common % rows != 0)
    return false;
  common /= rows;
  // A rotation takes slices of half a head, or of every other element.
  SetVector<int64_t> widths;
  widths.insert(common);
  for (Operation *op : tail->ops)
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
      widths.insert(slice.hasUnitStride() ? slice.getStaticSizes().back() : 1);
  for (int64_t width : widths)
    for (int64_t parts : {1, 2, 4}) {
      cut = {rows, common / (parts * width), width, products.front().groups};
      if (common % (parts * width) == 0 && findColumns())
        return true;
    }
  return false;
}

/// Products that are alike, and that nothing mixes, become one task anyway, and
/// one that can be cut more finely.
bool Fusion::isLeftToStacking() {
  return usesMatrices && tail->exits.size() == products.size() &&
         tail->ops.size() - llvm::count_if(tail->ops, onlyMoves) <=
             2 * products.size() &&
         llvm::all_of(products, [&](const Product &product) {
           return product.columns == products.front().columns &&
                  invariance.isInvariant(product.matrix);
         });
}

/// The sums would hide which factors are weights.
void Fusion::keepPacked() {
  auto packed =
      llvm::make_filter_range(products, std::mem_fn(&Product::isPacked));
  keepWeightsPacked(
      rewriter,
      llvm::map_to_vector(
          packed, [](Product &product) { return product.op.getOperation(); }),
      invariance);
  for (Product &product : packed)
    product.matrix = product.op->getOperand(product.wide);
}

GenericOp Fusion::createSums() {
  const Product &first = products.front();
  MLIRContext *context = loc.getContext();
  Shape kept = cut.getLoops(), loops = kept;
  loops.push_back(first.depth);
  MapBuilder map(loc, loops);
  AffineExpr k = rewriter.getAffineDimExpr(kept.size());
  AffineMap position =
      AffineMap::get(loops.size(), 0, cut.getRow(context) * first.depth + k);
  Value element =
      norm ? norm->computeUnscaled(map, position)
           : toF32(map, map.readAs(first.vector, Size(rows * first.depth),
                                   position));
  SmallVector<Value> terms;
  for (auto [product, column] : columns) {
    Value weight = map.read(
        product->matrix,
        product->toMatrix.compose(AffineMap::get(
            loops.size(), 0, {cut.getRow(context), column, k}, context)));
    terms.push_back(
        arith::MulFOp::create(map.getBody(), loc, element, toF32(map, weight)));
  }
  if (norm)
    terms.push_back(norm->computeTerm(map, position));
  GenericOp model = map.finishAll(rewriter, terms);

  SmallVector<AffineMap> maps = model.getIndexingMapsArray();
  maps.truncate(model.getNumDpsInputs());
  maps.append(terms.size(), map.getIdentity().getMajorSubMap(kept.size()));
  SmallVector<Value> zeros(
      terms.size(),
      createFill(rewriter, loc, rewriter.getF32FloatAttr(0), kept));
  SmallVector iterators(kept.size(), utils::IteratorType::parallel);
  iterators.push_back(utils::IteratorType::reduction);
  Location origins = rewriter.getFusedLoc(llvm::map_to_vector(
      products, [](const auto &product) { return product.op->getLoc(); }));
  auto sums = GenericOp::create(rewriter, origins, ValueRange(zeros).getTypes(),
                                model.getInputs(), zeros, maps, iterators);
  sums.getRegion().takeBody(model.getRegion());
  rewriter.eraseOp(model);
  Operation *yield = sums.getBody()->getTerminator();
  OpBuilder body(yield);
  for (auto [term, sum] :
       llvm::zip_equal(yield->getOpOperands(), sums.getRegionOutputArgs()))
    term.set(arith::AddFOp::create(body, loc, sum, term.get()));
  return sums;
}

GenericOp Fusion::createEpilogue(ValueRange sums) {
  MapBuilder map(loc, cut.getLoops());
  auto elements = llvm::map_to_vector(
      sums, [&](Value sum) { return map.read(sum, map.getIdentity()); });
  if (norm) {
    Value scale = norm->computeScale(map, elements.pop_back_val());
    for (Value &element : elements)
      element = arith::MulFOp::create(map.getBody(), loc, element, scale);
  }
  return map.finishAll(
      rewriter, *computePieces(map, products, *tail, cut, [&](Column column) {
        return elements[llvm::find(columns, column) - columns.begin()];
      }));
}

Value Fusion::assemble(Exit exit, ValueRange pieces) {
  auto [tensor, scatter] = exit;
  if (!scatter && pieces.size() == 1)
    return reshapeTo(rewriter, loc, pieces.front(), getSizes(tensor));
  Value whole =
      scatter ? scatter.getDest() : createEmptyLike(rewriter, loc, tensor);
  for (auto [number, piece] : llvm::enumerate(pieces)) {
    AffineMap place = cut.getPiece(tensor, int64_t(number));
    if (!scatter) {
      whole = ScatterOp::create(rewriter, loc, piece, whole, place);
      continue;
    }
    auto indexMaps =
        llvm::map_to_vector(scatter.getIndexMapsArray(), [&](AffineMap map) {
          return cut.simplify(map.compose(place));
        });
    whole =
        ScatterOp::create(rewriter, scatter.getLoc(), piece, whole,
                          scatter.getMap().compose(place), scatter.getIndices(),
                          indexMaps, scatter.getChecked());
  }
  return whole;
}

bool Fusion::run() {
  Value vector = stripReshapes(products.front().vector);
  if (feedsOnly(vector, products) && !usesMatrices && rows == 1)
    norm = Norm::match(vector);
  if ((!norm && products.size() == 1 && !usesMatrices &&
       !products.front().isSmallStep) ||
      llvm::none_of(std::array{true, false},
                    [&](bool deep) {
                      tail = Tail::find(products, deep);
                      return tail && chooseCut();
                    }) ||
      (!norm && columns.size() == 1) || isLeftToStacking())
    return false;

  explain("fusion", products.front().op, "is the first of ", products.size(),
          " products of a vector that share a task",
          norm ? " with its norm" : "");
  keepPacked();
  Operation *next = tail->last->getNextNode();
  rewriter.setInsertionPoint(next);
  ValueRange pieces = createEpilogue(createSums().getResults()).getResults();
  SmallVector<std::pair<Operation *, Value>> replacements;
  for (Exit exit : tail->exits) {
    int64_t count = cut.countPieces(exit.tensor);
    replacements.emplace_back(exit.scatter ? exit.scatter.getOperation()
                                           : exit.tensor.getDefiningOp(),
                              assemble(exit, pieces.take_front(count)));
    pieces = pieces.drop_front(count);
  }
  for (Operation *op : tail->dependents)
    rewriter.moveOpBefore(op, next);
  for (auto [op, value] : llvm::reverse(replacements))
    replaceAndPrune(rewriter, op, value);
  return true;
}

/// Without a device, the usual is assumed.
static bool hasMatrixInstructions(func::FuncOp function) {
  std::optional<Device> device = findDevice(function);
  return getNumerics(function).getFma() &&
         (!device || !device->matrixInstructions.empty());
}

/// Returns the first product that is not yet `seen`, and those of its vector.
static SmallVector<Product> findNextGroup(func::FuncOp function,
                                          Invariance &invariance,
                                          DenseSet<Operation *> &seen) {
  SmallVector<Product> group;
  bool allowsAll = hasMatrixInstructions(function);
  function.walk([&](linalg::LinalgOp op) {
    if (seen.contains(op))
      return;
    std::optional<Product> product = matchProduct(op, invariance);
    if (product && !allowsAll && product->needsMatrixInstructions())
      product.reset();
    if (product && !group.empty() &&
        (op->getBlock() != group.front().op->getBlock() ||
         product->rows != group.front().rows ||
         stripReshapes(product->vector) != stripReshapes(group.front().vector)))
      return;
    seen.insert(op);
    if (product)
      group.push_back(*product);
  });
  return group;
}

void autosched::fuseVectorProducts(func::FuncOp function) {
  if (!getNumerics(function).getReorder())
    return;
  Invariance invariance(function);
  IRRewriter rewriter(function.getContext(), &invariance);
  // A fusion replaces the operands of later products, and may erase some.
  DenseSet<Operation *> seen;
  while (true) {
    SmallVector<Product> products = findNextGroup(function, invariance, seen);
    if (products.empty())
      return;
    Fusion(rewriter, products, invariance).run();
  }
}
