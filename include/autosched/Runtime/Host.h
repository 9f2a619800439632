//===- Host.h - A machine that compiles or measures -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_HOST_H
#define AUTOSCHED_RUNTIME_HOST_H

#include "autosched/Runtime/ChildProcess.h"

namespace autosched::runtime {

enum class HostProgram : uint8_t { Worker, Compiler };

struct HostDescription {
  /// The release of its autosched, such as `0.1.0`.
  std::string release;
  /// How many compilers it has the cores for.
  uint32_t jobs = 1;
  bool hasCompiler = false;
};

/// Any thread may use a host. It must outlive its children.
class Host {
public:
  virtual ~Host() = default;

  /// `local`, or the command that reaches it.
  virtual std::string getName() const = 0;
  /// Reaches the host, if that is yet to be done.
  virtual Result<HostDescription> describe() = 0;
  virtual std::unique_ptr<Child> makeChild(HostProgram program) = 0;
};

/// This machine.
std::shared_ptr<Host> getLocalHost();

/// The machine on which `launcher` runs `autosched-worker --serve`. All its
/// children share the launcher's standard input and output, and their deadlines
/// are kept over there. If the launcher ends, sends garbage or is silent for
/// `patience`, the requests under way are `Lost` and the next one starts it
/// again. After three such starts have failed in a row, all requests are
/// `Lost`.
std::shared_ptr<Host> makeRemoteHost(std::vector<std::string> launcher,
                                     std::chrono::milliseconds patience);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_HOST_H
