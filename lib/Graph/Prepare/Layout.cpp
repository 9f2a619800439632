//===- Layout.cpp - Chooses where the channels of images lie --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// A convolution asks for an order of its image and its result, and every other
// op stores its result as its largest input is stored. The ops that this links
// form a region, which is converted whole or not at all, so transpositions
// remain only at its edges. Any order is right: these rules decide only speed.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "Invariance.h"
#include "Rewrite.h"
#include "Steps.h"
#include "Transposer.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/EquivalenceClasses.h"

#include <limits>

using namespace mlir;
using namespace autosched;

/// A transposition reads and writes each element.
static constexpr double kAccessesPerTransposed = 2;
/// A launch takes about as long as so many.
static constexpr double kAccessesPerLaunch = 1 << 22;

namespace {
/// An op that slides windows over one of its inputs.
struct Stencil {
  OpOperand *image;
  /// Null for pooling.
  OpOperand *filter;
  SmallVector<Window> windows;
};

/// The orders in which an op will access its operands. An empty one is the
/// order of the type.
struct Change {
  linalg::LinalgOp op;
  SmallVector<Order> operands;
  SmallVector<std::pair<tensor::ExtractOp, Order>> gathers;
};
} // namespace

static std::optional<Stencil> matchStencil(linalg::LinalgOp op) {
  if (op->getNumResults() != 1)
    return std::nullopt;
  bool hasFilter = isSumOfProducts(op);
  for (OpOperand *image : op.getDpsInputOperands()) {
    unsigned position = image->getOperandNumber();
    SmallVector<Window> windows = findWindows(op, *image);
    if (!windows.empty() && position < 2)
      return Stencil{image,
                     hasFilter ? op.getDpsInputOperand(1 - position) : nullptr,
                     windows};
  }
  return std::nullopt;
}

/// Returns the order that `layout` gives the image or the result of `op`.
static Order arrange(linalg::LinalgOp op, const Stencil &stencil,
                     OpOperand &operand, ImageLayout layout) {
  enum Key : int64_t { Batch, ChannelFirst, Position, ChannelLast };
  AffineMap map = op.getMatchingIndexingMap(&operand);
  auto isChannel = [&](size_t dim) {
    // Pooling treats images and channels alike; by custom images come first.
    if (!stencil.filter)
      return dim > 0 || map.getNumResults() == stencil.windows.size() + 1;
    auto loop = dyn_cast<AffineDimExpr>(map.getResult(dim));
    return loop && op.getMatchingIndexingMap(stencil.filter)
                       .isFunctionOfDim(loop.getPosition());
  };
  SmallVector<std::optional<int64_t>> keys;
  for (auto [dim, expr] : llvm::enumerate(map.getResults())) {
    bool slides = llvm::any_of(stencil.windows, [&](const Window &window) {
      return expr.isFunctionOfDim(window.positionLoop);
    });
    Key channel = layout == ImageLayout::Nchw ? ChannelFirst : ChannelLast;
    keys.push_back(slides ? Position : isChannel(dim) ? channel : Batch);
  }
  return sortDimensions(keys);
}

/// Whether neighbours along `expr` are neighbours in a window or an image.
static bool isSpatial(AffineExpr expr, const Stencil &stencil) {
  return llvm::any_of(stencil.windows, [&](const Window &window) {
    return expr.isFunctionOfDim(window.tapLoop);
  });
}

/// Returns the order in which `write` follows the order of `read`.
static Order follow(AffineMap write, AffineMap read) {
  return sortDimensions(llvm::map_to_vector(
      write.getResults(), [&](AffineExpr expr) -> std::optional<int64_t> {
        auto loop = dyn_cast<AffineDimExpr>(expr);
        return loop ? findDimension(read, loop.getPosition()) : std::nullopt;
      }));
}

/// Whether `order` is NHWC for NCHW, or the same for a volume.
static bool isChannelsLast(const Order &order) {
  return order.size() >= 4 && order.back() == 1 &&
         llvm::is_sorted(ArrayRef(order).drop_back());
}

