//===- Signature.cpp - Reads the signature of a lowered function ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Signature.h"
#include "Evaluator.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Dialect/IR/Updates.h"
#include "autosched/Plan/Convention.h"
#include "autosched/Plan/Extraction.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::plan;

static FailureOr<SmallVector<Size>> readExtents(func::FuncOp entry,
                                                ArrayRef<int64_t> given,
                                                SizeRecorder *recorder) {
  auto tuned = entry->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName);
  if (tuned && given.empty())
    given = tuned.asArrayRef();
  SmallVector<runtime::DynamicExtent> places;
  for (auto [argument, type] : llvm::enumerate(entry.getArgumentTypes()))
    if (isDynamic(type))
      for (auto [dim, extent] :
           llvm::enumerate(cast<ShapedType>(type).getShape()))
        if (ShapedType::isDynamic(extent))
          places.push_back({uint32_t(argument), uint32_t(dim)});
  if (places.size() != given.size())
    return emitError(entry.getLoc())
           << "the arguments of @" << entry.getName() << " have "
           << places.size() << " dynamic extents, but " << given.size()
           << " are given";
  SmallVector<Size> extents;
  for (auto [place, value] : llvm::zip_equal(places, given))
    extents.push_back(recorder ? recorder->addExtent(place, value)
                               : Size{value});
  return extents;
}

/// Returns what `@f_sizes` does: the bytes of the workspace, then the dynamic
/// extents of the results.
static FailureOr<SmallVector<Size>> computeSizes(func::FuncOp entry,
                                                 ArrayRef<Size> extents,
                                                 SizeRecorder &recorder) {
  auto name = entry->getAttrOfType<FlatSymbolRefAttr>(kSizeFunctionAttrName);
  if (!name)
    return SmallVector<Size>(1);
  auto function =
      SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(entry, name);
  if (!function || function.isExternal() ||
      function.getNumArguments() != extents.size() ||
      function.getNumResults() == 0)
    return emitError(entry.getLoc())
           << kSizeFunctionAttrName << " must name a function of "
           << extents.size() << " extents";

  Evaluator integers(recorder);
  for (auto [argument, extent] : llvm::zip(function.getArguments(), extents))
    integers.set(argument, extent);
  for (Operation &op : function.front().without_terminator()) {
    if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
      Size holds = integers.get(assertion.getArg()).value_or(Size());
      if (holds.value == 0)
        return emitError(entry.getLoc()) << assertion.getMsg();
      recorder.require(holds, assertion.getMsg().str());
    } else if (!integers.step(&op)) {
      return refuse(&op) << "it is no arithmetic on sizes";
    }
  }
  return llvm::map_to_vector(
      function.front().getTerminator()->getOperands(),
      [&](Value size) { return integers.get(size).value_or(Size{-1}); });
}

/// Gives the dynamic extents of `type` the first of `extents`, and drops those.
static SignatureSizes::Shape fillShape(Type &type, ArrayRef<Size> &extents) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped || !shaped.hasRank())
    return {};
  auto shape = llvm::map_to_vector(shaped.getShape(), [&](int64_t extent) {
    return ShapedType::isDynamic(extent) && !extents.empty()
               ? extents.consume_front()
               : Size{extent};
  });
  type = shaped.clone(
      llvm::map_to_vector(shape, [](Size size) { return size.value; }));
  return shape;
}

FailureOr<SignatureSizes> plan::readSignature(func::FuncOp entry,
                                              ArrayRef<int64_t> given,
                                              bool isResizable,
                                              runtime::LaunchPlan &plan,
                                              SizeRecorder &recorder) {
  FailureOr<StringRef> chip =
      getLoweredChip(entry->getParentOfType<ModuleOp>());
  if (failed(chip))
    return failure();
  FunctionType signature = getOriginalSignature(entry);
  if (!signature || signature.getNumInputs() != entry.getNumArguments())
    return emitError(entry.getLoc())
           << kSignatureAttrName << " must have one type for each argument";
  signature = getValueSignature(entry);
  FailureOr<SmallVector<Size>> extents =
      readExtents(entry, given, isResizable ? &recorder : nullptr);
  if (failed(extents))
    return failure();
  FailureOr<SmallVector<Size>> computed =
      computeSizes(entry, *extents, recorder);
  if (failed(computed))
    return failure();

  plan.name = entry.getName().str();
  plan.chip = chip->str();
  SignatureSizes sizes{.workspaceBytes = computed->front()};
  ArrayRef<Size> rest = *extents;
  for (Type type : signature.getInputs()) {
    sizes.arguments.push_back(fillShape(type, rest));
    FailureOr<runtime::TensorSpec> spec = getTensorSpec(type, entry.getLoc());
    if (failed(spec))
      return failure();
    unsigned index = plan.arguments.size();
    runtime::PlanArgument argument{.spec = *spec};
    argument.isParameter = entry.getArgAttr(index, kParameterAttrName) ||
                           entry.getArgAttr(index, kStateAttrName);
    // Only the first element of a table is known to exist.
    if (entry.getArgAttr(index, kIndicesAttrName))
      argument.hints.maxInteger = 0;
    if (auto range =
            entry.getArgAttrOfType<DenseI64ArrayAttr>(index, kRangeAttrName);
        range && range.size() == 2 && range[0] <= range[1]) {
      argument.hints.minInteger = range[0];
      argument.hints.maxInteger = range[1];
    }
    plan.arguments.push_back(argument);
  }
  rest = ArrayRef(*computed).drop_front();
  for (Type type : signature.getResults()) {
    sizes.results.push_back(fillShape(type, rest));
    FailureOr<runtime::TensorSpec> spec = getResultSpec(type, entry.getLoc());
    if (failed(spec))
      return failure();
    for (auto [dim, size] : llvm::enumerate(sizes.results.back()))
      recorder.use(size, runtime::SizeUse::ResultExtent, plan.results.size(),
                   dim);
    plan.results.push_back(*spec);
  }
  for (auto [argument, result] : getUpdates(entry))
    plan.updates.push_back({argument, result});
  return sizes;
}

FailureOr<runtime::LaunchPlan>
autosched::extractSignature(func::FuncOp entry, ArrayRef<int64_t> extents) {
  runtime::LaunchPlan plan;
  SizeRecorder recorder(plan.sizes);
  if (failed(
          readSignature(entry, extents, /*isResizable=*/false, plan, recorder)))
    return failure();
  return plan;
}
