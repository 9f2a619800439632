//===- Coverage.cpp - Whether others' best tiles are in the space ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Coverage.h"

#include "Search/Schedules/Sequences.h"
#include "Sweep.h"
#include "Tsv.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Measure/CompilerPool.h"
#include "autosched/Pipeline/Registration.h"
#include "autosched/Runtime/ChildProcess.h"
#include "autosched/Space/Sketch.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mlir;
using namespace autosched;

/// The points with the right tile that are compiled before it counts as
/// spilling.
static constexpr size_t kMaxAttempts = 6;
static constexpr int64_t kMaxExtent = 1 << 24;

namespace {
/// A tile of column-major results, and where it won.
struct Winner {
  std::string chip, type, trans;
  bool usesMatrix = false;
  int64_t m = 0, n = 0;

  auto operator<=>(const Winner &) const = default;
};

struct Counts {
  void add(const Counts &other) {
    rows += other.rows;
    offered += other.offered;
    offeredForOwn += other.offeredForOwn;
  }

  int64_t rows = 0;
  /// Those whose tile compiles and is offered for one of the problems that it
  /// won, and for their own.
  int64_t offered = 0, offeredForOwn = 0;
  bool spills = false;
};

using Winners = std::map<Winner, std::vector<GemmProblem>>;

/// The space of one product, narrowed to the winner's tile.
class Candidates {
public:
  Candidates(MLIRContext &context, const Winner &winner,
             const GemmProblem &problem);

  /// Visits the points that fit the device, until `visit` returns false.
  void enumerate(function_ref<bool(ArrayRef<int64_t>, double)> visit) const;
  bool compileWithoutSpills(CompilerPool &compilers) const;

private:
  Winner winner;
  Device device;
  OwningOpRef<ModuleOp> module;
  func::FuncOp task;
  std::unique_ptr<Sketch> sketch;
};
} // namespace

static llvm::Error addWinner(const TsvRow &cells, Winners &winners) {
  Winner winner{cells.lookup("arch").str(), cells.lookup("dtype").str(),
                cells.lookup("trans").str(),
                cells.lookup("matrix_inst").contains('x')};
  GemmProblem problem{.trans = winner.trans};
  for (auto [column, value] : {std::pair{"m", &problem.m},
                               {"n", &problem.n},
                               {"k", &problem.k},
                               {"batch", &problem.batch},
                               {"macro_m", &winner.m},
                               {"macro_n", &winner.n}})
    if (cells.lookup(column).getAsInteger(10, *value) || *value < 1 ||
        *value > kMaxExtent)
      return llvm::createStringError(Twine(column) + " must be from 1 to " +
                                     Twine(kMaxExtent));
  if (double(problem.m * problem.n) * double(problem.k * problem.batch) >
      0x1p56)
    return llvm::createStringError("the product is too large");
  if (std::optional<Device> device = lookupDevice(winner.chip);
      !device || !device->isAmd())
    return llvm::createStringError("arch must be an AMD chip");
  if (winner.type != "f16" && winner.type != "f32")
    return llvm::createStringError("dtype must be f16 or f32");
  if (!llvm::is_contained({"NN", "NT", "TN", "TT"}, winner.trans))
    return llvm::createStringError("trans must be NN, NT, TN or TT");
  winners[winner].push_back(problem);
  return llvm::Error::success();
}

/// Creates the row-major product with the same memory: B's transpose times A's.
static func::FuncOp createTask(ImplicitLocOpBuilder &b,
                               const GemmProblem &problem, Type element) {
  AffineExpr batch, n, m, k;
  bindDims(b.getContext(), batch, n, m, k);
  auto getMap = [&](AffineExpr row, AffineExpr column, char trans) {
    if (trans == 'T')
      std::swap(row, column);
    return AffineMap::get(4, 0, {batch, row, column}, b.getContext());
  };
  std::array maps = {getMap(n, k, problem.trans[1]),
                     getMap(k, m, problem.trans[0]), getMap(n, m, 'N')};
  auto getType = [&](AffineMap map, Type type) -> Type {
    return RankedTensorType::get(
        map.compose({problem.batch, problem.n, problem.m, problem.k}), type);
  };
  Type result = getType(maps[2], b.getF32Type());
  auto task = func::FuncOp::create(
      b, "product",
      b.getFunctionType({getType(maps[0], element), getType(maps[1], element)},
                        result));
  task.setPrivate();
  task->setAttr(kTaskAttrName, TaskAttr::get(b.getContext(), 1, 0));
  b.setInsertionPointToEnd(task.addEntryBlock());
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(result));
  auto product = linalg::ContractOp::create(
      b, TypeRange(result), task.getArguments(), ValueRange(zeros),
      b.getAffineMapArrayAttr(maps));
  product->setAttr(kRootAttrName, b.getUnitAttr());
  func::ReturnOp::create(b, product->getResults());
  return task;
}

Candidates::Candidates(MLIRContext &context, const Winner &winner,
                       const GemmProblem &problem)
    : winner(winner), device(*lookupDevice(winner.chip)),
      module(ModuleOp::create(UnknownLoc::get(&context))) {
  (*module)->setAttr(kDeviceAttrName,
                     DeviceAttr::get(&context, winner.chip, {}));
  auto b =
      ImplicitLocOpBuilder::atBlockEnd(module->getLoc(), module->getBody());
  task = createTask(b, problem,
                    winner.type == "f16" ? b.getF16Type() : b.getF32Type());
  for (std::unique_ptr<Sketch> &derived : deriveSketches(task, device))
    if (derived->getName() == (winner.usesMatrix ? "matrix" : "contraction"))
      sketch = std::move(derived);
}

