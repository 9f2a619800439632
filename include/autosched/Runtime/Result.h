//===- Result.h - A value or the reason for its absence -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_RESULT_H
#define AUTOSCHED_RUNTIME_RESULT_H

#include <cassert>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace autosched::runtime {

enum class FailureKind : uint8_t {
  /// Bad input, or an error that a driver returned.
  Error,
  /// A candidate ran, and disagreed with its reference.
  WrongResult,
  /// A child process died.
  Crash,
  /// A child process missed its deadline and was killed.
  Timeout,
  /// A child process was killed from outside, sent garbage or is out of reach.
  /// The request is not to blame, and may be made again.
  Lost,
  /// The GPU has too little free memory.
  OutOfMemory,
  /// These four are a deployed model's; autosched-c/Runtime.h describes them.
  InvalidArgument,
  NoDevice,
  WrongChip,
  AssertionFailed,
};

struct Failure {
  /// Starts in lower case and has no full stop, like an MLIR diagnostic.
  std::string message;
  FailureKind kind = FailureKind::Error;
};

/// Joins strings and integers.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&](const auto &part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>)
      text += std::to_string(part);
    else
      text += std::string_view(part);
  };
  (append(parts), ...);
  return text;
}

template <typename... Parts>
Failure fail(const Parts &...parts) {
  return {concat(parts...)};
}

/// Converts to true on success, which `{}` spells.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(Failure failure) : reason(std::move(failure)) {}

  explicit operator bool() const { return !reason; }
  const Failure &failure() const {
    assert(reason && "the operation succeeded");
    return *reason;
  }
  const std::string &message() const { return failure().message; }

private:
  std::optional<Failure> reason;
};

/// Converts to true if it holds a value.
template <typename T>
class [[nodiscard]] Result : public Status {
public:
  Result(Failure failure) : Status(std::move(failure)) {}
  template <typename U = T>
    requires std::is_convertible_v<U, T>
  Result(U &&value) : value(std::in_place, std::forward<U>(value)) {}

  T &operator*() { return value.value(); }
  const T &operator*() const { return value.value(); }
  T *operator->() { return &value.value(); }
  const T *operator->() const { return &value.value(); }

private:
  std::optional<T> value;
};

} // namespace autosched::runtime

/// Returns from the calling function if a Status or Result holds a failure.
#define AUTOSCHED_TRY(...)                                                     \
  do {                                                                         \
    if (const auto &triedStatus = (__VA_ARGS__); !triedStatus)                 \
      return triedStatus.failure();                                            \
  } while (false)

#endif // AUTOSCHED_RUNTIME_RESULT_H
