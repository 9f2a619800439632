//===- Comgr.h - Keeps HIP's LLVM apart from this process's ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// HIP compiles kernels of its own with comgr, which may bring a shared LLVM. If
// this process exports an LLVM too, the loader binds that one's symbols to
// ours, even under RTLD_LOCAL, and the first stream crashes. So comgr is loaded
// before HIP asks for it, with its own symbols first.
//
// HIP itself must not be loaded that way: it reads `environ`, of which the
// program may hold the only true copy.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_DRIVERS_COMGR_H
#define AUTOSCHED_LIB_RUNTIME_DRIVERS_COMGR_H

#include "autosched/Runtime/Result.h"

#include <filesystem>

namespace autosched::runtime {

/// Must precede loading the library `hip`; an empty path is the system's own.
/// Does nothing in a process that exports no LLVM.
Status loadComgrApart(const std::filesystem::path &hip);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_DRIVERS_COMGR_H
