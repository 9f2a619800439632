//===- Relay.h - The far end of a launcher --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_WORKER_RELAY_H
#define AUTOSCHED_TOOLS_AUTOSCHED_WORKER_RELAY_H

#include "autosched/Runtime/Host.h"

namespace autosched::runtime {

/// Passes the requests on standard input to children of this process, and their
/// answers to standard output. It opens no GPU itself, so a kernel that faults
/// or hangs costs no new login or place in a queue. The process ends with its
/// input, and the children with it.
[[noreturn]] void relayRequests(const HostDescription &host);

} // namespace autosched::runtime

#endif // AUTOSCHED_TOOLS_AUTOSCHED_WORKER_RELAY_H
