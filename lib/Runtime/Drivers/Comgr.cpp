//===- Comgr.cpp - Keeps HIP's LLVM apart from this process's -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Comgr.h"

#include <dlfcn.h>
#include <elf.h>
#include <fstream>
#include <sstream>
#include <vector>

namespace autosched::runtime {

namespace fs = std::filesystem;

static constexpr const char *comgrNames[] = {
    "libamd_comgr.so.4", "libamd_comgr.so.3", "libamd_comgr.so.2",
    "libamd_comgr.so"};

template <typename T>
static T readAt(std::ifstream &file, uint64_t offset) {
  T value = {};
  file.seekg(std::streamoff(offset));
  file.read(reinterpret_cast<char *>(&value), sizeof(value));
  return value;
}

/// The list of folders in which a library looks for others, as it is stored.
static std::string readRunPath(const fs::path &library) {
  std::ifstream file(library, std::ios::binary);
  auto header = readAt<Elf64_Ehdr>(file, 0);
  auto readSection = [&](uint64_t index) {
    return readAt<Elf64_Shdr>(file,
                              header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  std::string list;
  for (unsigned index = 0; file && index < header.e_shnum; ++index) {
    Elf64_Shdr section = readSection(index);
    if (section.sh_type != SHT_DYNAMIC)
      continue;
    for (uint64_t at = 0; file && at < section.sh_size;
         at += sizeof(Elf64_Dyn)) {
      auto entry = readAt<Elf64_Dyn>(file, section.sh_offset + at);
      if (entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH)
        continue;
      uint64_t strings = readSection(section.sh_link).sh_offset;
      std::getline(file.seekg(std::streamoff(strings + entry.d_un.d_val)), list,
                   '\0');
    }
  }
  return list;
}

/// Where `hip` has its comgr, unless it leaves that to the loader's path.
static std::vector<fs::path> findOwnComgr(const fs::path &hip) {
  if (!hip.has_parent_path())
    return {};
  std::vector<fs::path> folders = {hip.parent_path()}, found;
  std::istringstream runPath(readRunPath(hip));
  for (std::string folder; std::getline(runPath, folder, ':');) {
    for (std::string_view origin : {"$ORIGIN", "${ORIGIN}"})
      if (folder.starts_with(origin))
        folder.replace(0, origin.size(), hip.parent_path());
    folders.emplace_back(folder);
  }
  for (const fs::path &folder : folders) {
    for (const char *name : comgrNames)
      if (std::error_code ignored; fs::exists(folder / name, ignored))
        found.push_back(folder / name);
    if (!found.empty())
      break;
  }
  return found;
}

Status loadComgrApart(const fs::path &hip) {
  // The virtual table of llvm::cl::Option.
  constexpr const char *llvmSymbol = "_ZTVN4llvm2cl6OptionE";
  void *ours = dlsym(RTLD_DEFAULT, llvmSymbol);
  if (!ours)
    return {};

  std::vector<fs::path> paths = findOwnComgr(hip);
  bool mustExist = !paths.empty();
  if (paths.empty())
    paths.assign(std::begin(comgrNames), std::end(comgrNames));
  for (const fs::path &path : paths) {
    void *comgr = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (!comgr && mustExist)
      return fail(dlerror());
    // It would reset the options of our LLVM, and of the program.
    if (comgr && dlsym(comgr, llvmSymbol) == ours)
      return fail(path.string(),
                  " uses the same LLVM library as this program; save the "
                  "function as a model, and call that from Python or C");
  }
  return {};
}

} // namespace autosched::runtime
