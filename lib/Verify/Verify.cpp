//===- Verify.cpp - Checks kernels, launches and binaries -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "autosched/Device/Options.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Runtime/Errata.h"
#include "autosched/Verify/Passes.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace autosched;

FunctionOpInterface autosched::getCallee(Operation *op) {
  auto call = dyn_cast<CallOpInterface>(op);
  if (!call)
    return nullptr;
  auto callee =
      dyn_cast_if_present<FunctionOpInterface>(call.resolveCallable());
  return callee && !callee.isExternal() ? callee : nullptr;
}

KernelCode::KernelCode(gpu::GPUFuncOp kernel) : kernel(kernel) {
  functions.insert(kernel);
  for (size_t i = 0; i < functions.size(); ++i)
    functions[i]->walk([&](Operation *op) {
      if (FunctionOpInterface callee = getCallee(op))
        functions.insert(callee);
    });
}

void KernelCode::walk(function_ref<void(Operation *)> visit) const {
  for (Operation *function : functions)
    function->walk<WalkOrder::PreOrder>(visit);
}

/// A block or grid size. An extent that is not known is 1, which breaks
/// nothing.
using Dim3 = std::array<int64_t, 3>;

static Dim3 toDim3(std::optional<ArrayRef<int32_t>> known) {
  return known ? Dim3{(*known)[0], (*known)[1], (*known)[2]} : Dim3{1, 1, 1};
}

static int64_t multiply(int64_t lhs, int64_t rhs) {
  int64_t product = 0;
  return llvm::MulOverflow(lhs, rhs, product) ? INT64_MAX : product;
}

static void checkSizes(Dim3 block, Dim3 grid, Operation *op,
                       const Device &device,
                       SmallVectorImpl<Finding> &findings) {
  constexpr Limit kThreads[] = {Limit::ThreadsX, Limit::ThreadsY,
                                Limit::ThreadsZ};
  constexpr Limit kGrid[] = {Limit::GridX, Limit::GridY, Limit::GridZ};
  auto check = [&](Limit limit, int64_t value, int64_t bound) {
    if (value > bound)
      findings.push_back({{limit, value, bound}, op});
    return value <= bound;
  };
  bool totalFits =
      check(Limit::Threads, multiply(multiply(block[0], block[1]), block[2]),
            device.maxThreads);
  for (int axis = 0; axis < 3; ++axis) {
    if (totalFits)
      check(kThreads[axis], block[axis], device.maxThreadsPerAxis[axis]);
    if (check(kGrid[axis], grid[axis], device.maxGrid[axis]))
      check(Limit::GridThreads, multiply(grid[axis], block[axis]),
            device.maxGridThreadsPerAxis);
  }
}

static LogicalResult checkPositive(Dim3 block, Dim3 grid, Operation *op) {
  int64_t least = std::min(*llvm::min_element(block), *llvm::min_element(grid));
  if (least < 1)
    return emitError(op->getLoc(), "workgroup and grid sizes must be positive, "
                                   "but one is ")
           << least;
  return success();
}

static FailureOr<SmallVector<Finding>> inspectKernel(gpu::GPUFuncOp kernel,
                                                     const Device &device) {
  KernelCode code(kernel);
  Dim3 block = toDim3(kernel.getKnownBlockSize()),
       grid = toDim3(kernel.getKnownGridSize());
  FailureOr<int64_t> ldsBytes = measureLds(code);
  if (failed(ldsBytes) || failed(checkPositive(block, grid, kernel)))
    return failure();

  SmallVector<Finding> findings;
  if (*ldsBytes > device.ldsBytes)
    findings.push_back({{Limit::LdsBytes, *ldsBytes, device.ldsBytes}, kernel});
  checkSizes(block, grid, kernel, device, findings);
  if (Attribute attr = kernel->getAttr(kVirtualThreadsAttrName)) {
    std::optional<int64_t> count = getConstantIntValue(attr);
    if (!count)
      return emitError(kernel.getLoc())
             << kVirtualThreadsAttrName << " must be an integer, but is "
             << attr;
    if (*count > device.maxVirtualThreads)
      findings.push_back(
          {{Limit::VirtualThreads, *count, device.maxVirtualThreads}, kernel});
  }
  checkAccesses(code, device, findings);
  checkBarriers(code, findings);
  checkMatrixInstructions(code, device, findings);
  return findings;
}

FailureOr<SmallVector<Violation>> autosched::checkKernel(gpu::GPUFuncOp kernel,
                                                         const Device &device) {
  FailureOr<SmallVector<Finding>> findings = inspectKernel(kernel, device);
  if (failed(findings))
    return failure();
  return llvm::map_to_vector(
      *findings, [](const Finding &finding) { return finding.violation; });
}

static LogicalResult report(ArrayRef<Finding> findings, StringRef kernel,
                            const Device &device) {
  for (const auto &[violation, op] : findings) {
    InFlightDiagnostic error = emitError(op->getLoc());
    error << violation.getMessage(device) << " in @" << kernel;
    error.getUnderlyingDiagnostic()->getMetadata().emplace_back(
        DenseI64ArrayAttr::get(
            op->getContext(),
            {int64_t(violation.limit), violation.value, violation.bound}));
  }
  return success(findings.empty());
}

