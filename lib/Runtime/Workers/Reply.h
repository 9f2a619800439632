//===- Reply.h - A result on its way to another process -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_WORKERS_REPLY_H
#define AUTOSCHED_LIB_RUNTIME_WORKERS_REPLY_H

#include "../Archive.h"
#include "autosched/Runtime/Result.h"

namespace autosched::runtime {

/// A `Result` in a form that Archive.h can encode.
template <typename Answer>
using Reply = std::variant<Failure, Answer>;

template <typename Answer>
Reply<Answer> toReply(Result<Answer> result) {
  if (!result)
    return result.failure();
  return std::move(*result);
}

template <typename Answer>
Result<Answer> toResult(Reply<Answer> reply) {
  if (auto *failure = std::get_if<Failure>(&reply))
    return std::move(*failure);
  return std::get<Answer>(std::move(reply));
}

template <>
inline constexpr auto lastEnumerator<FailureKind> =
    FailureKind::AssertionFailed;
template <>
inline constexpr auto members<Failure> =
    std::tuple(&Failure::message, &Failure::kind);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_WORKERS_REPLY_H
