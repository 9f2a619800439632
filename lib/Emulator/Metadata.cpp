//===- Metadata.cpp - Reads a code object's metadata note -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CodeObject.h"

#include "llvm/BinaryFormat/MsgPackDocument.h"

namespace autosched::emulator {

using llvm::msgpack::DocNode;
using llvm::msgpack::Type;

/// Returns the entry `key` of a map, or null if it has none of that type.
static DocNode *lookup(DocNode &map, llvm::StringRef key, Type type) {
  if (!map.isMap())
    return nullptr;
  auto entry = map.getMap().find(key);
  if (entry == map.getMap().end() || entry->second.getKind() != type)
    return nullptr;
  return &entry->second;
}

static uint32_t getNumber(DocNode &map, llvm::StringRef key) {
  DocNode *node = lookup(map, key, Type::UInt);
  return node ? node->getUInt() : 0;
}

static std::string getString(DocNode &map, llvm::StringRef key) {
  DocNode *node = lookup(map, key, Type::String);
  return node ? node->getString().str() : "";
}

static std::vector<DocNode> getList(DocNode &map, llvm::StringRef key) {
  DocNode *node = lookup(map, key, Type::Array);
  if (!node)
    return {};
  return {node->getArray().begin(), node->getArray().end()};
}

static Status parseKernel(DocNode &node, Kernel &kernel) {
  kernel.name = getString(node, ".name");
  kernel.descriptorSymbol = getString(node, ".symbol");
  kernel.kernargBytes = getNumber(node, ".kernarg_segment_size");
  kernel.maxThreads = getNumber(node, ".max_flat_workgroup_size");
  kernel.vgprCount = getNumber(node, ".vgpr_count");

  std::vector<DocNode> block = getList(node, ".reqd_workgroup_size");
  auto isNumber = [](DocNode &size) { return size.getKind() == Type::UInt; };
  if (block.size() == 3 && llvm::all_of(block, isNumber))
    kernel.requiredBlock = {uint32_t(block[0].getUInt()),
                            uint32_t(block[1].getUInt()),
                            uint32_t(block[2].getUInt())};

  for (DocNode &entry : getList(node, ".args")) {
    Argument argument{getString(entry, ".value_kind"),
                      getNumber(entry, ".offset"), getNumber(entry, ".size")};
    if (uint64_t(argument.offset) + argument.size > kernel.kernargBytes)
      return fail(Code::InvalidImage,
                  "argument {0} of kernel '{1}' lies outside its {2} bytes of "
                  "arguments",
                  kernel.arguments.size(), kernel.name, kernel.kernargBytes);
    kernel.arguments.push_back(std::move(argument));
  }
  return {};
}

/// LLVM's document traps when it compares other keys, such as two maps.
static bool hasOnlyStringKeys(llvm::StringRef messagePack) {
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
        (isKey && item.Kind != Type::String))
      return false;
    if (item.Kind == Type::Map)
      levels.push_back({true, 2 * item.Length});
    else if (item.Kind == Type::Array)
      levels.push_back({false, item.Length});
  }
  return true;
}

Status Metadata::parse(llvm::StringRef messagePack) {
  llvm::msgpack::Document document;
  if (!hasOnlyStringKeys(messagePack) ||
      !document.readFromBlob(messagePack, /*Multi=*/false))
    return fail(Code::InvalidImage, "the code object has no readable metadata");
  std::string triple = getString(document.getRoot(), "amdhsa.target");
  target = llvm::StringRef(triple).split("--").second;
  for (DocNode &node : getList(document.getRoot(), "amdhsa.kernels"))
    if (Status status = parseKernel(node, kernels.emplace_back());
        status.failed())
      return status;
  return {};
}

} // namespace autosched::emulator
