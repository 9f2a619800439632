//===- Connection.h - One run of a launcher -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_WORKERS_CONNECTION_H
#define AUTOSCHED_LIB_RUNTIME_WORKERS_CONNECTION_H

#include "../Processes/Process.h"
#include "HostProtocol.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

namespace autosched::runtime {

/// Carries the requests of many threads to `autosched-worker --serve`. Its own
/// failures are `Lost`, and follow the launcher's name; the first one is final.
class Connection {
public:
  /// Waits `startTimeout` for the host to describe itself, and from then on
  /// `patience` for each sign of life.
  static Result<std::shared_ptr<Connection>>
  open(const std::vector<std::string> &launcher,
       std::chrono::milliseconds startTimeout,
       std::chrono::milliseconds patience);

  Connection(std::unique_ptr<Process> launcher, HostDescription description,
             std::chrono::milliseconds patience);
  ~Connection();

  const HostDescription &getDescription() const { return description; }
  bool isBroken();

  /// A failure is the connection's own; that of the child is in the reply.
  Result<Reply<std::string>> request(const ChildRequest &request);
  void stop(uint64_t child);

private:
  Status send(const ToHost &message);
  /// Hands out answers until there is a reason not to, and returns that.
  Failure receiveAll();

  std::unique_ptr<Process> launcher;
  HostDescription description;
  std::chrono::milliseconds patience;
  std::mutex sending;

  /// Guards the next two.
  std::mutex mutex;
  /// An entry for each child that has a request under way.
  std::map<uint64_t, std::optional<Reply<std::string>>> replies;
  std::optional<Failure> failure;
  std::condition_variable hasChanged;
  std::thread receiver;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_WORKERS_CONNECTION_H
