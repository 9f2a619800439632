//===- HostProtocol.h - What passes through a launcher --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `autosched-worker --serve` sends its `HostDescription` first, and then
// `Heartbeat`s and the answers of its children, in any order. It does not look
// into their messages, which for a worker are those of WorkerProtocol.h.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_WORKERS_HOSTPROTOCOL_H
#define AUTOSCHED_LIB_RUNTIME_WORKERS_HOSTPROTOCOL_H

#include "Reply.h"
#include "autosched/Runtime/Host.h"

namespace autosched::runtime {

inline constexpr std::chrono::milliseconds heartbeatInterval{500};

/// Starts the child if its number is new. A child gets one at a time.
struct ChildRequest {
  uint64_t child = 0;
  HostProgram program = HostProgram::Worker;
  int64_t timeoutMs = 0;
  std::string message;
};

/// Has no answer.
struct StopRequest {
  uint64_t child = 0;
};

struct Heartbeat {};

struct ChildAnswer {
  uint64_t child = 0;
  Reply<std::string> reply;
};

using ToHost = std::variant<ChildRequest, StopRequest>;
using FromHost = std::variant<HostDescription, Heartbeat, ChildAnswer>;

template <>
inline constexpr auto lastEnumerator<HostProgram> = HostProgram::Compiler;
template <>
inline constexpr auto members<ChildRequest> =
    std::tuple(&ChildRequest::child, &ChildRequest::program,
               &ChildRequest::timeoutMs, &ChildRequest::message);
template <>
inline constexpr auto members<StopRequest> = std::tuple(&StopRequest::child);
template <>
inline constexpr auto members<HostDescription> =
    std::tuple(&HostDescription::release, &HostDescription::jobs,
               &HostDescription::hasCompiler);
template <>
inline constexpr auto members<Heartbeat> = std::tuple();
template <>
inline constexpr auto members<ChildAnswer> =
    std::tuple(&ChildAnswer::child, &ChildAnswer::reply);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_WORKERS_HOSTPROTOCOL_H
