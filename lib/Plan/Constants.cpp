//===- Constants.cpp - The bytes of a constant, as memory holds them ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Plan/Constants.h"
#include "autosched/Plan/Convention.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace autosched;

static FailureOr<size_t> getConstantSize(Type type, Location loc) {
  if (isBufferType(type))
    if (std::optional<int64_t> bytes = getSizeBytes(getBufferType(type)))
      return static_cast<size_t>(*bytes);
  return emitError(loc) << "no buffer can hold a constant of type " << type;
}

FailureOr<ArrayRef<char>>
autosched::getResourceData(DenseResourceElementsAttr value, Location loc) {
  DenseResourceElementsHandle handle = value.getRawHandle();
  AsmResourceBlob *blob = handle.getBlob();
  if (!blob)
    return emitError(loc) << "cannot run without the data of dense_resource<"
                          << handle.getKey() << ">, which the file lacks";
  FailureOr<size_t> sizeBytes = getConstantSize(value.getType(), loc);
  if (failed(sizeBytes))
    return failure();
  if (blob->getData().size() != *sizeBytes)
    return emitError(loc) << "dense_resource<" << handle.getKey() << "> holds "
                          << blob->getData().size() << " bytes, but "
                          << value.getType() << " takes " << *sizeBytes;
  return blob->getData();
}

/// Returns each stored element: all of them, or the one of a splat.
static std::string getStoredBytes(DenseElementsAttr value) {
  if (!value.getElementType().isIntOrIndex())
    return {value.getRawData().begin(), value.getRawData().end()};
  // The attribute packs integers of odd widths tighter than memory does.
  size_t elementBytes = *getSizeBytes(getBufferType(value.getElementType()));
  std::string bytes;
  for (const APInt &element : value.getValues<APInt>()) {
    APInt wide = element.zext(8 * elementBytes);
    bytes.append(reinterpret_cast<const char *>(wide.getRawData()),
                 elementBytes);
    if (value.isSplat())
      break;
  }
  return bytes;
}

FailureOr<std::string> autosched::getConstantBytes(Attribute value,
                                                   Location loc) {
  if (auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value)) {
    FailureOr<ArrayRef<char>> data = getResourceData(resource, loc);
    if (failed(data))
      return failure();
    return std::string(data->begin(), data->end());
  }
  auto dense = dyn_cast_if_present<DenseElementsAttr>(value);
  if (!dense)
    return emitError(loc) << "the constant has no dense value";
  FailureOr<size_t> sizeBytes = getConstantSize(dense.getType(), loc);
  if (failed(sizeBytes))
    return failure();

  std::string stored = getStoredBytes(dense);
  if (!dense.isSplat())
    return stored;
  std::string bytes;
  bytes.reserve(*sizeBytes);
  while (bytes.size() < *sizeBytes)
    bytes += stored;
  return bytes;
}
