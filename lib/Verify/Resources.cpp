//===- Resources.cpp - What a code object or PTX says that it uses --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Metadata.h"
#include "autosched/Verify/Verify.h"
#include "llvm/Object/ELF.h"

using namespace autosched;
using llvm::createStringError;
using llvm::Expected;
using llvm::SmallVector;
using llvm::StringRef;
using llvm::msgpack::DocNode;

using NamedResources = SmallVector<std::pair<std::string, KernelResources>>;

Footprint KernelResources::getFootprint(const Device &device) const {
  return {threads, ldsBytes,
          device.hasUnifiedRegisterFile ? vgprs + agprs
                                        : std::max(vgprs, agprs),
          sgprs};
}

SmallVector<Violation> autosched::checkResources(const KernelResources &used,
                                                 const Device &device) {
  SmallVector<Violation> violations = {
      {Limit::LdsBytes, used.ldsBytes, device.ldsBytes},
      {Limit::Threads, used.threads, device.maxThreads},
      {Limit::Vgprs, used.vgprs, device.maxVgprs},
      {Limit::Agprs, used.agprs, device.maxAgprs},
      {Limit::Sgprs, used.sgprs, device.maxSgprs},
      {Limit::ScratchBytes, used.scratchBytes, device.maxScratchBytes},
      {Limit::Spills, used.spills, device.maxSpills}};
  llvm::erase_if(violations,
                 [](const Violation &use) { return use.value <= use.bound; });
  int64_t waves = getOccupancy(device, used.getFootprint(device)).wavesPerSimd;
  if (waves < device.minOccupancy)
    violations.push_back({Limit::Occupancy, waves, device.minOccupancy});
  return violations;
}

static llvm::Error reportWrongChip(StringRef chip, const Device &device) {
  return createStringError("it is for " + chip + ", not " + device.chip);
}

/// Returns the MessagePack text of a code object's metadata note.
static Expected<StringRef> findMetadata(StringRef object) {
  auto file = llvm::object::ELF64LEFile::create(object);
  if (!file)
    return file.takeError();
  auto sections = file->sections();
  if (!sections)
    return sections.takeError();
  StringRef metadata;
  for (const auto &section : *sections) {
    if (section.sh_type != llvm::ELF::SHT_NOTE)
      continue;
    llvm::Error error = llvm::Error::success();
    for (const auto &note : file->notes(section, error))
      if (note.getType() == llvm::ELF::NT_AMDGPU_METADATA)
        metadata = note.getDescAsStringRef(section.sh_addralign);
    if (error)
      return error;
  }
  return metadata;
}

static Expected<NamedResources> readCodeObject(StringRef object,
                                               const Device &device) {
  using llvm::msgpack::Type;
  Expected<StringRef> metadata = findMetadata(object);
  if (!metadata)
    return metadata.takeError();
  llvm::msgpack::Document document;
  if (!parseMetadata(*metadata, document))
    return createStringError("it has no readable AMDGPU metadata");
  DocNode *target =
      findMetadataField(document.getRoot(), "amdhsa.target", Type::String);
  DocNode *kernels =
      findMetadataField(document.getRoot(), "amdhsa.kernels", Type::Array);
  if (!target || !kernels)
    return createStringError("its metadata lacks the target or the kernels");
  StringRef chip = target->getString().split(':').first.split("--").second;
  if (chip != device.chip)
    return reportWrongChip(chip, device);

  NamedResources result;
  for (DocNode kernel : kernels->getArray()) {
    DocNode *name = findMetadataField(kernel, ".name", Type::String);
    if (!name)
      return createStringError("its metadata has a kernel without a name");
    DocNode *isDynamic =
        findMetadataField(kernel, ".uses_dynamic_stack", Type::Boolean);
    if (isDynamic && isDynamic->getBool())
      return createStringError("the scratch of '" + name->getString() +
                               "' has no bound");
    auto count = [&](StringRef key) -> int64_t {
      DocNode *field = findMetadataField(kernel, key, Type::UInt);
      return field ? std::min<uint64_t>(field->getUInt(), UINT32_MAX) : 0;
    };
    KernelResources used = {.threads = count(".max_flat_workgroup_size"),
                            .ldsBytes = count(".group_segment_fixed_size"),
                            .vgprs = count(".vgpr_count"),
                            .agprs = count(".agpr_count"),
                            .sgprs = count(".sgpr_count"),
                            .scratchBytes =
                                count(".private_segment_fixed_size"),
                            .spills = count(".vgpr_spill_count")};
    if (device.hasUnifiedRegisterFile)
      used.vgprs -= used.agprs;
    result.emplace_back(name->getString(), used);
  }
  return result;
}

/// Adds a variable such as `.align 16 .b8 tile[4096];` to `total`.
static void addPtxVariable(StringRef declaration, int64_t &total) {
  uint32_t alignment = 1, bits = 8, count = 1;
  declaration = declaration.ltrim();
  if (declaration.consume_front(".align "))
    declaration.consumeInteger(10, alignment);
  declaration.drop_until(llvm::isDigit).consumeInteger(10, bits);
  declaration.split('[').second.consumeInteger(10, count);
  total = llvm::alignTo(total, std::max(alignment, 1U)) +
          static_cast<uint64_t>(count) * std::min(bits / 8, 16U);
}

/// Shared variables declared outside all kernels count towards each.
static Expected<NamedResources> readPtx(StringRef text, const Device &device) {
  NamedResources result;
  KernelResources common;
  KernelResources *current = &common;
  StringRef chip;
  for (StringRef line : llvm::split(text, '\n')) {
    if (line.starts_with("}"))
      current = &common;
    line = line.trim();
    line.consume_front(".visible ");
    if (line.consume_front(".target ")) {
      chip = line.split(',').first.rtrim('a');
    } else if (line.consume_front(".entry ")) {
      result.emplace_back(line.split('(').first,
                          KernelResources{.ldsBytes = common.ldsBytes});
      current = &result.back().second;
    } else if (line.consume_front(".shared")) {
      addPtxVariable(line, current->ldsBytes);
    } else if (line.consume_front(".local")) {
      addPtxVariable(line, current->scratchBytes);
    } else if (line.consume_front(".reqntid") ||
               line.consume_front(".maxntid")) {
      uint32_t threads = 1, extent = 0;
      for (StringRef axis : llvm::split(line, ','))
        if (!axis.trim().getAsInteger(10, extent))
          threads = llvm::SaturatingMultiply(threads, extent);
      current->threads = threads;
    }
  }
  if (chip.empty())
    return createStringError("it is not PTX");
  if (chip != device.chip)
    return reportWrongChip(chip, device);
  return result;
}

Expected<NamedResources> autosched::readResources(StringRef object,
                                                  const Device &device) {
  if (!device.isAmd())
    return readPtx(object, device);
  // The ELF reader needs its input aligned.
  std::string aligned = object.str();
  return readCodeObject(aligned, device);
}
