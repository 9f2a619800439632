//===- Status.h - Failures, as HIP numbers them ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_STATUS_H
#define AUTOSCHED_LIB_EMULATOR_STATUS_H

#include "llvm/Support/FormatVariadic.h"

#include <string>

namespace autosched::emulator {

/// The values of `hipError_t` that the emulator returns.
enum class Code {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  InvalidConfiguration = 9,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  NoBinaryForGpu = 209,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  IllegalAddress = 700,
  LaunchTimeOut = 702,
  LaunchFailure = 719,
  StreamCaptureUnsupported = 900,
};

/// Success, or a code and its explanation.
struct [[nodiscard]] Status {
  Code code = Code::Success;
  std::string message;

  bool failed() const { return code != Code::Success; }
};

template <typename... Arguments>
Status fail(Code code, const char *format, Arguments &&...arguments) {
  return {code, llvm::formatv(format, std::forward<Arguments>(arguments)...)};
}

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_STATUS_H