void Candidates::enumerate(
    function_ref<bool(ArrayRef<int64_t>, double)> visit) const {
  if (!sketch)
    return;
  // The knobs whose product is the tile's rows, and its columns.
  std::array<SmallVector<size_t>, 2> factors;
  for (auto [index, knob] : llvm::enumerate(sketch->getKnobs())) {
    if (llvm::is_contained({"instruction", "rows", "threads_m", "waves_m"},
                           knob.name))
      factors[0].push_back(index);
    if (llvm::is_contained({"instruction", "columns", "threads_n", "waves_n"},
                           knob.name))
      factors[1].push_back(index);
  }
  bool goesOn = true;
  auto leadsToTile = [&](ArrayRef<int64_t> prefix) {
    for (auto [knobs, size] :
         llvm::zip(factors, std::array{winner.n, winner.m})) {
      if (prefix.size() != knobs.back() + 1)
        continue;
      int64_t tile = 1;
      for (size_t knob : knobs)
        tile *= prefix[knob];
      if (tile != size)
        return false;
    }
    return goesOn;
  };
  sketch->enumerate(leadsToTile, [&](ArrayRef<int64_t> decisions) {
    KernelProfiles kernels = sketch->estimate(decisions);
    if (!findViolation(kernels, device))
      goesOn = visit(decisions, estimateLatencyUs(kernels, device));
  });
}

bool Candidates::compileWithoutSpills(CompilerPool &compilers) const {
  std::vector<std::pair<double, Decisions>> points;
  enumerate([&](ArrayRef<int64_t> decisions, double latencyUs) {
    points.emplace_back(latencyUs, decisions);
    return true;
  });
  llvm::sort(points);
  // From the model's first choice on, in even steps through its ranking.
  std::string text = printIsolatedTask(task);
  for (size_t rank = 0; rank < points.size();
       rank += llvm::divideCeil(points.size(), kMaxAttempts)) {
    CompileResult result =
        compilers.compile({text, printCandidate(*sketch, points[rank].second,
                                                task->getContext())});
    if (!result.failure && !result.usesScratch())
      return true;
  }
  return false;
}

/// Compiles the tile for one problem: the median of those that offer it.
static Counts judge(MLIRContext &context, CompilerPool &compilers,
                    const Winner &winner, ArrayRef<GemmProblem> problems) {
  auto offering =
      llvm::filter_to_vector(problems, [&](const GemmProblem &problem) {
        bool isOffered = false;
        Candidates(context, winner, problem)
            .enumerate([&](ArrayRef<int64_t>, double) {
              isOffered = true;
              return false;
            });
        return isOffered;
      });
  Counts counts{std::ssize(problems)};
  if (offering.empty())
    return counts;
  llvm::sort(offering, [](const GemmProblem &a, const GemmProblem &b) {
    return std::pair(a.m * a.n * a.k * a.batch, a) <
           std::pair(b.m * b.n * b.k * b.batch, b);
  });
  counts.spills = !Candidates(context, winner, offering[offering.size() / 2])
                       .compileWithoutSpills(compilers);
  if (!counts.spills) {
    counts.offered = counts.rows;
    counts.offeredForOwn = std::ssize(offering);
  }
  return counts;
}

static void printShares(StringRef name, const Counts &counts) {
  llvm::outs() << llvm::formatv(
      "| {0} | {1} | {2:P1} | {3:P1} |\n", name, counts.rows,
      double(counts.offered) / double(counts.rows),
      double(counts.offeredForOwn) / double(counts.rows));
}

llvm::Error autosched::printTileCoverage(ArrayRef<std::string> paths) {
  Winners winners;
  for (const std::string &path : paths)
    if (llvm::Error error = readTsv(
            path,
            {"arch", "dtype", "trans", "m", "n", "k", "batch", "macro_m",
             "macro_n"},
            [&](const TsvRow &cells) { return addWinner(cells, winners); }))
      return error;
  if (winners.empty())
    return llvm::createStringError("the files have no rows");
  runtime::Result<std::string> compiler =
      runtime::findInstalledFile("bin/autosched-compiler");
  if (!compiler)
    return llvm::createStringError(compiler.message());
  CompilerPool compilers(*compiler);
  DialectRegistry registry;
  autosched::registerAllDialects(registry);

  Counts total;
  std::map<std::string, Counts> bySet;
  std::multimap<int64_t, std::string, std::greater<>> missing;
  for (const auto &[winner, problems] : winners) {
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    context.loadDialect<AutoschedDialect, func::FuncDialect,
                        linalg::LinalgDialect, transform::TransformDialect>();
    Counts counts = judge(context, compilers, winner, problems);
    std::string set = winner.chip + " " + winner.type;
    total.add(counts);
    bySet[set].add(counts);
    if (int64_t lost = counts.rows - counts.offeredForOwn)
      missing.emplace(
          lost,
          llvm::formatv("| {0} {1} | {2}x{3}{4} | {5} of {6} | {7} |\n", set,
                        winner.trans, winner.n, winner.m,
                        winner.usesMatrix ? ", matrix" : "", lost, counts.rows,
                        counts.spills    ? "spills"
                        : counts.offered ? "not offered for these problems"
                                         : "not offered"));
  }

  llvm::outs() << "| Winners | Rows | In the space | In their own problem's |\n"
                  "|---|---:|---:|---:|\n";
  for (const auto &[set, counts] : bySet)
    printShares(set, counts);
  printShares("all", total);
  llvm::outs()
      << "\n| Missing for | Tile, rows x contiguous columns | Rows | Why |\n"
         "|---|---|---:|---|\n";
  for (const std::string &line : llvm::make_second_range(missing))
    llvm::outs() << line;
  return llvm::Error::success();
}
