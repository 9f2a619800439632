//===- Wrappers.h - What the functions of autosched-c/Runtime.h share -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// Those functions only check pointers, convert types and turn failures into
// statuses. The work is done by `Model`.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_CAPI_WRAPPERS_H
#define AUTOSCHED_LIB_RUNTIME_CAPI_WRAPPERS_H

#include "../Model/Model.h"
#include "autosched-c/Runtime.h"

#include <mutex>

struct AutoschedModel : autosched::runtime::Model {
  using Model::Model;
  std::mutex mutex;
};

namespace autosched::runtime {

/// Leaves the message for `autoschedGetLastError`. Returns the status of the
/// failure's kind, or `fallback` if that has none of its own.
AutoschedStatus report(Failure failure, AutoschedStatus fallback);

/// Runs the body of an entry point, which no exception may leave.
AutoschedStatus guard(auto body, AutoschedStatus fallback = AutoschedError) {
  try {
    Status status = body();
    return status ? AutoschedSuccess : report(status.failure(), fallback);
  } catch (const std::bad_alloc &) {
    return report({"out of memory"}, AutoschedError);
  } catch (const std::exception &exception) {
    return report({exception.what()}, AutoschedError);
  }
}

template <typename... Pointers>
Status require(Pointers... pointers) {
  return (pointers && ...) ? Status() : refuse("a required pointer is null");
}

/// Like `guard`, and lets one thread at a time use `model`.
AutoschedStatus withModel(AutoschedModel *model, auto body) {
  return guard([&]() -> Status {
    AUTOSCHED_TRY(require(model));
    std::lock_guard lock(model->mutex);
    return body();
  });
}

inline StreamHandle unwrap(AutoschedStream stream) {
  return static_cast<StreamHandle>(stream);
}

Result<std::vector<TensorView>> unwrap(const AutoschedTensor *tensors,
                                       size_t count);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_CAPI_WRAPPERS_H
