//===- TileSource.cpp - Where the elements of a tile come from ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TileSource.h"

#include "../Analysis/Mapping.h"
#include "../Analysis/View.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;

/// Whether `read` has zeros only beyond the ends of its source, as tiles do.
static bool fillsEnds(ReadOp read) {
  bool isMonotonic = true;
  read.getMap().walkExprs([&](AffineExpr expr) {
    if (auto constant = dyn_cast<AffineConstantExpr>(expr))
      isMonotonic &= constant.getValue() >= 0;
  });
  return isMonotonic && isZeroFill(read.getFill());
}

TileSource::TileSource(Value tile)
    : sizes(getSizeArguments(tile.getParentBlock()->getParentOp())),
      tensor(tile) {
  size_t levels = 0;
  for (auto read = tile.getDefiningOp<ReadOp>();
       read && isa<TensorType>(read.getSource().getType()) &&
       (!read.getFill() || fillsEnds(read));
       read = read.getSource().getDefiningOp<ReadOp>()) {
    cuts.push_back(read);
    if (read.getFill() || !llvm::equal(read.getSymbols(), sizes)) {
      levels = cuts.size();
      tensor = read.getSource();
    }
  }
  cuts.truncate(levels);
  whole = getExtents(tensor);
  indices = getDims(tile.getContext(), whole.size());
  skipViews();
}

TileSource::TileSource(OpOperand &operand)
    : sizes(getSizeArguments(operand.getOwner())), tensor(operand.get()) {
  auto op = cast<LinalgOp>(operand.getOwner());
  whole = getLoopExtents(op);
  llvm::append_range(indices, op.getMatchingIndexingMap(&operand).getResults());
  skipViews();
}

void TileSource::skipViews() {
  for (std::optional<View> view = getView(tensor);
       view && !view->fill && view->symbols == sizes &&
       isa<TensorType>(view->source.getType());
       view = getView(tensor)) {
    tensor = view->source;
    indices = llvm::map_to_vector(view->map.getResults(), [&](AffineExpr next) {
      return next.replaceDims(indices);
    });
  }
  for (AffineExpr &index : indices)
    index = simplify(index);
}

static AffineExpr joinIndices(ArrayRef<AffineExpr> indices,
                              ArrayRef<AffineExpr> shape,
                              MLIRContext *context) {
  AffineExpr offset = getAffineConstantExpr(0, context);
  for (auto [index, extent] : llvm::zip(indices, shape))
    offset = offset * extent + index;
  return offset;
}

AffineExpr TileSource::getOffset() const {
  return joinIndices(indices, getExtents(tensor), tensor.getContext());
}

TileSource TileSource::follow(Value source, ArrayRef<AffineExpr> next) const {
  TileSource result = *this;
  result.tensor = source;
  result.indices.assign(next);
  result.skipViews();
  return result;
}

TileSource TileSource::follow(OpOperand &operand) const {
  auto op = cast<LinalgOp>(operand.getOwner());
  MLIRContext *context = op.getContext();
  SmallVector<AffineExpr> loops(op.getNumLoops(),
                                getAffineConstantExpr(0, context));
  for (auto [expr, index] :
       llvm::zip(op.getIndexingMapsArray().back().getResults(), indices))
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops[loop.getPosition()] = index;

  TileSource result = *this;
  if (op.isDpsInput(&operand) && op.getNumReductionLoops() > 0) {
    LoopList reduced = getLoopRoles(op).sequential;
    Extents all = getLoopExtents(op);
    auto extents =
        llvm::map_to_vector(reduced, [&](unsigned loop) { return all[loop]; });
    for (auto [loop, index] :
         llvm::zip(reduced, splitIndex(getAffineDimExpr(whole.size(), context),
                                       extents)))
      loops[loop] = index;
    result.depth.push_back(multiply(extents, context));
    result.whole.push_back(result.depth.back());
  }
  return result.follow(
      operand.get(),
      llvm::map_to_vector(
          op.getMatchingIndexingMap(&operand).getResults(),
          [&](AffineExpr index) { return index.replaceDims(loops); }));
}

