//===- Streams.cpp - HIP's streams, events and graphs ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

using namespace autosched::emulator;

Status Device::submit(void *handle, Command command) {
  std::shared_ptr<Stream> stream = streams.find(handle);
  if (handle && !stream)
    return badHandle("stream");
  if (!stream || !stream->capture)
    return command(*this);
  stream->capture->push_back(std::move(command));
  return {};
}

template <typename T>
static int create(HandleTable<T> Device::*table, void **handle) {
  return withDevice([&](Device &device) {
    return giveResult(handle, (device.*table).add(std::make_shared<T>()));
  });
}

template <typename T>
static int destroy(HandleTable<T> Device::*table, void *handle,
                   const char *kind) {
  return withDevice([&](Device &device) {
    return (device.*table).erase(handle) ? Status() : badHandle(kind);
  });
}

AUTOSCHED_HIP_EXPORT int hipStreamCreate(void **handle) {
  return create(&Device::streams, handle);
}

AUTOSCHED_HIP_EXPORT int hipStreamCreateWithFlags(void **handle, unsigned) {
  return hipStreamCreate(handle);
}

AUTOSCHED_HIP_EXPORT int hipStreamDestroy(void *handle) {
  return destroy(&Device::streams, handle, "stream");
}

AUTOSCHED_HIP_EXPORT int hipStreamSynchronize(void *handle) {
  return withDevice([&](Device &device) -> Status {
    std::shared_ptr<Stream> stream = device.streams.find(handle);
    if (handle && !stream)
      return badHandle("stream");
    if (stream && stream->capture)
      return fail(Code::StreamCaptureUnsupported,
                  "cannot wait for a stream that is capturing");
    return {};
  });
}

AUTOSCHED_HIP_EXPORT int hipStreamWaitEvent(void *stream, void *event,
                                            unsigned) {
  return withDevice([&](Device &device) {
    if (!device.events.find(event))
      return badHandle("event");
    return device.submit(stream, [](Device &) { return Status(); });
  });
}

AUTOSCHED_HIP_EXPORT int hipEventCreate(void **handle) {
  return create(&Device::events, handle);
}

AUTOSCHED_HIP_EXPORT int hipEventDestroy(void *handle) {
  return destroy(&Device::events, handle, "event");
}

int hipEventRecord(void *handle, void *stream) {
  return withDevice([&](Device &device) {
    std::shared_ptr<Event> event = device.events.find(handle);
    if (!event)
      return badHandle("event");
    return device.submit(stream, [event](Device &device) {
      event->recordedUs = device.nowUs;
      return Status();
    });
  });
}

AUTOSCHED_HIP_EXPORT int hipEventQuery(void *handle) {
  return withDevice([&](Device &device) {
    return device.events.find(handle) ? Status() : badHandle("event");
  });
}

AUTOSCHED_HIP_EXPORT int hipEventSynchronize(void *handle) {
  return hipEventQuery(handle);
}

AUTOSCHED_HIP_EXPORT int
hipEventElapsedTime(float *milliseconds, void *startHandle, void *stopHandle) {
  return withDevice([&](Device &device) {
    std::shared_ptr<Event> start = device.events.find(startHandle);
    std::shared_ptr<Event> stop = device.events.find(stopHandle);
    if (!start || !stop || !start->recordedUs || !stop->recordedUs)
      return badHandle("event that was recorded");
    return giveResult(milliseconds,
                      (*stop->recordedUs - *start->recordedUs) / 1000);
  });
}

AUTOSCHED_HIP_EXPORT int hipStreamBeginCapture(void *handle, int) {
  return withDevice([&](Device &device) -> Status {
    std::shared_ptr<Stream> stream = device.streams.find(handle);
    if (!stream)
      return badHandle("stream");
    if (stream->capture)
      return fail(Code::IllegalState, "the stream is already capturing");
    stream->capture.emplace();
    return {};
  });
}

AUTOSCHED_HIP_EXPORT int hipStreamEndCapture(void *handle, void **graph) {
  return withDevice([&](Device &device) {
    std::shared_ptr<Stream> stream = device.streams.find(handle);
    if (!stream)
      return badHandle("stream");
    if (!stream->capture)
      return fail(Code::IllegalState, "the stream is not capturing");
    auto captured =
        std::make_shared<Graph>(*std::exchange(stream->capture, std::nullopt));
    return giveResult(graph, device.graphs.add(captured));
  });
}

AUTOSCHED_HIP_EXPORT int hipStreamIsCapturing(void *handle, int *status) {
  return withDevice([&](Device &device) {
    std::shared_ptr<Stream> stream = device.streams.find(handle);
    if (handle && !stream)
      return badHandle("stream");
    return giveResult(status, stream && stream->capture);
  });
}

AUTOSCHED_HIP_EXPORT int hipGraphInstantiate(void **executable, void *handle,
                                             void **, char *, size_t) {
  return withDevice([&](Device &device) {
    std::shared_ptr<Graph> graph = device.graphs.find(handle);
    return graph ? giveResult(executable, device.executableGraphs.add(graph))
                 : badHandle("graph");
  });
}

AUTOSCHED_HIP_EXPORT int hipGraphLaunch(void *handle, void *stream) {
  return withDevice([&](Device &device) -> Status {
    std::shared_ptr<Graph> graph = device.executableGraphs.find(handle);
    if (!graph)
      return badHandle("executable graph");
    for (const Command &command : *graph)
      if (Status status = device.submit(stream, command); status.failed())
        return status;
    return {};
  });
}

AUTOSCHED_HIP_EXPORT int hipGraphDestroy(void *handle) {
  return destroy(&Device::graphs, handle, "graph");
}

AUTOSCHED_HIP_EXPORT int hipGraphExecDestroy(void *handle) {
  return destroy(&Device::executableGraphs, handle, "executable graph");
}
