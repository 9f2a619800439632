//===- Extraction.cpp - Reads launch plans from a lowered module ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The plan is what the host functions do, found by stepping through them. Any
// op that is not understood is an error, so the two cannot drift apart.
//
//===----------------------------------------------------------------------===//

#include "autosched/Plan/Extraction.h"
#include "Evaluator.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Plan/Constants.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;
using runtime::Buffer;
using runtime::Storage;

/// A bound on the codes of assertions, which index a table.
static constexpr int64_t kMaxAssertions = 1 << 20;

static InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc())
         << "a launch plan cannot express this '" << op->getName() << "': ";
}

static std::optional<int64_t> getSizeBytes(Value value) {
  auto type = dyn_cast<MemRefType>(value.getType());
  if (!type || !type.hasStaticShape() || !type.getLayout().isIdentity() ||
      !isBufferType(type.getElementType()))
    return std::nullopt;
  return autosched::getSizeBytes(type);
}

namespace {
class Extractor {
public:
  Extractor(ModuleOp module, runtime::LaunchPlan &plan, int64_t workspaceBytes)
      : symbols(module), plan(plan), dynamicWorkspaceBytes(workspaceBytes) {}

  /// Steps through the function that `entry` names in its attribute `role`,
  /// whose arguments are `buffers` and then the state.
  LogicalResult read(func::FuncOp entry, StringRef role,
                     SmallVector<Buffer> buffers,
                     std::vector<runtime::Step> &steps);

private:
  LogicalResult readOp(Operation *op);
  LogicalResult readLaunch(gpu::LaunchFuncOp op);
  LogicalResult readCopy(gpu::MemcpyOp op);
  LogicalResult readCast(memref::ReinterpretCastOp op);
  /// Notes that the result of `op` lies `shift` bytes into its first operand.
  LogicalResult readAddress(Operation *op, std::optional<int64_t> shift);
  /// Returns the bytes at the memref or pointer `value`.
  FailureOr<Buffer> getBuffer(Value value, Operation *user);

  SymbolTable symbols;
  runtime::LaunchPlan &plan;
  int64_t dynamicWorkspaceBytes;
  plan::Evaluator integers;
  std::vector<runtime::Step> *steps = nullptr;
  /// Where memrefs and pointers lead. A pointer's range ends with its storage.
  /// Constants are, as in the IR, offsets into one buffer.
  DenseMap<Value, Buffer> addresses;
  /// The plan's constants, by their offsets in that buffer.
  DenseMap<uint64_t, uint32_t> constants;
  DenseMap<Operation *, uint32_t> codeObjects;
};
} // namespace

LogicalResult Extractor::readAddress(Operation *op,
                                     std::optional<int64_t> shift) {
  auto base = addresses.find(op->getOperand(0));
  if (base == addresses.end())
    return refuse(op) << "its operand is not an address in device memory";
  Buffer buffer = base->second;
  if (!shift || static_cast<uint64_t>(*shift) > buffer.sizeBytes)
    return refuse(op) << "its offset is not a constant inside the buffer";
  buffer.offsetBytes += *shift;
  buffer.sizeBytes -= *shift;
  // A dynamic buffer's type has its capacity, not its size.
  if (std::optional<int64_t> bytes = getSizeBytes(op->getResult(0));
      bytes && cast<MemRefType>(op->getResultTypes()[0]).getNumElements() !=
                   kMaxDynamicElements)
    buffer.sizeBytes = *bytes;
  addresses[op->getResult(0)] = buffer;
  return success();
}

LogicalResult Extractor::readCast(memref::ReinterpretCastOp op) {
  if (getSizeBytes(op))
    return readAddress(op, 0);
  MemRefType type = op.getType();
  std::optional<int64_t> count = type.getRank() == 1 &&
                                         type.getLayout().isIdentity() &&
                                         op.getSizes().size() == 1
                                     ? integers.get(op.getSizes().front())
                                     : std::nullopt;
  if (failed(readAddress(op, count ? std::optional<int64_t>(0) : std::nullopt)))
    return failure();
  addresses[op].sizeBytes =
      autosched::getSizeBytes(MemRefType::get({*count}, type.getElementType()))
          .value_or(0);
  return success();
}

