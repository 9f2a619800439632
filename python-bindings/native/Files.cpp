//===- Files.cpp - Binds the runtime's handling of files ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Files.h"
#include "Bindings.h"

using namespace autosched;
using namespace autosched::python;
using namespace autosched::runtime;

static std::string toString(const nb::bytes &text) {
  return {text.c_str(), text.size()};
}

static std::vector<std::string> toStrings(const nb::list &texts) {
  std::vector<std::string> strings;
  for (nb::handle text : texts)
    strings.push_back(toString(nb::cast<nb::bytes>(text)));
  return strings;
}

/// Empty after a success.
static nb::bytes getProblem(const Status &status) {
  return nb::bytes(status ? "" : status.message().c_str());
}

namespace {
struct Files {};
} // namespace

void python::bindFiles(nb::module_ &module) {
  nb::class_<Files>(module, "Files")
      .def_static("replace",
                  [](const nb::bytes &path, const nb::bytes &data) {
                    return getProblem(replaceFile(
                        toString(path), {{data.c_str(), data.size()}}));
                  })
      .def_static("check_outputs",
                  [](const nb::list &outputs, const nb::list &inputs) {
                    return getProblem(
                        checkOutputs(toStrings(outputs), toStrings(inputs)));
                  })
      .def_static("check_source", [](const nb::bytes &path) {
        return getProblem(checkSourceFile(toString(path)));
      });
}
