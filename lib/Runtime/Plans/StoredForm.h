//===- StoredForm.h - What launch plans and saved models share on disk ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A stored value is a magic word of 8 bytes, a 32-bit version, the payload's
// 64-bit size and FNV-1a checksum, and the payload.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_PLANS_STOREDFORM_H
#define AUTOSCHED_LIB_RUNTIME_PLANS_STOREDFORM_H

#include "../Archive.h"
#include "autosched/Runtime/SavedModel.h"

namespace autosched::runtime {

template <>
inline constexpr auto members<TensorSpec> =
    std::tuple(&TensorSpec::elementType, &TensorSpec::shape);

struct Payload {
  uint32_t version;
  std::string_view bytes;
};

struct StoredForm {
  std::string_view magic;
  /// For messages, such as `launch plan`.
  std::string_view noun;
  uint32_t newestVersion;

  std::string wrap(Payload payload) const;
  /// Refuses bytes that are foreign, truncated, corrupt or newer.
  Result<Payload> unwrap(std::string_view bytes) const;
  Failure failAsCorrupt() const { return fail("the ", noun, " is corrupt"); }
};

inline constexpr StoredForm planForm = {"ASCHPLAN", "launch plan",
                                        launchPlanVersion};
inline constexpr StoredForm modelForm = {"ASCHMODL", "saved model",
                                         savedModelVersion};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_PLANS_STOREDFORM_H
