//===- Fleet.h - The machines and GPUs of a search ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_MEASURE_FLEET_H
#define AUTOSCHED_MEASURE_FLEET_H

#include "autosched/Runtime/WorkerClient.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace autosched {

using Hosts = std::vector<std::shared_ptr<runtime::Host>>;

/// Reads commands with semicolons or line breaks between them. A command is
/// split into words at spaces outside quotes, and no shell sees it. `local`,
/// which an empty list also means, is this machine. Nothing is started yet.
llvm::Expected<Hosts> parseHosts(llvm::StringRef list,
                                 std::chrono::milliseconds patience);

/// Calls `work` for all hosts at once, since each may wait for a login.
void forEachHost(const Hosts &hosts, llvm::function_ref<void(size_t)> work);

struct Gpu {
  std::shared_ptr<runtime::Host> host;
  int ordinal = 0;

  /// Such as `GPU 1 of 'ssh box autosched-worker --serve'`.
  std::string getName() const;
};

/// GPUs whose times may be compared.
struct Fleet {
  runtime::DeviceProperties kind;
  std::vector<Gpu> gpus;
  /// What was left out or may spoil the times, and why.
  std::vector<std::string> warnings;
};

/// Finds the visible GPUs that are of the same kind as the first one to suit
/// `driver`. Fails, with the reason of each host, if there is none.
runtime::Result<Fleet> findGpus(const Hosts &hosts,
                                const runtime::DriverOptions &driver);

} // namespace autosched

#endif // AUTOSCHED_MEASURE_FLEET_H
