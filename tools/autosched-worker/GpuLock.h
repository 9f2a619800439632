//===- GpuLock.h - One measurement at a time on a GPU ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_WORKER_GPULOCK_H
#define AUTOSCHED_TOOLS_AUTOSCHED_WORKER_GPULOCK_H

#include "Runtime/Workers/WorkerProtocol.h"

#include <ctime>

namespace autosched::runtime {

/// A lock on a file that is named after the GPU's place on the bus, so that all
/// users agree on it whichever devices they see. The system releases it when
/// its holder dies.
class GpuLock {
public:
  /// Holds nobody up, which suits a GPU whose times are emulated.
  GpuLock() = default;
  /// The file lies in $AUTOSCHED_LOCK_DIR, or else in /tmp.
  static Result<GpuLock> create(const DeviceProperties &device);

  /// Returns whether the lock is now held. If so, `release` must follow.
  bool acquire(const Turn &turn);
  void release();

private:
  int openFile() const;

  std::string path;
  int descriptor = -1;
  /// Kills a holder that hangs or is suspended while its client is too.
  std::optional<timer_t> fuse;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_TOOLS_AUTOSCHED_WORKER_GPULOCK_H
