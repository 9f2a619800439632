//===- DeviceResources.h - Owners of a driver's objects -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_DRIVERS_DEVICERESOURCES_H
#define AUTOSCHED_LIB_RUNTIME_DRIVERS_DEVICERESOURCES_H

#include "autosched/Runtime/Driver.h"

namespace autosched::runtime {

/// Releases a handle or a device pointer when it goes out of scope.
template <typename Handle>
class Owned {
public:
  Owned() = default;
  Owned(Driver &driver, Handle handle) : driver(&driver), handle(handle) {}
  Owned(Owned &&other) noexcept { *this = std::move(other); }
  Owned &operator=(Owned &&other) noexcept {
    std::swap(driver, other.driver);
    std::swap(handle, other.handle);
    return *this;
  }
  ~Owned() {
    if (driver)
      driver->release(handle);
  }

  Handle get() const { return handle; }

private:
  Driver *driver = nullptr;
  Handle handle{};
};

/// Binds a driver to this thread for a scope. The thread may be a framework's,
/// whose current GPU must stay what it was.
class ThreadBinding {
  Driver &driver;
  std::optional<intptr_t> previous;

public:
  explicit ThreadBinding(Driver &driver)
      : driver(driver), previous(driver.getThreadBinding()),
        status(driver.bindThread()) {}
  ThreadBinding(const ThreadBinding &) = delete;
  ~ThreadBinding() {
    if (previous)
      driver.restoreThreadBinding(*previous);
  }

  const Status status;
};

/// Device memory that is reused from plan to plan, since allocating takes
/// longer than timing a small kernel.
class DeviceMemory {
public:
  /// Keeps the contents if the size is the same as before.
  Status resize(Driver &driver, uint64_t newSizeBytes) {
    // The emulator catches stray accesses only beyond an allocation's end.
    bool mustFit = driver.getProperties().driver == DriverKind::Emulator;
    if (!get() || newSizeBytes > capacityBytes ||
        (mustFit && newSizeBytes != capacityBytes)) {
      *this = {};
      Result<DevicePointer> allocation = driver.allocate(newSizeBytes);
      AUTOSCHED_TRY(allocation);
      pointer = {driver, *allocation};
      capacityBytes = newSizeBytes;
    }
    sizeBytes = newSizeBytes;
    return {};
  }

  DevicePointer get() const { return pointer.get(); }
  uint64_t getSizeBytes() const { return sizeBytes; }

private:
  Owned<DevicePointer> pointer;
  uint64_t sizeBytes = 0;
  uint64_t capacityBytes = 0;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_DRIVERS_DEVICERESOURCES_H
