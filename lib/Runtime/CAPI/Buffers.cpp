//===- Buffers.cpp - Device memory for callers of the C API ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Wrappers.h"

using namespace autosched::runtime;

struct AutoschedBuffer {
  std::shared_ptr<Driver> driver;
  DeviceMemory memory;
};

AutoschedStatus autoschedBufferCreate(AutoschedModel *model, size_t size,
                                      AutoschedBuffer **buffer) {
  return withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(buffer));
    Result<std::shared_ptr<Driver>> driver = model->getDriver();
    AUTOSCHED_TRY(driver);
    ThreadBinding binding(**driver);
    DeviceMemory memory;
    AUTOSCHED_TRY(memory.resize(**driver, size));
    *buffer = new AutoschedBuffer{*driver, std::move(memory)};
    return {};
  });
}

void autoschedBufferDestroy(AutoschedBuffer *buffer) {
  if (!buffer)
    return;
  std::unique_ptr<AutoschedBuffer> owner(buffer);
  ThreadBinding binding(*buffer->driver);
  buffer->memory = {};
}

void *autoschedBufferGetData(const AutoschedBuffer *buffer) {
  return reinterpret_cast<void *>(buffer->memory.get());
}

static AutoschedStatus transfer(const AutoschedBuffer *buffer, const void *host,
                                size_t size, auto copy) {
  return guard([&]() -> Status {
    AUTOSCHED_TRY(require(buffer, host || !size));
    if (size > buffer->memory.getSizeBytes())
      return refuse("cannot copy ", size, " bytes: the buffer has ",
                    buffer->memory.getSizeBytes());
    ThreadBinding binding(*buffer->driver);
    return copy(*buffer->driver, buffer->memory.get());
  });
}

AutoschedStatus autoschedBufferWrite(AutoschedBuffer *buffer,
                                     const void *source, size_t size,
                                     AutoschedStream stream) {
  return transfer(buffer, source, size,
                  [&](Driver &driver, DevicePointer data) {
                    return driver.upload(data, source, size, unwrap(stream));
                  });
}

AutoschedStatus autoschedBufferRead(const AutoschedBuffer *buffer, void *target,
                                    size_t size, AutoschedStream stream) {
  return transfer(buffer, target, size,
                  [&](Driver &driver, DevicePointer data) {
                    return driver.download(target, data, size, unwrap(stream));
                  });
}
