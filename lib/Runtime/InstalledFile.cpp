//===- InstalledFile.cpp - Finds the project's own files ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/ChildProcess.h"

#include <dlfcn.h>
#include <filesystem>
#include <link.h>

/// `find_package(Autosched)` defines this in another project's program, which
/// need not lie in our installation.
extern "C" [[gnu::weak]] const char autoschedInstallRoot[];

namespace autosched::runtime {

namespace fs = std::filesystem;

/// The folder above the `bin` or `lib` that holds this code.
static fs::path findInstallRoot() {
  Dl_info info;
  link_map *object = nullptr;
  dladdr1(reinterpret_cast<void *>(&findInstallRoot), &info,
          reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  // The main program has no name in the link map.
  bool isLibrary = object && *object->l_name;
  std::error_code ignored;
  return fs::canonical(isLibrary ? object->l_name : "/proc/self/exe", ignored)
      .parent_path()
      .parent_path();
}

Result<std::string> findInstalledFile(std::string_view relativePath) {
  static const fs::path root = findInstallRoot();
  fs::path path = root / relativePath;
  std::error_code ignored;
  if (!root.empty() && fs::exists(path, ignored))
    return path.string();
  if (autoschedInstallRoot)
    if (fs::path other = fs::path(autoschedInstallRoot) / relativePath;
        fs::exists(other, ignored))
      return other.string();
  return fail("cannot find '", path.string(), "'");
}

} // namespace autosched::runtime
