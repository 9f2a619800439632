//===- Npy.h - NumPy's .npy files -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_NPY_H
#define AUTOSCHED_RUNTIME_NPY_H

#include "autosched/Runtime/Tensor.h"

namespace autosched::runtime {

/// Reads a file of any version, byte order and element order, which must hold a
/// tensor of type `spec`. Values are never converted. Integers may be signed or
/// unsigned; bf16 and 8-bit floats, which NumPy lacks, are raw (`V`) or
/// unsigned elements of the same width.
Result<HostTensor> readNpy(const std::string &path, const TensorSpec &spec);

/// Reads only the header of a file.
Result<std::vector<int64_t>> readNpyShape(const std::string &path);

Status writeNpy(const std::string &path, const HostTensor &tensor);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_NPY_H
