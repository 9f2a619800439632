//===- Metadata.h - Reads the metadata of AMD code objects ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The verifier and the emulator share this, so it needs nothing but LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_METADATA_H
#define AUTOSCHED_DEVICE_METADATA_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"

namespace autosched {

/// Parses the MessagePack of a metadata note, and returns false if it is
/// damaged. `document` refers to `messagePack` afterwards.
inline bool parseMetadata(llvm::StringRef messagePack,
                          llvm::msgpack::Document &document) {
  // LLVM's document traps when it compares keys such as two maps, so a first
  // reading makes sure that all are strings.
  struct Level {
    bool isMap;
    uint64_t itemsLeft;
  };
  llvm::SmallVector<Level> levels = {{false, 1}};
  llvm::msgpack::Reader reader(messagePack);
  while (!levels.empty()) {
    if (levels.back().itemsLeft == 0) {
      levels.pop_back();
      continue;
    }
    llvm::msgpack::Object item;
    bool isKey = levels.back().isMap && levels.back().itemsLeft % 2 == 0;
    --levels.back().itemsLeft;
    if (!llvm::expectedToOptional(reader.read(item)).value_or(false) ||
        (isKey && item.Kind != llvm::msgpack::Type::String))
      return false;
    if (item.Kind == llvm::msgpack::Type::Map)
      levels.push_back({true, 2 * item.Length});
    else if (item.Kind == llvm::msgpack::Type::Array)
      levels.push_back({false, item.Length});
  }
  return document.readFromBlob(messagePack, /*Multi=*/false);
}

/// Returns the entry `key` of a map, or null if it has none of that type.
inline llvm::msgpack::DocNode *findMetadataField(llvm::msgpack::DocNode &map,
                                                 llvm::StringRef key,
                                                 llvm::msgpack::Type type) {
  if (map.isEmpty() || !map.isMap())
    return nullptr;
  auto entry = map.getMap().find(key);
  if (entry == map.getMap().end() || entry->second.getKind() != type)
    return nullptr;
  return &entry->second;
}

} // namespace autosched

#endif // AUTOSCHED_DEVICE_METADATA_H