std::optional<Violation> autosched::getViolation(Diagnostic &error) {
  for (const DiagnosticArgument &entry : error.getMetadata())
    if (entry.getKind() ==
        DiagnosticArgument::DiagnosticArgumentKind::Attribute)
      if (auto numbers = dyn_cast<DenseI64ArrayAttr>(entry.getAsAttribute()))
        return Violation{Limit(numbers[0]), numbers[1], numbers[2]};
  return std::nullopt;
}

/// Returns the constant ones of a launch's `sizes`. Those that the kernel
/// states have been checked with it, and need only agree: HIP silently launches
/// the block size that was compiled in.
static FailureOr<Dim3> getLaunchSizes(gpu::LaunchFuncOp launch,
                                      gpu::KernelDim3 sizes,
                                      DenseI32ArrayAttr known) {
  Dim3 extents = {1, 1, 1};
  for (auto [axis, size] :
       llvm::enumerate(std::array{sizes.x, sizes.y, sizes.z})) {
    std::optional<int64_t> constant = getConstantIntValue(size);
    if (known && constant && *constant != known[axis])
      return emitError(launch.getLoc(), "launch has a size of ")
             << *constant << " along " << "xyz"[axis] << ", but its kernel "
             << "states " << known[axis];
    extents[axis] = known ? known[axis] : constant.value_or(1);
  }
  return extents;
}

static LogicalResult verifyLaunch(gpu::LaunchFuncOp launch,
                                  const Device &device,
                                  SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
      launch, launch.getKernel());
  DenseI32ArrayAttr knownBlock, knownGrid;
  if (kernel) {
    knownBlock = kernel.getKnownBlockSizeAttr();
    knownGrid = kernel.getKnownGridSizeAttr();
  }
  FailureOr<Dim3> block =
      getLaunchSizes(launch, launch.getBlockSizeOperandValues(), knownBlock);
  FailureOr<Dim3> grid =
      getLaunchSizes(launch, launch.getGridSizeOperandValues(), knownGrid);
  if (failed(block) || failed(grid))
    return failure();

  SmallVector<Finding> findings;
  if (!knownBlock || !knownGrid) {
    if (failed(checkPositive(*block, *grid, launch)))
      return failure();
    checkSizes(*block, *grid, launch, device, findings);
  }
  Value dynamicLds = launch.getDynamicSharedMemorySize();
  if (int64_t extra =
          dynamicLds ? getConstantIntValue(dynamicLds).value_or(0) : 0) {
    FailureOr<int64_t> fixed = kernel ? measureLds(KernelCode(kernel)) : 0;
    if (failed(fixed))
      return failure();
    int64_t total = *fixed + extra;
    if (total > device.ldsBytes)
      findings.push_back({{Limit::LdsBytes, total, device.ldsBytes}, launch});
  }
  return report(findings, launch.getKernelName(), device);
}

static LogicalResult verifyBinary(gpu::BinaryOp binary, const Device &device) {
  bool isValid = true;
  for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>()) {
    auto kernels = readResources(object.getObject(), device);
    if (!kernels)
      return emitError(binary.getLoc(), "cannot verify the object of @")
             << binary.getName() << ": " << toString(kernels.takeError());
    if (runtime::Status clear =
            runtime::checkErrata(object.getObject().getValue());
        !clear)
      return emitError(binary.getLoc())
             << clear.message() << " of @" << binary.getName();
    for (const auto &[name, resources] : *kernels)
      for (Violation violation : checkResources(resources, device))
        isValid &= succeeded(report({{violation, binary}}, name, device));
  }
  return success(isValid);
}

LogicalResult autosched::verifyLimits(Operation *root, const Device &device) {
  SymbolTableCollection symbols;
  bool isValid = true;
  root->walk([&](Operation *op) {
    if (auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
        kernel && kernel.isKernel()) {
      FailureOr<SmallVector<Finding>> findings = inspectKernel(kernel, device);
      isValid &= succeeded(findings) &&
                 succeeded(report(*findings, kernel.getName(), device));
    } else if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op)) {
      isValid &= succeeded(verifyLaunch(launch, device, symbols));
    } else if (auto binary = dyn_cast<gpu::BinaryOp>(op)) {
      isValid &= succeeded(verifyBinary(binary, device));
    }
  });
  return success(isValid);
}

namespace autosched {
#define GEN_PASS_DEF_VERIFYPASS
#include "autosched/Verify/Passes.h.inc"

namespace {
struct VerifyPass : impl::VerifyPassBase<VerifyPass> {
  using Base::Base;
  friend DeviceOptions;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(DeviceOptions::of(*this).applyTo(module)) ||
        failed(verifyLimits(module, *getDevice(module))))
      signalPassFailure();
  }
};
} // namespace
} // namespace autosched
