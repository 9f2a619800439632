//===- Convention.cpp - The calling convention of a lowered module --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Plan/Convention.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Marks.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace autosched;

bool autosched::isBufferType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    if (tensor.getEncoding())
      return false;
    type = tensor.getElementType();
  }
  return type.isIntOrIndexOrFloat() || isa<ComplexType>(type);
}

MemRefType autosched::getBufferType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return MemRefType::get(tensor.getShape(), tensor.getElementType());
  return MemRefType::get({}, type);
}

static int64_t getElementBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getElementBytes(complex.getElementType());
  if (type.isIndex())
    return sizeof(int64_t);
  return llvm::PowerOf2Ceil(llvm::divideCeil(type.getIntOrFloatBitWidth(), 8));
}

std::optional<int64_t> autosched::getSizeBytes(MemRefType type) {
  std::optional<int64_t> bytes = getElementBytes(type.getElementType());
  for (int64_t extent : type.getShape())
    if (bytes)
      bytes = llvm::checkedMul(*bytes, extent);
  return bytes;
}

FailureOr<runtime::TensorSpec> autosched::getTensorSpec(Type type,
                                                        Location loc) {
  if (!isBufferType(type) || !getBufferType(type).hasStaticShape())
    return emitError(loc) << "only scalars and statically shaped tensors can "
                             "be passed to a function or returned, not "
                          << type;
  MemRefType buffer = getBufferType(type);
  Type element = buffer.getElementType();
  if (auto integer = dyn_cast<IntegerType>(element))
    element = IntegerType::get(type.getContext(), integer.getWidth());
  std::string name;
  llvm::raw_string_ostream(name) << element;
  std::optional<runtime::ElementType> known = runtime::parseElementType(name);
  if (!known)
    return emitError(loc) << "the runtime has no tensors of " << element;

  runtime::TensorSpec spec{*known, buffer.getShape().vec()};
  if (runtime::Status valid = spec.validate(); !valid)
    return emitError(loc) << valid.message();
  return spec;
}

FailureOr<runtime::TensorSpec> autosched::getResultSpec(Type type,
                                                        Location loc) {
  if (!isDynamic(type))
    return getTensorSpec(type, loc);
  auto shaped = cast<ShapedType>(type);
  SmallVector<int64_t> ones(shaped.getRank(), 1);
  FailureOr<runtime::TensorSpec> spec = getTensorSpec(shaped.clone(ones), loc);
  if (succeeded(spec))
    spec->shape = shaped.getShape().vec();
  return spec;
}

FailureOr<StringRef> autosched::getLoweredChip(ModuleOp module) {
  auto version = module->getAttrOfType<IntegerAttr>(kVersionAttrName);
  if (version && version.getValue().getLimitedValue() > kFormatVersion)
    return emitError(module.getLoc())
           << "the module is in format version "
           << version.getValue().getLimitedValue()
           << ", but this release reads only up to version " << kFormatVersion;
  auto chip = module->getAttrOfType<StringAttr>(kChipAttrName);
  if (!version || !chip)
    return emitError(module.getLoc())
           << "the module is not lowered; compile it with "
              "autosched-opt --autosched first";
  return chip.getValue();
}

SmallVector<func::FuncOp> autosched::getEntryFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic() && getOriginalSignature(function);
      });
}

FailureOr<func::FuncOp> autosched::findEntryFunction(ModuleOp module,
                                                     StringRef name) {
  SmallVector<func::FuncOp> entries = getEntryFunctions(module);
  for (func::FuncOp entry : entries)
    if (entry.getName() == name)
      return entry;
  InFlightDiagnostic error = emitError(module.getLoc())
                             << "no public function is named '" << name << "'";
  for (func::FuncOp entry : entries)
    error << (entry == entries.front() ? "; the module has " : ", ")
          << entry.getName();
  return error;
}

FunctionType autosched::getOriginalSignature(func::FuncOp entry) {
  auto signature = entry->getAttrOfType<TypeAttr>(kSignatureAttrName);
  return signature ? dyn_cast<FunctionType>(signature.getValue()) : nullptr;
}

SmallVector<unsigned> autosched::getWrittenArguments(func::FuncOp function) {
  return llvm::filter_to_vector(
      llvm::seq(function.getNumArguments()), [&](unsigned index) {
        return function.getArgAttr(index, kWrittenAttrName);
      });
}

FunctionType autosched::getValueSignature(func::FuncOp function) {
  FunctionType type = getOriginalSignature(function);
  if (!type)
    type = function.getFunctionType();
  auto getValueType = [](Type type) -> Type {
    auto memref = dyn_cast<MemRefType>(type);
    if (!memref || !memref.isStrided() || memref.getMemorySpace())
      return type;
    return RankedTensorType::get(memref.getShape(), memref.getElementType());
  };
  auto inputs = llvm::map_to_vector(type.getInputs(), getValueType);
  auto results = llvm::map_to_vector(type.getResults(), getValueType);
  for (unsigned index : getWrittenArguments(function))
    if (isa<MemRefType>(type.getInput(index)))
      results.push_back(inputs[index]);
  return type.clone(inputs, results);
}

SmallVector<Type> autosched::fillExtents(TypeRange types,
                                         ArrayRef<int64_t> &extents) {
  return llvm::map_to_vector(types, [&](Type type) -> Type {
    auto shaped = dyn_cast<ShapedType>(type);
    if (!shaped || !shaped.hasRank())
      return type;
    SmallVector<int64_t> shape(shaped.getShape());
    for (int64_t &extent : shape)
      if (ShapedType::isDynamic(extent) && !extents.empty())
        extent = extents.consume_front();
    return shaped.clone(shape);
  });
}
