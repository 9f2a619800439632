//===- Migration.cpp - Reads schedules of any version ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Version 1 had three more steps, which the parser no longer knows. So the text
// first gets a stand-in for each: an op that parses, but that no valid schedule
// has. These are then replaced in the IR, where the uses of handles are known.
//
//   tile_attention   a `tile_to_workgroups` with its four results, and with
//                    queries, values, keys, granule and lanes as the tile
//   hoist_copies     a `pipeline` of no stages
//   match_attention  a `match_subtasks` with its two results
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/TransformOps/Migration.h"

#include "autosched/Dialect/TransformOps/TransformOps.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace autosched;

static constexpr StringLiteral kPrefix = "transform.autosched.";

/// Takes the next word, handle or number off `text`, and any comments before.
static StringRef takeToken(StringRef &text) {
  while ((text = text.ltrim()).starts_with("//"))
    text = text.drop_until([](char c) { return c == '\n'; });
  StringRef token = text.take_while([](char c) {
    return llvm::isAlnum(c) || StringRef("%#_$.-").contains(c);
  });
  text = text.drop_front(token.size());
  return token;
}

/// If `text` starts with the name of a retired step, takes all up to the step's
/// attributes and types off it, and returns the stand-in for that.
static std::string takeRetiredStep(StringRef &text) {
  StringRef rest = text, name = takeToken(rest), target = takeToken(rest);
  if (name == "hoist_copies") {
    text = rest;
    return ("pipeline " + target + " stages 0").str();
  }
  if (name == "match_attention") {
    takeToken(text);
    return "match_subtasks";
  }
  if (name != "tile_attention")
    return "";
  constexpr std::array<StringRef, 5> kKeywords = {"queries", "values", "keys",
                                                  "granule", "lanes"};
  std::array<StringRef, 5> numbers = {"0", "0", "0", "1", "1"};
  for (text = rest;; text = rest) {
    const auto *keyword = llvm::find(kKeywords, takeToken(rest));
    if (keyword == kKeywords.end())
      break;
    numbers[keyword - kKeywords.begin()] = takeToken(rest);
  }
  return ("tile_to_workgroups " + target + " tile [" +
          llvm::join(numbers, ", ") + "]")
      .str();
}

/// All else stays on its line, so that errors point to the right one.
static std::string insertStandIns(StringRef text) {
  std::string result;
  for (size_t next; (next = text.find(kPrefix)) != StringRef::npos;) {
    result += text.take_front(next + kPrefix.size());
    text = text.drop_front(next + kPrefix.size());
    if (StringRef(result).substr(result.rfind('\n') + 1).contains("//"))
      continue;
    StringRef before = text;
    result += takeRetiredStep(text);
    result.append(before.drop_back(text.size()).count('\n'), '\n');
  }
  return result + text.str();
}

/// The softmax now takes the layout of the scores, and needs no steps.
static LogicalResult eraseSteps(Value statistics) {
  while (!statistics.use_empty()) {
    Operation *step = *statistics.user_begin();
    if (!step->getName().getStringRef().starts_with(kPrefix))
      return step->emitError("tile_attention has no statistics any more; take "
                             "this use of them out");
    for (Value result : step->getResults())
      if (failed(eraseSteps(result)))
        return failure();
    step->erase();
  }
  return success();
}

/// The tiles have gained a first dimension, for the batch.
static LogicalResult renumberDimensions(Value handle) {
  for (Operation *user : handle.getUsers()) {
    auto promotion = dyn_cast<PromoteToLdsOp>(user);
    if (promotion && promotion.getAlong())
      return user->emitError("after tile_attention, `along` must be a literal");
    if (promotion && promotion.getStaticAlong())
      promotion.setStaticAlong(*promotion.getStaticAlong() + 1);
  }
  return success();
}