TileSource TileSource::followReshape(Value source) const {
  // The last dimensions that stay keep their indices. Divisions by their
  // extents could not be undone if those are dynamic.
  Extents from = getExtents(tensor), to = getExtents(source);
  size_t kept = 0;
  while (kept < std::min(from.size(), to.size()) &&
         from.rbegin()[kept] == to.rbegin()[kept])
    ++kept;
  SmallVector<AffineExpr> next = splitIndex(
      joinIndices(indices, ArrayRef(from).drop_back(kept), source.getContext()),
      ArrayRef(to).drop_back(kept));
  llvm::append_range(next, ArrayRef(indices).take_back(kept));
  return follow(source, next);
}

static AffineExpr toExpr(const IndexAlgebra &algebra, const Index &index,
                         const DenseMap<AtomId, AffineExpr> &variables,
                         MLIRContext *context) {
  AffineExpr sum = getAffineConstantExpr(index.constant, context);
  for (auto [id, factor] : index.terms) {
    const Atom &atom = algebra.getAtom(id);
    if (atom.kind == Atom::Kind::Variable) {
      sum = sum + variables.at(id) * factor;
      continue;
    }
    AffineExpr first = toExpr(algebra, atom.operand, variables, context),
               second = toExpr(algebra, atom.other, variables, context);
    sum = sum + factor * (atom.kind == Atom::Kind::Product ? second * first
                          : atom.kind == Atom::Kind::Mod
                              ? first % second
                              : first.floorDiv(second));
  }
  return sum;
}

AffineExpr TileSource::simplify(AffineExpr expr) const {
  MLIRContext *context = expr.getContext();
  IndexAlgebra algebra;
  Sizes known(algebra);
  DenseMap<AtomId, AffineExpr> variables;
  auto name = [&](Index variable, AffineExpr stands) {
    if (!variable.isConstant())
      variables[variable.terms.front().atom] = stands;
    return variable;
  };
  Indices symbols, dims;
  for (auto [number, size] : llvm::enumerate(sizes)) {
    symbols.push_back(name(algebra.createSize(getRangeOfSize(size)),
                           getAffineSymbolExpr(number, context)));
    known.add(size, symbols.back());
  }
  for (auto [dim, extent] : llvm::enumerate(known.get(whole)))
    dims.push_back(
        name(algebra.createVariable(extent), getAffineDimExpr(dim, context)));
  Index index =
      algebra
          .apply(AffineMap::get(dims.size(), sizes.size(), expr), dims, symbols)
          .front();
  // This undoes the divisions of a reshape and its inverse.
  return toExpr(algebra, algebra.linearize(index, Index(1)), variables,
                context);
}

SmallVector<Value> TileSource::getSymbols() const {
  llvm::SetVector<Value> symbols(llvm::from_range, sizes);
  for (ReadOp cut : cuts)
    symbols.insert_range(cut.getSymbols());
  return llvm::to_vector(symbols);
}

SmallVector<AffineExpr> TileSource::getIndices(ReadOp cut) const {
  MLIRContext *context = cut.getContext();
  SmallVector<Value> all = getSymbols();
  auto symbols = llvm::map_to_vector(cut.getSymbols(), [&](Value symbol) {
    return getAffineSymbolExpr(llvm::find(all, symbol) - all.begin(), context);
  });
  auto result =
      llvm::map_to_vector(cut.getMap().getResults(), [&](AffineExpr index) {
        return index.replaceSymbols(symbols);
      });
  if (!depth.empty())
    result.push_back(getAffineDimExpr(cut.getType().getRank(), context));
  return result;
}

AffineExpr TileSource::toTile(AffineExpr expr, size_t levels) const {
  for (ReadOp cut : llvm::reverse(ArrayRef(cuts).take_front(levels)))
    expr = expr.replaceDims(getIndices(cut));
  return expr;
}

bool TileSource::dependsOn(unsigned dim) const {
  return llvm::any_of(indices, [&](AffineExpr index) {
    return toTile(index).isFunctionOfDim(dim);
  });
}

