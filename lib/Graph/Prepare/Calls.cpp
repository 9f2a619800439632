//===- Calls.cpp - Selects the entry function and inlines calls -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/MemRefs/Aliases.h"
#include "Steps.h"
#include "Supported.h"
#include "autosched/Graph/Functions.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace autosched;

LogicalResult autosched::keepEntry(ModuleOp module, StringRef entry) {
  auto kept = module.lookupSymbol<func::FuncOp>(entry);
  if (!kept || !isHostFunction(kept)) {
    auto names =
        llvm::map_to_vector(getHostFunctions(module),
                            [](func::FuncOp other) { return other.getName(); });
    return emitError(module.getLoc())
           << "no function named '" << entry << "'; the module defines "
           << (names.empty() ? "none" : llvm::join(names, ", "));
  }
  kept.setPublic();
  eraseUnreachable(module, [&](func::FuncOp other) { return other != kept; });
  return success();
}

static bool shouldInline(func::CallOp call, func::FuncOp callee,
                         bool leadsToMemRefLinalg) {
  if (!isHostFunction(callee) || !callee.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(callee.front().back()) || call.getNoInline() ||
      callee.getNoInline())
    return false;
  return leadsToMemRefLinalg ||
         llvm::any_of(call.getOperandTypes(), llvm::IsaPred<TensorType>) ||
         llvm::any_of(call.getResultTypes(), llvm::IsaPred<TensorType>) ||
         call->getParentOfType<linalg::LinalgOp>();
}

/// Replaces `call` with the body of `callee`, and returns the calls in the
/// copy.
static SmallVector<func::CallOp> inlineCall(func::CallOp call,
                                            func::FuncOp callee) {
  IRRewriter rewriter(call);
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getOperands());
  SmallVector<func::CallOp> calls;
  for (Operation &op : callee.front().without_terminator())
    rewriter.clone(op, mapping)->walk([&](func::CallOp nested) {
      calls.push_back(nested);
    });
  rewriter.replaceOp(call,
                     llvm::map_to_vector(
                         callee.front().back().getOperands(),
                         [&](Value result) { return mapping.lookup(result); }));
  return calls;
}

static SmallVector<func::CallOp> getCalls(func::FuncOp function) {
  SmallVector<func::CallOp> calls;
  function.walk([&](func::CallOp call) { calls.push_back(call); });
  return calls;
}

/// Returns the functions from which no recursion is reached, callees first.
static SetVector<Operation *> sortByCalls(ModuleOp module,
                                          SymbolTable &symbols) {
  SetVector<Operation *> sorted;
  DenseMap<Operation *, SmallVector<Operation *>> callers;
  DenseMap<Operation *, size_t> pending;
  for (auto function : module.getOps<func::FuncOp>()) {
    for (func::CallOp call : getCalls(function)) {
      callers[symbols.lookup(call.getCallee())].push_back(function);
      ++pending[function];
    }
    if (!pending.contains(function))
      sorted.insert(function);
  }
  for (size_t next = 0; next < sorted.size(); ++next)
    for (Operation *caller : callers[sorted[next]])
      if (--pending[caller] == 0)
        sorted.insert(caller);
  return sorted;
}

/// Returns those of `functions`, callees first, that reach linalg on memrefs.
/// Only inlining shows which of their arguments alias.
static DenseSet<Operation *> findMemRefLinalg(ArrayRef<Operation *> functions,
                                              SymbolTable &symbols) {
  DenseSet<Operation *> found;
  for (Operation *function : functions)
    function->walk([&](Operation *op) {
      auto call = dyn_cast<func::CallOp>(op);
      if (call ? found.contains(symbols.lookup(call.getCallee()))
               : isLinalgOnMemRefs(op))
        found.insert(function);
    });
  return found;
}

/// A few nested calls can stand for more ops than memory holds, so they are
/// counted before any is inlined. Callees come first in `functions`.
static LogicalResult
checkInlinedSizes(ArrayRef<Operation *> functions,
                  function_ref<func::FuncOp(Operation *)> getInlinedCallee) {
  DenseMap<Operation *, int64_t> sizes;
  for (Operation *function : functions) {
    int64_t size = 0;
    function->getRegion(0).walk([&](Operation *op) {
      func::FuncOp callee = getInlinedCallee(op);
      size += callee ? sizes.lookup(callee) : !isa<func::ReturnOp>(op);
    });
    if (size > kMaxOps)
      return emitError(function->getLoc())
             << "with its calls inlined, @"
             << cast<func::FuncOp>(function).getName()
             << " has more ops than the limit of " << kMaxOps;
    sizes[function] = size;
  }
  return success();
}

LogicalResult autosched::inlineCalls(ModuleOp module) {
  SymbolTable symbols(module);
  SetVector<Operation *> finite = sortByCalls(module, symbols);
  DenseSet<Operation *> onMemRefs =
      findMemRefLinalg(finite.getArrayRef(), symbols);
  auto getInlinedCallee = [&](Operation *op) -> func::FuncOp {
    auto call = dyn_cast<func::CallOp>(op);
    if (!call)
      return nullptr;
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    return finite.contains(callee) &&
                   shouldInline(call, callee, onMemRefs.contains(callee))
               ? callee
               : nullptr;
  };
  if (failed(checkInlinedSizes(finite.getArrayRef(), getInlinedCallee)))
    return failure();

  // Callers first: a function that is only ever inlined is then copied as it
  // was written, and never grows itself.
  auto order = llvm::filter_to_vector(
      getHostFunctions(module),
      [&](func::FuncOp function) { return !finite.contains(function); });
  for (Operation *function : llvm::reverse(finite))
    order.push_back(cast<func::FuncOp>(function));

  DenseSet<Operation *> inlined, called;
  module.walk([&](func::ConstantOp address) {
    called.insert(symbols.lookup(address.getValue()));
  });
  auto isGone = [&](func::FuncOp function) {
    return function.isPrivate() && inlined.contains(function) &&
           !called.contains(function);
  };
  for (func::FuncOp function : order) {
    if (isGone(function))
      continue;
    SmallVector<func::CallOp> worklist = getCalls(function);
    while (!worklist.empty()) {
      func::CallOp call = worklist.pop_back_val();
      if (func::FuncOp callee = getInlinedCallee(call)) {
        inlined.insert(callee);
        worklist.append(inlineCall(call, callee));
      } else {
        called.insert(symbols.lookup(call.getCallee()));
      }
    }
  }
  eraseUnreachable(module, isGone);
  return success();
}