static double weighTensor(Value value) {
  return isa<TensorType>(value.getType())
             ? double(countElements(value).getTuned())
             : 0;
}

namespace {
class LayoutAnalysis {
public:
  LayoutAnalysis(func::FuncOp function, ImageLayout layout)
      : layout(layout), invariance(function) {
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
        visitLinalg(structured);
        return WalkResult::skip();
      }
      if (!isView(op) || !visitView(op))
        llvm::for_each(op->getOperands(), [&](Value value) { leave(value); });
      return WalkResult::advance();
    });
  }

  /// Returns the changes to the regions that gain, in program order.
  SmallVector<Change> getChanges() const {
    DenseMap<Operation *, double> totals;
    for (auto [op, gain] : gains)
      totals[regions.getLeaderValue(op)] += gain;
    return llvm::filter_to_vector(changes, [&](const Change &change) {
      double gain = totals.lookup(regions.getLeaderValue(change.op));
      explain("layout", change.op, gain > 0 ? "changes" : "keeps",
              " its layout: a change saves its region ", gain, " accesses");
      return gain > 0;
    });
  }

private:
  /// Returns the order of `value`, and puts `reader` in its region.
  Order read(Operation *reader, Value value) {
    Order order = orders.lookup(value);
    if (!order.empty())
      regions.unionSets(reader, value.getDefiningOp());
    return order;
  }

  void define(Value value, const Order &order) {
    if (!isIdentityPermutation(order))
      orders[value] = order;
  }

  /// Notes that `value` is needed in the order of its type.
  void leave(Value value) {
    Order order = orders.lookup(value);
    if (!order.empty() &&
        !carryThroughReshape(order, getSizes(value), countElements(value)) &&
        restored.insert(value).second)
      gains.emplace_back(value.getDefiningOp(),
                         -kAccessesPerTransposed * weighTensor(value));
  }

  bool visitView(Operation *view) {
    Value source = view->getOperand(0), result = view->getResult(0);
    std::optional<Order> order = read(view, source);
    if (!order->empty() && isReshape(view))
      order = carryThroughReshape(*order, getSizes(source), getSizes(result));
    if (!order || order->size() != getSizes(result).size())
      return false;
    define(result, *order);
    return true;
  }

  /// Whether the innermost dimension in memory is one of channels.
  bool isStoredChannelsLast(linalg::LinalgOp op, const Stencil &stencil,
                            OpOperand *operand) const {
    Shape shape = getSizes(operand->get());
    Order order = orders.lookup(operand->get());
    for (size_t place = shape.size(); place-- > 0;)
      if (size_t dim = order.empty() ? place : order[place]; shape[dim] != 1)
        return !isSpatial(op.getMatchingIndexingMap(operand).getResult(dim),
                          stencil);
    return true;
  }

  /// With channels last, each tap of a window reads vectors. That needs an
  /// image that is stored so, and a filter that is too or is repacked.
  double getGain(linalg::LinalgOp op, const Stencil &stencil) {
    double reads = countWindowReads(op, *stencil.image);
    double gain = orders.contains(stencil.image->get()) ? reads : 0;
    Value filter = stencil.filter->get();
    if (invariance.isInvariant(filter))
      return gain;
    if (isStoredChannelsLast(op, stencil, stencil.filter))
      return isStoredChannelsLast(op, stencil, stencil.image) ? gain : -reads;
    if (findLargeConvolutionFilter(op) != stencil.filter)
      return -reads;
    return gain - kAccessesPerLaunch -
           kAccessesPerTransposed * weighTensor(filter);
  }

  void arrangeStencil(Change &change, const Stencil &stencil) {
    Order &image = change.operands[stencil.image->getOperandNumber()];
    image = arrange(change.op, stencil, *stencil.image, layout);
    // The gradient of a filter sums over the batch, which need not come last.
    if (layout == ImageLayout::Auto && orders.contains(stencil.image->get()) &&
        !invariance.isInvariant(stencil.filter->get()) &&
        isStoredChannelsLast(change.op, stencil, stencil.image))
      image = orders.lookup(stencil.image->get());
    change.operands.back() =
        arrange(change.op, stencil, *change.op.getDpsInitOperand(0), layout);
    if (orders.lookup(stencil.image->get()) != image)
      leave(stencil.image->get());
    if (!isIdentityPermutation(image) ||
        !isIdentityPermutation(change.operands.back()))
      gains.emplace_back(change.op,
                         layout == ImageLayout::Auto
                             ? getGain(change.op, stencil)
                             : std::numeric_limits<double>::infinity());
  }

  void followInputs(Change &change) {
    linalg::LinalgOp op = change.op;
    OpOperand *largest = nullptr;
    auto weigh = [&](OpOperand *input) {
      return std::pair(weighTensor(input->get()),
                       orders.contains(input->get()));
    };
    // A transposition that keeps its input's order moves nothing.
    linalg::GenericOp map = asElementwise(op);
    bool isTransposition = map && isForwarding(map) && !isBroadcast(map);
    for (OpOperand *input : op.getDpsInputOperands())
      if (!largest || weigh(input) > weigh(largest))
        largest = input;

    for (OpOperand &init : op.getDpsInitsMutable()) {
      Order &order = change.operands[init.getOperandNumber()];
      if (largest && (isTransposition || orders.contains(largest->get()))) {
        AffineMap read = op.getMatchingIndexingMap(largest);
        if (Order stored = orders.lookup(largest->get()); !stored.empty())
          read = AffineMap::getPermutationMap(stored, op.getContext())
                     .compose(read);
        order = follow(op.getMatchingIndexingMap(&init), read);
        // An image that is returned with its channels last is best kept so.
        if (isTransposition && isIdentityPermutation(order) &&
            isChannelsLast(orders.lookup(largest->get())) &&
            llvm::any_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>))
          gains.emplace_back(op, kAccessesPerTransposed *
                                     weighTensor(largest->get()));
        continue;
      }
      // A gather of the result's rank is taken for a resize of an image.
      for (const Order &table : llvm::make_second_range(change.gathers))
        if (table.size() == getSizes(init.get()).size())
          order = table;
    }
  }

  void visitLinalg(linalg::LinalgOp op) {
    Change change{op};
    for (Value operand : op->getOperands())
      change.operands.push_back(read(op, operand));
    op->walk([&](tensor::ExtractOp gather) {
      if (Order order = read(op, gather.getTensor()); !order.empty())
        change.gathers.emplace_back(gather, order);
    });
    std::optional<Stencil> stencil = matchStencil(op);
    if (stencil && (stencil->filter || layout != ImageLayout::Auto))
      arrangeStencil(change, *stencil);
    else
      followInputs(change);

    regions.insert(op);
    for (OpOperand &init : op.getDpsInitsMutable())
      define(op.getTiedOpResult(&init),
             change.operands[init.getOperandNumber()]);
    if (!change.gathers.empty() ||
        !llvm::all_of(change.operands, isIdentityPermutation))
      changes.push_back(std::move(change));
  }

  ImageLayout layout;
  Invariance invariance;
  /// The tensors that would not be stored in the order of their types.
  DenseMap<Value, Order> orders;
  DenseSet<Value> restored;
  llvm::EquivalenceClasses<Operation *> regions;
  /// What converting an op's region gains or loses, in accesses to elements.
  SmallVector<std::pair<Operation *, double>> gains;
  SmallVector<Change> changes;
};
} // namespace

void autosched::chooseLayout(func::FuncOp function, ImageLayout layout) {
  IRRewriter rewriter(function.getContext());
  Transposer transposer(function.getContext());
  for (Change &change : LayoutAnalysis(function, layout).getChanges()) {
    linalg::GenericOp op = generalize(rewriter, change.op);
    for (auto [operand, order] :
         llvm::zip_equal(op->getOpOperands(), change.operands))
      transposer.reorder(op, operand, order);
    for (auto &[gather, order] : change.gathers) {
      gather.getTensorMutable().set(
          transposer.transpose(gather.getTensor(), order));
      gather.getIndicesMutable().assign(
          applyPermutation(SmallVector<Value>(gather.getIndices()), order));
    }
  }
}