SmallVector<AffineExpr> TileSource::getMargins() const {
  SmallVector<AffineExpr> margins;
  for (size_t level : llvm::seq(cuts.size())) {
    ReadOp cut = cuts[level];
    if (!cut.getFill())
      continue;
    Extents shape = getExtents(cut);
    for (auto [index, extent] :
         llvm::zip(getIndices(cut), getExtents(cut.getSource())))
      if (auto dim = dyn_cast<AffineDimExpr>(index);
          !dim || shape[dim.getPosition()] != extent)
        margins.push_back(toTile(extent - 1 - index, level));
  }
  return margins;
}

Value TileSource::createView(OpBuilder &builder, Location loc,
                             ArrayRef<unsigned> dims, bool hasZeros) const {
  MLIRContext *context = builder.getContext();
  AffineExpr zero = builder.getAffineConstantExpr(0);
  Value view = tensor;
  Extents shape = whole;
  SmallVector<AffineExpr> next = indices;
  SmallVector<Value> symbols = getSymbols();
  Value fill;
  auto create = [&](bool isInBounds) {
    // A view that does not move with a loop can then be taken out of it.
    auto map = AffineMap::get(shape.size(), symbols.size(), next, context);
    SmallVector<Value> used;
    for (auto [number, symbol] : llvm::enumerate(symbols))
      if (map.isFunctionOfSymbol(number))
        used.push_back(symbol);
    view = createRead(builder, loc, view, shape,
                      compressUnusedSymbols(map).getResults(), used, fill);
    view.getDefiningOp<ReadOp>().setInBounds(isInBounds && !sizes.empty());
  };
  for (ReadOp cut : llvm::reverse(cuts)) {
    SmallVector<AffineExpr> outer = getIndices(cut);
    for (auto [dim, index] : llvm::enumerate(outer))
      if (llvm::none_of(next, [&](AffineExpr inner) {
            return inner.isFunctionOfDim(dim);
          })) {
        index = zero;
        shape[dim] = zero + 1;
      }
    create(/*isInBounds=*/view == tensor);
    if (TypedAttr nothing = builder.getZeroAttr(getElementTypeOrSelf(tensor));
        hasZeros && nothing)
      fill = arith::ConstantOp::create(builder, loc, nothing);
    next = outer;
    shape = getExtents(cut);
    shape.append(depth);
  }

  SmallVector<AffineExpr> places(shape.size(), zero);
  for (auto [place, dim] : llvm::enumerate(dims))
    places[dim] = builder.getAffineDimExpr(place);
  for (AffineExpr &index : next)
    index = index.replaceDims(places);
  shape =
      llvm::map_to_vector<4>(dims, [&](unsigned dim) { return shape[dim]; });
  create(/*isInBounds=*/cuts.empty());
  return view;
}

Value TileSource::createView(OpBuilder &builder, Location loc) const {
  size_t rank = cuts.empty()
                    ? whole.size()
                    : getShape(ReadOp(cuts.front())).size() + depth.size();
  return createView(builder, loc,
                    llvm::to_vector_of<unsigned>(llvm::seq(rank)));
}

LinalgOp autosched::getProduct(Value tensor) {
  auto op = tensor.getDefiningOp<LinalgOp>();
  if (!op || op->getNumOperands() != 3 || op.getNumReductionLoops() == 0 ||
      op.hasIndexSemantics() || !isMemoryEffectFree(op) ||
      llvm::errorToBool(checkOutsideKernel(op)) ||
      llvm::errorToBool(matchContraction(op).takeError()))
    return {};
  return op;
}

std::vector<TileSource> autosched::findProducts(const TileSource &source) {
  std::vector<TileSource> reached = {source}, products;
  for (size_t next = 0; next < reached.size(); ++next) {
    TileSource current = reached[next];
    if (getProduct(current.getTensor()))
      products.push_back(current);
    LinalgOp op = getElementwiseProducer(current.getTensor());
    if (!op)
      continue;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isa<TensorType>(operand.get().getType()) ||
          !op.payloadUsesValueFromOperand(&operand))
        continue;
      if (TileSource input = current.follow(operand);
          !llvm::is_contained(reached, input))
        reached.push_back(input);
    }
  }
  return products;
}
