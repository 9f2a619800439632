//===- Metadata.cpp - Reads a code object's metadata note -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CodeObject.h"

#include "autosched/Device/Metadata.h"

namespace autosched::emulator {

using llvm::msgpack::DocNode;
using llvm::msgpack::Type;

static uint32_t getNumber(DocNode &map, llvm::StringRef key) {
  DocNode *node = findMetadataField(map, key, Type::UInt);
  return node ? node->getUInt() : 0;
}

static std::string getString(DocNode &map, llvm::StringRef key) {
  DocNode *node = findMetadataField(map, key, Type::String);
  return node ? node->getString().str() : "";
}

static std::vector<DocNode> getList(DocNode &map, llvm::StringRef key) {
  DocNode *node = findMetadataField(map, key, Type::Array);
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

Status Metadata::parse(llvm::StringRef messagePack) {
  llvm::msgpack::Document document;
  if (!parseMetadata(messagePack, document))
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
