//===- OutlineKernels.cpp - Replaces a task's kernels by launches ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/View.h"
#include "../Steps/Builders.h"
#include "../Steps/Grid.h"
#include "Kernel.h"
#include "LoadAhead.h"
#include "Scatters.h"
#include "Unpacking/Unpacking.h"
#include "autosched/Graph/Marks.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace autosched;

static void eraseDeadOps(RewriterBase &rewriter, Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op) || (isa<KernelOp>(op) && op.use_empty()))
      rewriter.eraseOp(&op);
}

static bool isInMemory(Value tensor) {
  return isa<BlockArgument>(tensor) ||
         isa<KernelOp, LaunchOp, ScatterOp>(tensor.getDefiningOp()) ||
         (matchPattern(tensor, m_Constant()) && !isUniform(tensor));
}

/// Makes `use` take a copy of its tensor, which is made at the insertion point.
static linalg::LinalgOp insertCopy(RewriterBase &rewriter, OpOperand &use) {
  Value tensor = use.get();
  Value empty =
      createEmpty(rewriter, tensor.getLoc(),
                  cast<RankedTensorType>(tensor.getType()), getExtents(tensor));
  auto copy = linalg::CopyOp::create(rewriter, tensor.getLoc(), tensor, empty);
  use.set(copy.getResult(0));
  return copy;
}

/// Makes a kernel write the tensor in `use`.
static LogicalResult materialize(RewriterBase &rewriter, OpOperand &use,
                                 int64_t threads) {
  Value tensor = use.get();
  if (!isa<TensorType>(tensor.getType()) || isInMemory(tensor))
    return success();
  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  if (!op && !getLazySources(tensor))
    return tensor.getDefiningOp()->emitError()
           << tensor.getDefiningOp()->getName()
           << " cannot be part of a kernel; run --autosched-prepare first";
  if (!op) {
    rewriter.setInsertionPointAfterValue(tensor);
    op = insertCopy(rewriter, use);
  }
  Location loc = op.getLoc();
  llvm::Expected<linalg::GenericOp> mapped =
      mapToThreads(rewriter, op, threads);
  if (!mapped)
    return emitError(loc, llvm::toString(mapped.takeError()));
  absorbViews(rewriter, (*mapped)->getParentOfType<KernelOp>());
  // A view that has other users is not absorbed, and needs a copy of its own.
  return materialize(rewriter, use, threads);
}

static bool needsMemory(OpOperand &use) {
  if (auto scatter = dyn_cast<ScatterOp>(use.getOwner()))
    return &use == &scatter.getValuesMutable() ||
           (&use == &scatter.getDestMutable() &&
            !use.get().getDefiningOp<tensor::EmptyOp>());
  return isa<func::ReturnOp, tensor::ExtractOp, LaunchOp>(use.getOwner());
}

/// Returns a use of a tensor that has to be in memory and is not, if any.
static OpOperand *findPendingUse(func::FuncOp task) {
  OpOperand *pending = nullptr;
  task.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      if (!isa<TensorType>(value.getType()) || isInMemory(value) ||
          value.getParentRegion() != &task.getBody())
        continue;
      if (needsMemory(use) || !getLazySources(value))
        pending = &use;
    }
  });
  return pending;
}

/// Scalars are computed again in each kernel that uses them.
static LogicalResult checkScalars(func::FuncOp task) {
  for (BlockArgument argument : task.getArguments())
    if (!isa<RankedTensorType, IndexType>(argument.getType()) &&
        !argument.use_empty())
      return task.emitError() << "argument " << argument.getArgNumber()
                              << " of the task is not a tensor";
  for (Operation &op : task.front())
    if (!isa<KernelOp, linalg::LinalgOp>(op) && !isMemoryEffectFree(&op))
      return op.emitError() << op.getName() << " cannot be part of a kernel";
  return success();
}

static std::string getKernelName(func::FuncOp task, SymbolTable &symbols) {
  std::string name = task.getName().str();
  for (unsigned number = 1;
       symbols.lookup(name + "_module") || (number > 1 && symbols.lookup(name));
       ++number)
    name = llvm::formatv("{0}_kernel{1}", task.getName(), number);
  return name;
}

/// A launch that takes no sizes runs only once if it reads only parameters.
static void dropUnusedSizes(LaunchOp launch) {
  auto function = SymbolTable::lookupNearestSymbolFrom<gpu::GPUFuncOp>(
      launch, launch.getKernel());
  unsigned count = getSizeArguments(launch).size();
  if (count == 0 || !function || launch.getWorkgroups() || isDynamic(launch))
    return;
  unsigned first = function.getNumArguments() - count;
  if (!llvm::all_of(function.getArguments().slice(first, count),
                    [](Value size) { return size.use_empty(); }))
    return;
  function.front().eraseArguments(first, count);
  function.setType(FunctionType::get(
      launch.getContext(), function.getArgumentTypes().take_front(first), {}));
  launch.getInputsMutable().erase(launch.getInputs().size() - count, count);
  launch.removeShapesAttr();
}

