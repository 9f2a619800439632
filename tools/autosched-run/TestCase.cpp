//===- TestCase.cpp - The inputs of a run, and what the CPU makes of them -===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TestCase.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Marks.h"
#include "autosched/Plan/Convention.h"
#include "autosched/Reference/CpuFunction.h"
#include "autosched/Reference/InputHints.h"
#include "autosched/Runtime/Npy.h"

#include <sys/sysinfo.h>

using namespace mlir;
using namespace autosched;
using runtime::HostTensor;
using runtime::PlanArgument;

static FailureOr<std::vector<HostTensor>>
readInputs(ArrayRef<std::string> paths, ArrayRef<PlanArgument> arguments,
           Location loc) {
  std::vector<HostTensor> tensors;
  for (auto [index, path] : llvm::enumerate(paths)) {
    runtime::Result<HostTensor> tensor =
        runtime::readNpy(path, arguments[index].spec);
    if (!tensor)
      return emitError(loc) << "argument " << index << ": " << tensor.message();
    tensors.push_back(std::move(*tensor));
  }
  return tensors;
}

FailureOr<SmallVector<int64_t>>
autosched::chooseExtents(func::FuncOp entry, const RunOptions &options) {
  auto tuned = entry->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName);
  ArrayRef<int64_t> named = options.sizes;
  if (named.empty() && tuned)
    named = tuned.asArrayRef();
  SmallVector<int64_t> extents;
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes())) {
    if (!isDynamic(type))
      continue;
    runtime::Result<std::vector<int64_t>> given = std::vector<int64_t>();
    if (index < options.inputs.size() &&
        !(given = runtime::readNpyShape(options.inputs[index])))
      return emitError(entry.getLoc())
             << "argument " << index << ": " << given.message();
    for (auto [dim, size] :
         llvm::enumerate(cast<ShapedType>(type).getShape())) {
      if (ShapedType::isStatic(size))
        continue;
      size_t position = named.size() == 1 ? 0 : extents.size();
      if (dim >= given->size() && position >= named.size())
        return emitError(entry.getLoc())
               << "dimension " << dim << " of argument " << index
               << " is dynamic; give its extent with --sizes or --input";
      extents.push_back(dim < given->size() ? (*given)[dim] : named[position]);
    }
  }
  if (!extents.empty() && options.sizes.size() > extents.size())
    return emitError(entry.getLoc()) << "got " << options.sizes.size()
                                     << " --sizes, but the arguments have "
                                     << extents.size() << " dynamic extents";
  return extents;
}

SmallVector<int64_t> autosched::getExtents(func::FuncOp entry,
                                           const runtime::LaunchPlan &plan) {
  SmallVector<int64_t> extents;
  auto add = [&](Type type, const runtime::TensorSpec &spec) {
    for (auto [dim, extent] : llvm::enumerate(spec.shape))
      if (cast<ShapedType>(type).isDynamicDim(dim))
        extents.push_back(extent);
  };
  FunctionType signature = getValueSignature(entry);
  for (auto [type, argument] : llvm::zip(signature.getInputs(), plan.arguments))
    add(type, argument.spec);
  for (auto [type, spec] : llvm::zip(signature.getResults(), plan.results))
    add(type, spec);
  return extents;
}

static FailureOr<func::FuncOp> findOriginal(func::FuncOp entry,
                                            ModuleOp module) {
  // Checking a module against itself could not fail.
  if (module->hasAttr(kVersionAttrName))
    return emitError(module.getLoc())
           << "--check needs the original module, but this one is lowered";
  auto original = module.lookupSymbol<func::FuncOp>(entry.getName());
  if (!original)
    return emitError(module.getLoc())
           << "the original has no function @" << entry.getName();
  if (original.getFunctionType() != getOriginalSignature(entry))
    return emitError(original.getLoc())
           << "the original has type " << original.getFunctionType()
           << ", but @" << entry.getName() << " was compiled from "
           << getOriginalSignature(entry);
  // The reference sums in the same types, and reports the same arguments.
  if (Attribute mark = entry->getParentOp()->getAttr(kWideSumsAttrName))
    module->setAttr(kWideSumsAttrName, mark);
  for (unsigned index : getWrittenArguments(entry))
    original.setArgAttr(index, kWrittenAttrName,
                        UnitAttr::get(entry.getContext()));
  return original;
}

/// Moves the range of each random integer towards the first elements of a
/// table. Returns false if there is nothing left to move.
static bool narrowIntegers(MutableArrayRef<PlanArgument> arguments) {
  bool changed = false;
  for (PlanArgument &argument : arguments) {
    if (!runtime::isInteger(argument.spec.elementType))
      continue;
    runtime::RandomHints old = argument.hints;
    argument.hints.minInteger = std::max<int64_t>(old.minInteger, 0);
    argument.hints.maxInteger =
        std::max(argument.hints.minInteger, old.maxInteger / 2);
    changed |= argument.hints != old;
  }
  return changed;
}

/// Running out of memory would abort the process with a stack trace.
static LogicalResult checkHostMemory(const runtime::LaunchPlan &plan,
                                     Location loc) {
  uint64_t neededBytes = 0;
  auto add = [&](const runtime::TensorSpec &spec) {
    // A result of host code may have extents that are not yet known.
    if (spec.validate())
      neededBytes = llvm::SaturatingAdd(neededBytes, spec.getSizeBytes());
  };
  for (const PlanArgument &argument : plan.arguments)
    add(argument.spec);
  llvm::for_each(plan.results, add);

  struct sysinfo machine = {};
  if (sysinfo(&machine) != 0)
    return success();
  uint64_t memoryBytes =
      (uint64_t(machine.totalram) + machine.totalswap) * machine.mem_unit;
  if (neededBytes > memoryBytes)
    return emitError(loc) << "the arguments and results of @" << plan.name
                          << " take " << neededBytes
                          << " bytes, but this machine has " << memoryBytes;
  return success();
}

FailureOr<TestCase> autosched::makeTestCase(func::FuncOp entry,
                                            const runtime::LaunchPlan &plan,
                                            const RunOptions &options) {
  if (failed(checkHostMemory(plan, entry.getLoc())))
    return failure();
  std::vector<PlanArgument> arguments = plan.arguments;
  FailureOr<std::vector<HostTensor>> given =
      readInputs(options.inputs, arguments, entry.getLoc());
  if (failed(given))
    return failure();
  auto drawInputs = [&] {
    std::vector<HostTensor> inputs =
        runtime::makeRandomInputs(arguments, options.seed);
    llvm::copy(*given, inputs.begin());
    return inputs;
  };
  if (!options.original || plan.results.empty())
    return TestCase{drawInputs(), {}};

  FailureOr<func::FuncOp> original = findOriginal(entry, options.original);
  if (failed(original))
    return failure();
  FailureOr<CpuFunction> reference =
      CpuFunction::compile(*original, {}, getExtents(entry, plan));
  if (failed(reference))
    return failure();
  inferInputHints(*original, arguments);
  while (true) {
    std::vector<HostTensor> inputs = drawInputs();
    runtime::Result<std::vector<HostTensor>> expected = reference->run(inputs);
    if (expected)
      return TestCase{std::move(inputs), std::move(*expected)};
    // Arithmetic on an index can take it out of the range that was inferred.
    if (expected.failure().kind == runtime::FailureKind::Crash ||
        !narrowIntegers(MutableArrayRef(arguments).drop_front(given->size())))
      return emitError(original->getLoc())
             << "in the reference, " << expected.message();
  }
}
