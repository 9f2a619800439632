//===- CodeObject.cpp - Looks into HSACO files and PTX --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CodeObject.h"
#include "autosched/Runtime/Errata.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <elf.h>

namespace autosched::runtime {

static bool contains(std::string_view bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

/// Whether a table lies within `bytes`, and each entry satisfies `isWhole`.
template <typename Entry>
static bool checkTable(std::string_view bytes, uint64_t offset, size_t count,
                       auto isWhole) {
  if (!contains(bytes, offset, count * sizeof(Entry)))
    return false;
  for (size_t i = 0; i < count; ++i) {
    Entry entry;
    std::memcpy(&entry, bytes.data() + offset + i * sizeof(Entry),
                sizeof(Entry));
    if (!isWhole(entry))
      return false;
  }
  return true;
}

Status checkHsaco(std::string_view bytes) {
  Elf64_Ehdr header{};
  if (bytes.starts_with(ELFMAG) && bytes.size() >= sizeof(header))
    std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.e_machine != EM_AMDGPU)
    return fail("the code object is not an HSACO file");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 ||
      (header.e_phnum && header.e_phentsize != sizeof(Elf64_Phdr)) ||
      (header.e_shnum && header.e_shentsize != sizeof(Elf64_Shdr)))
    return fail("the code object's header is malformed");

  auto hasSegment = [&](const Elf64_Phdr &segment) {
    return contains(bytes, segment.p_offset, segment.p_filesz);
  };
  auto hasSection = [&](const Elf64_Shdr &section) {
    return section.sh_type == SHT_NOBITS ||
           contains(bytes, section.sh_offset, section.sh_size);
  };
  if (!checkTable<Elf64_Phdr>(bytes, header.e_phoff, header.e_phnum,
                              hasSegment) ||
      !checkTable<Elf64_Shdr>(bytes, header.e_shoff, header.e_shnum,
                              hasSection))
    return fail("the code object is truncated");
  return {};
}

Status checkLoadable(std::string_view bytes, bool isEmulated) {
  AUTOSCHED_TRY(checkHsaco(bytes));
  Status clear = checkErrata(bytes);
  if (clear)
    return {};
  Failure refusal =
      fail(clear.message(), "; compile the model again with this release");
  if (!isEmulated)
    return refusal;
  if (static std::atomic_flag hasWarned; !hasWarned.test_and_set())
    std::fprintf(stderr, "warning: %s before it runs on a GPU\n",
                 refusal.message.c_str());
  return {};
}

std::vector<std::string_view> getCodeSections(std::string_view bytes) {
  std::vector<std::string_view> sections;
  if (!checkHsaco(bytes))
    return sections;
  Elf64_Ehdr header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  checkTable<Elf64_Shdr>(
      bytes, header.e_shoff, header.e_shnum, [&](const Elf64_Shdr &section) {
        if (section.sh_type == SHT_PROGBITS && section.sh_flags & SHF_EXECINSTR)
          sections.push_back(bytes.substr(section.sh_offset, section.sh_size));
        return true;
      });
  return sections;
}

std::string findTargetChip(std::string_view codeObject) {
  std::string_view marker =
      codeObject.starts_with(ELFMAG) ? "amdgcn-amd-amdhsa--" : ".target ";
  size_t position = codeObject.find(marker);
  if (position == std::string_view::npos)
    return {};
  std::string_view rest = codeObject.substr(position + marker.size());
  return std::string(rest.substr(
      0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_")));
}

} // namespace autosched::runtime