/// The scatters that the kernel stores go with it.
static void replaceByLaunch(RewriterBase &rewriter, KernelOp kernel,
                            EmittedKernel &emitted) {
  SmallVector<Value> tensors, operands;
  SmallVector<AffineMap> shapes;
  for (auto [tensor, tie] : getOutputs(kernel)) {
    tensors.push_back(tensor);
    shapes.push_back(getSizeMap(kernel, getExtents(tensor)));
    if (tie)
      operands.push_back(tie);
  }
  IntegerAttr tied;
  if (!operands.empty())
    tied = rewriter.getI32IntegerAttr(int32_t(operands.size()));
  llvm::append_range(operands, emitted.inputs);
  llvm::append_range(operands, getSizeArguments(kernel));
  AffineMapAttr workgroups;
  if (std::optional<AffineMap> grid = kernel.getDynamicGrid())
    workgroups = AffineMapAttr::get(
        getSizeMap(kernel, multiply(grid->getResults(), kernel.getContext())));
  bool hasShapes = llvm::any_of(
      tensors, [](Value tensor) { return isDynamic(tensor.getType()); });

  rewriter.setInsertionPoint(kernel);
  auto module = emitted.function->getParentOfType<gpu::GPUModuleOp>();
  auto launch = LaunchOp::create(
      rewriter, kernel.getLoc(), ValueRange(tensors).getTypes(),
      SymbolRefAttr::get(module.getSymNameAttr(),
                         SymbolRefAttr::get(emitted.function.getNameAttr())),
      operands, workgroups,
      hasShapes ? rewriter.getAffineMapArrayAttr(shapes) : nullptr, tied);
  rewriter.replaceAllUsesWith(tensors, launch.getResults());
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(*kernel->getBlock())))
    if (auto scatter = dyn_cast<ScatterOp>(op);
        scatter && scatter.getValues().getDefiningOp() == kernel)
      rewriter.eraseOp(scatter);
  rewriter.eraseOp(kernel);
}

LogicalResult autosched::outlineKernels(func::FuncOp task,
                                        SymbolTable &symbols) {
  IRRewriter rewriter(task.getContext());
  if (!task.getBody().hasOneBlock())
    return task.emitError("a task must have exactly one block");
  FailureOr<Device> device = getDevice(task);
  if (failed(device))
    return failure();
  Block &body = task.front();
  eraseDeadOps(rewriter, body);
  for (KernelOp kernel : body.getOps<KernelOp>())
    absorbViews(rewriter, kernel);
  int64_t threads = std::min(kDefaultThreads, device->maxThreads);
  while (OpOperand *use = findPendingUse(task)) {
    if (failed(materialize(rewriter, *use, threads)))
      return failure();
    eraseDeadOps(rewriter, body);
  }
  for (ScatterOp scatter : body.getOps<ScatterOp>()) {
    if (isStoredByKernel(scatter))
      continue;
    rewriter.setInsertionPoint(scatter);
    insertCopy(rewriter, scatter.getValuesMutable());
    if (failed(materialize(rewriter, scatter.getValuesMutable(), threads)))
      return failure();
  }
  if (failed(checkScalars(task)))
    return failure();

  bool unpacks = llvm::any_of(
      body, [](Operation &op) { return op.hasAttr(kUnpacksAttrName); });
  for (KernelOp kernel : llvm::to_vector(body.getOps<KernelOp>())) {
    if (failed(checkKernel(kernel, *device)))
      return failure();
    if (kernel.getDynamicGrid() && (kernel.getGroup() || kernel.getDies()))
      flattenGrid(rewriter, kernel);
    insertConversions(rewriter, kernel, *device);
    insertBarriers(rewriter, kernel);
    shareLds(rewriter, kernel, &*device);
    expandProducts(rewriter, kernel, *device);
    std::string name = getKernelName(task, symbols);
    rewriter.setInsertionPoint(task);
    auto module =
        gpu::GPUModuleOp::create(rewriter, kernel.getLoc(), name + "_module");
    symbols.insert(module);
    rewriter.setInsertionPointToStart(module.getBody());
    EmittedKernel emitted = emitKernel(rewriter, kernel, name, *device);
    simplifyKernel(rewriter, emitted.function);
    if (unpacks)
      simplifyUnpacking(rewriter, emitted.function, *device);
    moveLoadsAhead(rewriter, emitted.function, *device);

    replaceByLaunch(rewriter, kernel, emitted);
  }
  eraseDeadOps(rewriter, body);
  llvm::for_each(body.getOps<LaunchOp>(), dropUnusedSizes);
  return success();
}
