//===- Extraction.cpp - Reads launch plans from a lowered module ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This runs after lowering. A plan's signature comes from `@f` and `@f_sizes`
// (Signature.h), and its steps from `@f_once` and `@f_run` (StepReader.h). Both
// follow the host's integer arithmetic (Evaluator.h), and note what depends on
// dynamic extents (SizeRecorder.h).
//
//===----------------------------------------------------------------------===//

#include "autosched/Plan/Extraction.h"
#include "StepReader.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace autosched;
using plan::Address;
using plan::refuse;
using runtime::Storage;

/// A bound on the codes of assertions, which index a table.
static constexpr int64_t kMaxAssertions = 1 << 20;

/// Reads the message of each code from the checks of the status word.
static LogicalResult readAssertions(func::FuncOp entry,
                                    std::vector<std::string> &messages) {
  if (auto name = entry->getAttrOfType<FlatSymbolRefAttr>(kBodyAttrName))
    if (auto body =
            SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(entry, name))
      entry = body;
  for (auto assertion : entry.getOps<cf::AssertOp>()) {
    auto test = assertion.getArg().getDefiningOp<arith::CmpIOp>();
    int64_t code = test ? getConstantIntValue(test.getRhs()).value_or(0) : 0;
    if (code < 1 || code > kMaxAssertions)
      return refuse(assertion) << "it does not test the status word";
    messages.resize(std::max<size_t>(messages.size(), code));
    messages[code - 1] = assertion.getMsg().str();
  }
  return success();
}

static FailureOr<runtime::LaunchPlan> extract(ModuleOp module, StringRef name,
                                              ArrayRef<int64_t> extents,
                                              bool isResizable) {
  if (failed(getLoweredChip(module)))
    return failure();
  FailureOr<func::FuncOp> found = findEntryFunction(module, name);
  if (failed(found))
    return failure();
  func::FuncOp entry = *found;
  if (auto op = entry->getAttrOfType<StringAttr>(kHostOpAttrName))
    return emitError(entry.getLoc())
           << "@" << name << " has no launch plan: its '" << op.getValue()
           << "' runs on the host, and a plan holds only launches and copies";
  runtime::LaunchPlan plan;
  plan::SizeRecorder recorder(plan.sizes);
  FailureOr<plan::SignatureSizes> signature =
      plan::readSignature(entry, extents, isResizable, plan, recorder);
  if (failed(signature))
    return failure();

  SmallVector<Address> parameters, all;
  for (uint32_t index = 0; index < plan.arguments.size(); ++index) {
    all.push_back({Storage::Argument, index});
    if (entry.getArgAttr(index, kParameterAttrName))
      parameters.push_back(all.back());
  }
  for (uint32_t index = 0; index < plan.results.size(); ++index)
    all.push_back({Storage::Result, index});

  plan::StepReader reader(module, plan, *signature, recorder);
  if (failed(reader.read(entry, kOnceAttrName, parameters, plan.onceSteps)) ||
      failed(reader.read(entry, kRunAttrName, all, plan.callSteps)) ||
      failed(readAssertions(entry, plan.assertions)))
    return failure();
  if (runtime::Status valid = plan.validate(); !valid)
    return emitError(entry.getLoc()) << valid.message();
  return plan;
}

FailureOr<runtime::LaunchPlan>
autosched::extractLaunchPlan(ModuleOp module, StringRef entry,
                             ArrayRef<int64_t> extents) {
  return extract(module, entry, extents, /*isResizable=*/false);
}

FailureOr<runtime::LaunchPlan>
autosched::extractResizablePlan(ModuleOp module, StringRef entry) {
  return extract(module, entry, /*extents=*/{}, /*isResizable=*/true);
}