FailureOr<Buffer> Extractor::getBuffer(Value value, Operation *user) {
  auto known = addresses.find(value);
  if (known == addresses.end())
    return refuse(user) << "an operand is not an address in device memory";
  Buffer buffer = known->second;
  if (buffer.storage != Storage::Constant)
    return buffer;
  auto constant = constants.find(buffer.offsetBytes);
  if (constant == constants.end())
    return refuse(user) << "it uses a constant that was not uploaded";
  return Buffer{Storage::Constant, constant->second, 0,
                plan.constants[constant->second].size()};
}

LogicalResult Extractor::readCopy(gpu::MemcpyOp op) {
  if (auto source = op.getSrc().getDefiningOp<memref::GetGlobalOp>()) {
    auto global = symbols.lookup<memref::GlobalOp>(source.getName());
    Buffer target = addresses.lookup(op.getDst());
    if (target.storage != Storage::Constant || !global.getConstant())
      return refuse(op) << "only constants are uploaded";
    FailureOr<std::string> bytes =
        getConstantBytes(global.getInitialValueAttr(), global.getLoc());
    if (failed(bytes))
      return failure();
    constants[target.offsetBytes] = plan.constants.size();
    plan.constants.push_back(std::move(*bytes));
    return success();
  }
  FailureOr<Buffer> source = getBuffer(op.getSrc(), op);
  if (failed(source))
    return failure();
  FailureOr<Buffer> target = getBuffer(op.getDst(), op);
  if (failed(target))
    return failure();
  if (source->sizeBytes > 0)
    steps->push_back(runtime::CopyStep{*source, *target});
  return success();
}

LogicalResult Extractor::readLaunch(gpu::LaunchFuncOp op) {
  auto binary = symbols.lookup<gpu::BinaryOp>(op.getKernelModuleName());
  if (!binary || binary.getObjects().size() != 1)
    return refuse(op) << "its kernel is not in a gpu.binary of one object";
  if (op.hasClusterSize() || op.getDynamicSharedMemorySize())
    return refuse(op) << "it has clusters or dynamic shared memory";
  auto [known, isNew] =
      codeObjects.try_emplace(binary, plan.codeObjects.size());
  if (isNew)
    plan.codeObjects.push_back(
        cast<gpu::ObjectAttr>(binary.getObjects()[0]).getObject().str());

  runtime::LaunchStep step{.codeObject = known->second,
                           .kernel = op.getKernelName().str()};
  auto readSize = [&](gpu::KernelDim3 size, std::array<uint32_t, 3> &extents) {
    std::array<Value, 3> values = {size.x, size.y, size.z};
    for (auto [value, extent] : llvm::zip_equal(values, extents)) {
      std::optional<int64_t> constant = integers.get(value);
      if (!constant || !llvm::isUInt<32>(*constant))
        return false;
      extent = *constant;
    }
    return true;
  };
  if (!readSize(op.getGridSizeOperandValues(), step.grid) ||
      !readSize(op.getBlockSizeOperandValues(), step.block))
    return refuse(op) << "its sizes are not 32-bit constants";

  for (Value operand : op.getKernelOperands()) {
    if (std::optional<int64_t> size = integers.get(operand);
        size && operand.getType().isInteger(32)) {
      step.arguments.push_back(
          runtime::Scalar{uint32_t(*size), sizeof(uint32_t)});
      continue;
    }
    if (!isa<LLVM::LLVMPointerType>(operand.getType()))
      return refuse(op) << "it passes " << operand.getType()
                        << ", not a pointer";
    FailureOr<Buffer> buffer = getBuffer(operand, op);
    if (failed(buffer))
      return failure();
    step.arguments.push_back(*buffer);
  }
  steps->push_back(std::move(step));
  return success();
}