static LogicalResult replaceTileAttention(TileToWorkgroupsOp old) {
  Value scores = old->getResult(0), product = old->getResult(2);
  Value loop = old->getResult(3);
  if (failed(eraseSteps(old->getResult(1))) ||
      failed(renumberDimensions(scores)) || failed(renumberDimensions(product)))
    return failure();
  ImplicitLocOpBuilder b(old.getLoc(), old);
  ArrayRef<int64_t> numbers = *old.getStaticTile();
  auto getParams = [&](size_t first, size_t count) {
    return ValueRange(old.getTile())
        .slice(llvm::count(numbers.take_front(first), ShapedType::kDynamic),
               llvm::count(numbers.slice(first, count), ShapedType::kDynamic));
  };
  auto getNumber = [&](size_t index) -> std::pair<Value, IntegerAttr> {
    if (ShapedType::isDynamic(numbers[index]))
      return {getParams(index, 1).front(), nullptr};
    return {nullptr, b.getI64IntegerAttr(numbers[index])};
  };

  Type any = product.getType();
  Value tile = TileToWorkgroupsOp::create(
      b, any, ViewAsChainOp::create(b, any, old.getTarget()), getParams(0, 2),
      b.getDenseI64ArrayAttr(numbers.take_front(2)));
  auto [keys, staticKeys] = getNumber(2);
  auto tiled =
      TileReductionOp::create(b, any, loop.getType(), tile, keys, staticKeys);
  auto online = MakeOnlineOp::create(b, any, any, tiled.getStep());
  auto [granule, staticGranule] = getNumber(3);
  scores.replaceAllUsesWith(FuseProducerOp::create(
      b, scores.getType(), online.getProduct(), granule, staticGranule));
  BoundLoopOp::create(b, tiled.getLoop());
  product.replaceAllUsesWith(online.getProduct());
  loop.replaceAllUsesWith(tiled.getLoop());
  old.erase();
  return success();
}

/// A pipeline of one buffer needs as much LDS and as many barriers. Unlike the
/// old step, it fails where there is no copy left to move.
static void replaceHoistCopies(PipelineOp old) {
  Value loop = old.getTarget();
  bool hasCopies = false;
  for (Operation &step :
       llvm::make_range(old->getBlock()->begin(), old->getIterator()))
    if (Operation *maker = loop.getDefiningOp())
      hasCopies |= isa<PromoteToLdsOp>(step) &&
                   maker->getBlock() == step.getBlock() &&
                   maker->isBeforeInBlock(&step);
  if (!hasCopies ||
      llvm::count_if(loop.getUsers(),
                     llvm::IsaPred<PipelineOp, PipelineAsyncOp>) > 1)
    return old.erase();
  old.setStaticStages(2);
  old.setStaticBuffers(1);
}

/// The scores and the softmax are the subtasks of attention.
static void replaceMatchAttention(MatchSubtasksOp old) {
  ImplicitLocOpBuilder b(old.getLoc(), old);
  Value subtasks = MatchSubtasksOp::create(b, b.getType<transform::AnyOpType>(),
                                           old.getTarget());
  old->replaceAllUsesWith(transform::SplitHandleOp::create(
      b, old->getResultTypes(), ValueRange(subtasks)));
  old.erase();
}

LogicalResult autosched::parseSchedules(StringRef text, StringRef name,
                                        Block &block, MLIRContext *context) {
  // Looked for in the text, because a newer file may not even parse.
  int64_t version = 1;
  SmallVector<StringRef, 2> groups;
  if (llvm::Regex(llvm::Regex::escape(kScheduleVersionAttrName) +
                  " *= *([0-9]+)")
          .match(text, &groups) &&
      (groups[1].getAsInteger(10, version) || version > kScheduleVersion))
    return emitError(FileLineColLoc::get(context, name, 1, 1))
           << "the schedule has format version " << groups[1]
           << ", but this autosched reads only up to version "
           << kScheduleVersion;

  std::string source = version < 2 ? insertStandIns(text) : text.str();
  if (failed(parseSourceString(
          source, &block, ParserConfig(context, /*verifyAfterParse=*/false),
          name)))
    return failure();
  if (source == text)
    return success();

  SmallVector<TileToWorkgroupsOp> tilings;
  block.walk([&](TileToWorkgroupsOp op) {
    if (op->getNumResults() == 4 &&
        op.getStaticTile().value_or(ArrayRef<int64_t>()).size() == 5)
      tilings.push_back(op);
  });
  for (TileToWorkgroupsOp op : tilings)
    if (failed(replaceTileAttention(op)))
      return failure();
  block.walk([](PipelineOp op) {
    if (op.getStaticStages() == 0U)
      replaceHoistCopies(op);
  });
  block.walk([](MatchSubtasksOp op) {
    if (op->getNumResults() == 2 && op->getNumOperands() == 1)
      replaceMatchAttention(op);
  });
  return success();
}
