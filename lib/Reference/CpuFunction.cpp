//===- CpuFunction.cpp - Runs one function of a module on the CPU ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Reference/CpuFunction.h"
#include "Lowering.h"
#include "autosched/Graph/Marks.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/TargetSelect.h"

#include <csignal>
#include <cstring>

using namespace mlir;
using namespace autosched;
using runtime::HostTensor;

/// Recovery reports a signal as 128 plus its number; an assertion is reported
/// as this plus its number.
static constexpr int kFirstAssertionCode = 256;
static constexpr int kFirstSignalCode = 128;

static void onFailedAssertion(int32_t number) {
  llvm::CrashRecoveryContext::GetCurrent()->HandleExit(kFirstAssertionCode +
                                                       number);
}

static void onDynamicResult(HostTensor *result, const int64_t *extents,
                            const std::byte *elements) {
  std::copy_n(extents, result->spec.shape.size(), result->spec.shape.begin());
  result->bytes.assign(elements, elements + result->spec.getSizeBytes());
}

static void enableRecovery() {
  llvm::CrashRecoveryContext::Enable();
  // After a stack overflow, the handler needs the spare stack that LLVM sets
  // up.
  struct sigaction action;
  sigaction(SIGSEGV, nullptr, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

static llvm::Expected<std::unique_ptr<ExecutionEngine>>
createEngine(ModuleOp module, ArrayRef<std::string> libraries) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();

  SmallVector<StringRef> paths = {AUTOSCHED_MLIR_LIBRARIES};
  llvm::append_range(paths, libraries);
  auto optimize = [&](llvm::Module *translated) {
    reference::optimize(*translated, **machine);
    return llvm::Error::success();
  };
  ExecutionEngineOptions options;
  options.transformer = optimize;
  options.sharedLibPaths = paths;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;
  auto engine = ExecutionEngine::create(module, options);
  if (!engine)
    return engine;
  (*engine)->registerSymbols([](llvm::orc::MangleAndInterner intern) {
    return llvm::orc::SymbolMap{
        {intern(reference::kAssertHookName),
         {llvm::orc::ExecutorAddr::fromPtr(&onFailedAssertion),
          llvm::JITSymbolFlags::Exported}},
        {intern(reference::kResultHookName),
         {llvm::orc::ExecutorAddr::fromPtr(&onDynamicResult),
          llvm::JITSymbolFlags::Exported}}};
  });
  return engine;
}

static LogicalResult getSpecs(TypeRange types, Location loc,
                              decltype(getTensorSpec) getSpec,
                              std::vector<runtime::TensorSpec> &specs) {
  for (Type type : types) {
    FailureOr<runtime::TensorSpec> spec = getSpec(type, loc);
    if (failed(spec))
      return failure();
    specs.push_back(*spec);
  }
  return success();
}

CpuFunction::CpuFunction() = default;
CpuFunction::CpuFunction(CpuFunction &&) = default;
CpuFunction::~CpuFunction() = default;

FailureOr<CpuFunction> CpuFunction::compile(func::FuncOp function,
                                            ArrayRef<std::string> libraries,
                                            ArrayRef<int64_t> extents) {
  Location loc = function.getLoc();
  StringRef name = function.getName();
  if (function.isExternal())
    return emitError(loc) << "@" << name << " has no body";
  FunctionType signature = getValueSignature(function);
  ArrayRef<int64_t> rest = extents;
  SmallVector<Type> inputs = fillExtents(signature.getInputs(), rest);
  signature =
      signature.clone(inputs, fillExtents(signature.getResults(), rest));
  CpuFunction compiled;
  if (failed(getSpecs(signature.getInputs(), loc, getTensorSpec,
                      compiled.inputSpecs)) ||
      failed(getSpecs(signature.getResults(), loc, getResultSpec,
                      compiled.resultSpecs)))
    return failure();

  OwningOpRef<ModuleOp> module = reference::cloneWithCallees(function);
  auto copy = module->lookupSymbol<func::FuncOp>(name);
  copy.setPublic();
  if (function->getParentOp()->hasAttr(kWideSumsAttrName))
    reference::widenAccumulators(*module);
  if (failed(reference::lowerToLLVM(*module, copy,
                                    getWrittenArguments(function), extents,
                                    compiled.assertions)))
    return failure();

  auto report = [&](llvm::Error error) {
    return emitError(loc) << "cannot compile @" << name << " for the CPU: "
                          << llvm::toString(std::move(error));
  };
  auto engine = createEngine(*module, libraries);
  if (!engine)
    return report(engine.takeError());
  auto address = (*engine)->lookupPacked(reference::kEntryName);
  if (!address)
    return report(address.takeError());
  compiled.engine = std::move(*engine);
  compiled.packedFunction = *address;
  return compiled;
}

/// Appends the fields of a memref descriptor, each of which is one argument.
static void appendDescriptor(const HostTensor &tensor,
                             SmallVectorImpl<int64_t> &fields) {
  auto address = reinterpret_cast<int64_t>(tensor.bytes.data());
  fields.append({address, address, /*offset=*/0});
  llvm::append_range(fields, tensor.spec.shape);
  llvm::append_range(fields, computeStrides(tensor.spec.shape));
}

runtime::Result<std::vector<HostTensor>>
CpuFunction::run(ArrayRef<HostTensor> inputs) const {
  if (inputs.size() != inputSpecs.size())
    return runtime::fail("the function takes ", inputSpecs.size(),
                         " arguments, not ", inputs.size());
  for (auto [index, input, spec] : llvm::enumerate(inputs, inputSpecs))
    if (input.spec != spec)
      return runtime::fail("argument ", index, " must be ", spec.str(),
                           ", not ", input.spec.str());

  SmallVector<int64_t> fields;
  for (const HostTensor &input : inputs)
    appendDescriptor(input, fields);
  std::vector<HostTensor> results(resultSpecs.size());
  for (auto [result, spec] : llvm::zip_equal(results, resultSpecs)) {
    if (ShapedType::isStaticShape(spec.shape)) {
      result = HostTensor(spec);
      appendDescriptor(result, fields);
    } else {
      result.spec = spec;
      auto receiver = reinterpret_cast<int64_t>(&result);
      fields.append({receiver, receiver, /*offset=*/0});
    }
  }
  SmallVector<void *> arguments(llvm::make_pointer_range(fields));

  enableRecovery();
  llvm::CrashRecoveryContext recovery;
  bool finished = recovery.RunSafely([&] {
    // This loads the code objects of a lowered module.
    engine->initialize();
    packedFunction(arguments.data());
  });
  llvm::CrashRecoveryContext::Disable();
  if (finished)
    return results;
  if (recovery.RetCode >= kFirstAssertionCode)
    return runtime::fail(assertions[recovery.RetCode - kFirstAssertionCode]);
  return runtime::Failure{
      runtime::concat("the function crashed: ",
                      strsignal(recovery.RetCode - kFirstSignalCode)),
      runtime::FailureKind::Crash};
}