static std::optional<int64_t> getByteShift(LLVM::GEPOp op,
                                           const plan::Evaluator &integers) {
  if (!op.getElemType().isInteger(8) || op.getIndices().size() != 1)
    return std::nullopt;
  if (op.getDynamicIndices().empty())
    return op.getRawConstantIndices().front();
  return integers.get(op.getDynamicIndices().front());
}

LogicalResult Extractor::readOp(Operation *op) {
  if (integers.step(op))
    return success();
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](gpu::LaunchFuncOp launch) { return readLaunch(launch); })
      .Case([&](gpu::MemcpyOp copy) { return readCopy(copy); })
      .Case([&](memref::ViewOp view) {
        return readAddress(op, integers.get(view.getByteShift()));
      })
      .Case([&](LLVM::GEPOp gep) {
        return readAddress(op, getByteShift(gep, integers));
      })
      .Case([&](memref::ReinterpretCastOp cast) { return readCast(cast); })
      .Case<memref::ExtractAlignedPointerAsIndexOp, arith::IndexCastOp,
            LLVM::IntToPtrOp>([&](auto) { return readAddress(op, 0); })
      // Steps run in order, which is all that tokens ask.
      .Case<memref::GetGlobalOp, gpu::WaitOp, func::ReturnOp>(
          [](auto) { return success(); })
      .Default([&](auto) -> LogicalResult {
        return refuse(op) << "it is neither a launch, a copy nor an address";
      });
}

LogicalResult Extractor::read(func::FuncOp entry, StringRef role,
                              SmallVector<Buffer> buffers,
                              std::vector<runtime::Step> &list) {
  for (Storage storage : {Storage::Constant, Storage::Persistent,
                          Storage::Workspace, Storage::StatusWord})
    buffers.push_back({.storage = storage});
  auto name = entry->getAttrOfType<FlatSymbolRefAttr>(role);
  auto function = name ? symbols.lookup<func::FuncOp>(name.getAttr()) : nullptr;
  if (!function || function.isExternal() ||
      function.getNumArguments() != buffers.size())
    return emitError(entry.getLoc()) << role << " must name a function of "
                                     << buffers.size() << " buffers";

  for (auto [argument, buffer] :
       llvm::zip_equal(function.getArguments(), buffers)) {
    std::optional<int64_t> bytes = getSizeBytes(argument);
    if (isDynamic(argument.getType()) && buffer.storage == Storage::Workspace) {
      bytes = dynamicWorkspaceBytes;
    } else if (isDynamic(argument.getType()) &&
               buffer.storage <= Storage::Result) {
      const runtime::TensorSpec &spec = buffer.storage == Storage::Argument
                                            ? plan.arguments[buffer.index].spec
                                            : plan.results[buffer.index];
      integers.setShape(argument, spec.shape);
      bytes = spec.getSizeBytes();
    }
    if (!bytes)
      return emitError(argument.getLoc())
             << argument.getType() << " is not a buffer of a fixed size";
    buffer.sizeBytes = *bytes;
    addresses[argument] = buffer;
    if (buffer.storage == Storage::Persistent)
      plan.persistentBytes = *bytes;
    if (buffer.storage == Storage::Workspace)
      plan.workspaceBytes = *bytes;
  }
  steps = &list;
  for (Operation &op : function.front())
    if (failed(readOp(&op)))
      return failure();
  return success();
}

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

