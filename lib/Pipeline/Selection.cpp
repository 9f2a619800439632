//===- Selection.cpp - Keeps part of a module from the stages -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Selection.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Functions.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"

using namespace mlir;
using namespace autosched;

static constexpr StringLiteral kCompileAttrName = "autosched.compile";

void Selection::getDependentDialects(DialectRegistry &registry) {
  registry.insert<bufferization::BufferizationDialect, func::FuncDialect>();
}

/// Whether `op` is opted in or out. The bare name opts in.
static std::optional<bool> getMark(Operation *op) {
  Attribute mark = op->getAttr(kCompileAttrName);
  if (auto flag = dyn_cast_if_present<BoolAttr>(mark))
    return flag.getValue();
  return mark ? std::optional(true) : std::nullopt;
}

static LogicalResult checkMark(Operation *op) {
  Attribute mark = op->getAttr(kCompileAttrName);
  if (mark && !isa<BoolAttr, UnitAttr>(mark))
    return emitError(op->getLoc())
           << kCompileAttrName << " must be true or false, but is " << mark;
  if (mark && !isa<ModuleOp, func::FuncOp>(op))
    return emitError(op->getLoc())
           << kCompileAttrName << " belongs on a func.func or the module";
  return success();
}

static SmallVector<Operation *> getUsedSymbols(Operation *user,
                                               SymbolTable &symbols) {
  SmallVector<Operation *> used;
  for (StringAttr name : getReferencedSymbols(user))
    if (Operation *symbol = symbols.lookup(name))
      used.push_back(symbol);
  return used;
}

static func::FuncOp declare(func::FuncOp function) {
  auto declaration = func::FuncOp::create(function.getLoc(), function.getName(),
                                          function.getFunctionType());
  declaration.setVisibility(function.getVisibility());
  return declaration;
}

/// Tasks and their schedules come from an earlier run of the first stages.
static bool isCompiled(Operation *op, bool byDefault) {
  if (auto sequence = dyn_cast<transform::NamedSequenceOp>(op))
    return sequence.getName().ends_with("_schedule");
  auto function = dyn_cast<func::FuncOp>(op);
  return function && !function.isExternal() &&
         (op->hasAttr(kTaskAttrName) || getMark(op).value_or(byDefault));
}

LogicalResult Selection::setAside(ModuleOp module, StringRef entry) {
  auto ops = llvm::to_vector(llvm::make_pointer_range(module));
  if (!getMark(module) && llvm::none_of(ops, getMark))
    return success();
  if (failed(checkMark(module)) ||
      llvm::any_of(ops, [](Operation *op) { return failed(checkMark(op)); }))
    return failure();
  if (entry.empty()) {
    bool isAnyOptedIn =
        llvm::any_of(ops, [](Operation *op) { return getMark(op) == true; });
    split(module, getMark(module).value_or(!isAnyOptedIn));
    return success();
  }

  auto function = module.lookupSymbol<func::FuncOp>(entry);
  // The first stage refuses a name that is no function's.
  if (!function)
    return success();
  if (getMark(function) == false)
    return emitError(function.getLoc())
           << "the entry @" << entry << " is marked " << kCompileAttrName
           << " = false";
  eraseUnreachable(module,
                   [&](func::FuncOp other) { return other != function; });
  split(module, /*byDefault=*/true);
  return success();
}

/// Moves aside what is not compiled. Each half keeps a stand-in for the symbols
/// that it uses of the other. `byDefault` is the mark of a function without
/// one.
void Selection::split(ModuleOp module, bool byDefault) {
  auto ops = llvm::to_vector(llvm::make_pointer_range(module));
  SymbolTable symbols(module);
  SetVector<Operation *> needed;
  DenseSet<Operation *> usedOutside;
  for (Operation *op : ops) {
    if (isCompiled(op, byDefault))
      needed.insert(op);
    else
      usedOutside.insert_range(getUsedSymbols(op, symbols));
  }
  // What a compiled function calls is compiled with it, unless it is opted out.
  auto isOpaque = [](Operation *op) {
    auto function = dyn_cast<func::FuncOp>(op);
    return function && (function.isExternal() || getMark(op) == false);
  };
  for (size_t next = 0; next < needed.size(); ++next)
    if (!isOpaque(needed[next]))
      needed.insert_range(getUsedSymbols(needed[next], symbols));

  aside = ModuleOp::create(module.getLoc());
  for (Operation *op : ops) {
    auto function = dyn_cast<func::FuncOp>(op);
    if (!isCompiled(op, byDefault)) {
      if (needed.contains(op)) {
        Operation *standIn = isOpaque(op) ? declare(function) : op->clone();
        if (function)
          cast<func::FuncOp>(standIn).setPrivate();
        OpBuilder(op).insert(standIn);
        imported.insert(SymbolTable::getSymbolName(op));
      }
      op->moveBefore(aside->getBody(), aside->getBody()->end());
    } else if (function && usedOutside.contains(op)) {
      aside->push_back(declare(function));
      exported.insert(function.getNameAttr());
      function.setPublic();
    }
  }
}

