//===- Bindings.h - The parts of the extension `autosched._core` ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PYTHON_BINDINGS_NATIVE_BINDINGS_H
#define AUTOSCHED_PYTHON_BINDINGS_NATIVE_BINDINGS_H

#include "autosched-c/Runtime.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

namespace autosched::python {

namespace nb = nanobind;

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;

/// Describes `array` without a copy. `expected` settles what DLPack leaves
/// open: unsigned elements stand for the floats that NumPy lacks.
AutoschedTensor describe(const Input &array, AutoschedElementType expected);

/// How DLPack names `type`.
nb::dlpack::dtype getDtype(AutoschedElementType type, bool isUnsigned);

void bindFiles(nb::module_ &module);
void bindJobs(nb::module_ &module);
void bindModels(nb::module_ &module);

} // namespace autosched::python

#endif // AUTOSCHED_PYTHON_BINDINGS_NATIVE_BINDINGS_H