/// Returns what `@f_sizes` does: the bytes of the workspace, then the dynamic
/// extents of the results. Replaces missing `extents` by the tuned ones.
static FailureOr<SmallVector<int64_t>>
computeSizes(func::FuncOp entry, ArrayRef<int64_t> &extents) {
  auto tuned = entry->getAttrOfType<DenseI64ArrayAttr>(kSizesAttrName);
  if (tuned && extents.empty())
    extents = tuned.asArrayRef();
  size_t count = 0;
  for (Type type : entry.getArgumentTypes())
    count += isDynamic(type) ? cast<ShapedType>(type).getNumDynamicDims() : 0;
  if (count != extents.size())
    return emitError(entry.getLoc())
           << "the arguments of @" << entry.getName() << " have " << count
           << " dynamic extents, but " << extents.size() << " are given";
  auto name = entry->getAttrOfType<FlatSymbolRefAttr>(kSizeFunctionAttrName);
  if (!name)
    return SmallVector<int64_t>{0};
  auto function =
      SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(entry, name);
  if (!function || function.isExternal() ||
      function.getNumArguments() != count || function.getNumResults() == 0)
    return emitError(entry.getLoc())
           << kSizeFunctionAttrName << " must name a function of " << count
           << " extents";

  plan::Evaluator integers;
  for (auto [argument, extent] : llvm::zip(function.getArguments(), extents))
    integers.set(argument, extent);
  for (Operation &op : function.front().without_terminator()) {
    auto assertion = dyn_cast<cf::AssertOp>(op);
    if (assertion && integers.get(assertion.getArg()).value_or(0) == 0)
      return emitError(entry.getLoc()) << assertion.getMsg();
    if (!assertion && !integers.step(&op))
      return refuse(&op) << "it is no arithmetic on sizes";
  }
  return llvm::map_to_vector(
      function.front().getTerminator()->getOperands(),
      [&](Value size) { return integers.get(size).value_or(-1); });
}

FailureOr<runtime::LaunchPlan>
autosched::extractSignature(func::FuncOp entry, ArrayRef<int64_t> extents) {
  FailureOr<StringRef> chip =
      getLoweredChip(entry->getParentOfType<ModuleOp>());
  if (failed(chip))
    return failure();
  FunctionType signature = getOriginalSignature(entry);
  if (!signature || signature.getNumInputs() != entry.getNumArguments())
    return emitError(entry.getLoc())
           << kSignatureAttrName << " must have one type for each argument";

  signature = getValueSignature(entry);
  FailureOr<SmallVector<int64_t>> sizes = computeSizes(entry, extents);
  if (failed(sizes))
    return failure();
  ArrayRef<int64_t> resultExtents = ArrayRef(*sizes).drop_front();
  signature =
      signature.clone(fillExtents(signature.getInputs(), extents),
                      fillExtents(signature.getResults(), resultExtents));

  runtime::LaunchPlan plan{.name = entry.getName().str(), .chip = chip->str()};
  for (auto [index, type] : llvm::enumerate(signature.getInputs())) {
    FailureOr<runtime::TensorSpec> spec = getTensorSpec(type, entry.getLoc());
    if (failed(spec))
      return failure();
    runtime::PlanArgument argument{.spec = *spec};
    argument.isParameter =
        entry.getArgAttr(index, kParameterAttrName) != nullptr;
    // Only the first element of a table is known to exist.
    if (entry.getArgAttr(index, kIndicesAttrName))
      argument.hints.maxInteger = 0;
    plan.arguments.push_back(argument);
  }
  for (Type type : signature.getResults()) {
    FailureOr<runtime::TensorSpec> spec = getResultSpec(type, entry.getLoc());
    if (failed(spec))
      return failure();
    plan.results.push_back(*spec);
  }
  return plan;
}

FailureOr<runtime::LaunchPlan>
autosched::extractLaunchPlan(ModuleOp module, StringRef name,
                             ArrayRef<int64_t> extents) {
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
  FailureOr<runtime::LaunchPlan> plan = extractSignature(entry, extents);
  if (failed(plan))
    return failure();

  SmallVector<Buffer> parameters, all;
  for (uint32_t index = 0; index < plan->arguments.size(); ++index) {
    all.push_back({Storage::Argument, index});
    if (plan->arguments[index].isParameter)
      parameters.push_back(all.back());
  }
  for (uint32_t index = 0; index < plan->results.size(); ++index)
    all.push_back({Storage::Result, index});

  Extractor extractor(module, *plan, computeSizes(entry, extents)->front());
  if (failed(
          extractor.read(entry, kOnceAttrName, parameters, plan->onceSteps)) ||
      failed(extractor.read(entry, kRunAttrName, all, plan->callSteps)) ||
      failed(readAssertions(entry, plan->assertions)))
    return failure();
  if (runtime::Status valid = plan->validate(); !valid)
    return emitError(entry.getLoc()) << valid.message();
  return plan;
}