/// Gives `caller` a body that calls `callee`, converting between tensors and
/// memrefs where their types differ.
static void emitForwarding(func::FuncOp caller, func::FuncOp callee) {
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(caller.getLoc(), caller.addEntryBlock());
  auto convert = [&](ValueRange values, TypeRange types, bool areResults) {
    SmallVector<Value> converted(values);
    for (auto [value, type] : llvm::zip_equal(converted, types)) {
      if (value.getType() == type)
        continue;
      // Bufferization could not copy a tensor with no rank to protect it.
      bool isWritable = areResults || isa<UnrankedTensorType>(type);
      if (isa<TensorType>(type))
        value = bufferization::ToTensorOp::create(builder, type, value,
                                                  /*restrict=*/true,
                                                  /*writable=*/isWritable);
      else
        value = bufferization::ToBufferOp::create(builder, type, value,
                                                  /*read_only=*/!areResults);
    }
    return converted;
  };
  auto call = func::CallOp::create(builder, callee,
                                   convert(caller.getArguments(),
                                           callee.getArgumentTypes(),
                                           /*areResults=*/false));
  func::ReturnOp::create(
      builder,
      convert(call.getResults(), caller.getResultTypes(), /*areResults=*/true));
}

/// Gives `symbol` a name that neither module has.
static void rename(Operation *symbol, const Twine &wanted, SymbolTable &symbols,
                   ModuleOp other) {
  std::string name = wanted.str();
  for (unsigned count = 0; symbols.lookup(name) || other.lookupSymbol(name);
       ++count)
    name = (wanted + "_" + Twine(count)).str();
  // It fails only for uses inside ops of unknown dialects, which are aside.
  std::ignore = symbols.rename(symbol, name);
}

/// `outside` and `inside` have one name. Leaves it to `outside`, or erases
/// that.
void Selection::bridge(Operation *outside, Operation *inside,
                       SymbolTable &symbols) {
  StringAttr name = SymbolTable::getSymbolName(outside);
  auto original = dyn_cast<func::FuncOp>(outside);
  auto compiled = dyn_cast<func::FuncOp>(inside);
  bool isExported = exported.contains(name);
  // A copy that was compiled, such as a `gpu.module`, stays beside its
  // original.
  bool isShared = imported.contains(name) &&
                  inside->getName() == outside->getName() &&
                  (!compiled || compiled.isExternal());
  if (!isExported && !isShared)
    return rename(inside, name.getValue(), symbols, *aside);

  if (compiled && compiled.getFunctionType() != original.getFunctionType()) {
    rename(inside, name.getValue() + "_buffers", symbols, *aside);
    return isExported ? emitForwarding(original, compiled)
                      : emitForwarding(compiled, original);
  }
  if (isShared)
    return symbols.erase(inside);
  compiled.setVisibility(original.getVisibility());
  outside->erase();
}

void Selection::restore(ModuleOp module) {
  if (!aside)
    return;
  SymbolTable symbols(module);
  for (Operation &op : llvm::make_early_inc_range(*aside))
    if (auto name =
            op.getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()))
      if (Operation *namesake = symbols.lookup(name))
        bridge(&op, namesake, symbols);
  if (!aside->getOps<transform::NamedSequenceOp>().empty())
    module->setAttr(transform::TransformDialect::kWithNamedSequenceAttrName,
                    UnitAttr::get(module.getContext()));
  auto &ops = module.getBody()->getOperations();
  ops.splice(ops.begin(), aside->getBody()->getOperations());
}
