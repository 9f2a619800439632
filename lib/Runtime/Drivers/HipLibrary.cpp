//===- HipLibrary.cpp - Finds HIP, and loads it ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "HipLibrary.h"
#include "Comgr.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <link.h>
#include <sstream>

namespace autosched::runtime {

namespace fs = std::filesystem;

static constexpr const char *hipNames[] = {
    "libamdhip64.so.8", "libamdhip64.so.7", "libamdhip64.so.6",
    "libamdhip64.so.5", "libamdhip64.so"};

static std::string getSetting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

static bool isPresent(const fs::path &path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

static std::string findLoadedHip() {
  std::string path;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *found) -> int {
        std::string name = fs::path(object->dlpi_name).filename();
        if (!name.starts_with("libamdhip64"))
          return false;
        *static_cast<std::string *>(found) = object->dlpi_name;
        return true;
      },
      &path);
  return path;
}

/// What in `folder` starts with `prefix`, the highest version first.
static std::vector<fs::path> listVersions(const fs::path &folder,
                                          std::string_view prefix) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error))
    if (entry->path().filename().string().starts_with(prefix))
      paths.push_back(*entry);
  std::ranges::sort(paths, [](const fs::path &first, const fs::path &second) {
    return strverscmp(first.c_str(), second.c_str()) > 0;
  });
  return paths;
}

/// What the user has chosen comes first. The system's own folders are not among
/// these: an old HIP often arrives there with other packages.
static std::vector<fs::path> listFolders() {
  std::vector<fs::path> folders;
  auto addRocm = [&](const fs::path &root) {
    folders.push_back(root / "lib");
    for (const fs::path &core : listVersions(root, "core"))
      folders.push_back(core / "lib");
  };
  if (fs::path root = getSetting("ROCM_PATH"); !root.empty())
    addRocm(root);
  std::istringstream loaderPath(getSetting("LD_LIBRARY_PATH"));
  for (std::string folder; std::getline(loaderPath, folder, ':');)
    if (!folder.empty())
      folders.emplace_back(folder);
  for (const char *variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    fs::path root = getSetting(variable);
    if (root.empty())
      continue;
    for (const fs::path &python : listVersions(root / "lib", "python"))
      for (const char *package : {"torch", "_rocm_sdk_core"})
        folders.push_back(python / "site-packages" / package / "lib");
    folders.push_back(root / "lib");
  }
  addRocm("/opt/rocm");
  return folders;
}

static Result<VendorLibrary> load(const std::string &path) {
  AUTOSCHED_TRY(loadComgrApart(path));
  Result<VendorLibrary> library = VendorLibrary::open({path});
  // It was named or seen, so it is at fault, and not merely absent.
  return library ? library : fail(library.message());
}

Result<VendorLibrary> openHipLibrary(const std::string &path) {
  for (const std::string &chosen :
       {path, getSetting("AUTOSCHED_HIP_LIBRARY"), findLoadedHip()})
    if (!chosen.empty())
      return load(chosen);

  std::optional<Failure> firstFailure;
  for (const fs::path &folder : listFolders()) {
    for (const char *name : hipNames) {
      if (!isPresent(folder / name))
        continue;
      Result<VendorLibrary> library = load(folder / name);
      if (library)
        return library;
      if (!firstFailure)
        firstFailure = library.failure();
    }
  }

  AUTOSCHED_TRY(loadComgrApart({}));
  Result<VendorLibrary> library =
      VendorLibrary::open({std::begin(hipNames), std::end(hipNames)});
  if (!library && firstFailure)
    return *firstFailure;
  if (!library && library.failure().kind == FailureKind::NoDevice)
    return Failure{
        "libamdhip64.so was not found (if it is installed, set ROCM_PATH or "
        "AUTOSCHED_HIP_LIBRARY)",
        FailureKind::NoDevice};
  return library;
}

} // namespace autosched::runtime
