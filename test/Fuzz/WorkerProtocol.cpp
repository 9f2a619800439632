//===- WorkerProtocol.cpp - Fuzzes the frames and messages of workers -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../lib/Runtime/Workers/WorkerProtocol.h"
#include "../../lib/Runtime/Workers/HostProtocol.h"
#include "Frames.h"
#include "Harness.h"

using namespace autosched::fuzz;
using namespace autosched::runtime;

/// A message has one encoding, so whatever is accepted must come back the same.
template <typename... Ts>
static void decodeAs(std::string_view bytes) {
  auto check = [&](const auto &value) {
    require(!value || encode(*value) == bytes);
  };
  (check(decode<Ts>(bytes)), ...);
}

static void decodeAsAll(std::string_view bytes) {
  decodeAs<ToHost, FromHost, Request, Reply<OpenRequest::Answer>,
           Reply<LoadRequest::Answer>, Reply<ReferenceRequest::Answer>,
           Reply<MeasureRequest::Answer>, Reply<RaceRequest::Answer>>(bytes);
  if (auto reply = decode<Reply<OpenedDevice>>(bytes))
    if (const auto *device = std::get_if<OpenedDevice>(&*reply))
      require(parseDriverKind(getName(device->properties.driver)).has_value());
}

/// The messages up to the first failure, if the bytes come `step` at a time.
static std::vector<std::string> cut(std::string_view stream, size_t step) {
  constexpr size_t maxPreambleBytes = 64;
  FrameReader reader(maxPreambleBytes);
  std::vector<std::string> messages;
  for (size_t start = 0; start < stream.size(); start += step) {
    reader.add(stream.substr(start, step));
    while (true) {
      Result<std::optional<std::string>> taken = reader.take();
      if (!taken)
        return messages;
      std::optional<std::string> &message = *taken;
      if (!message)
        break;
      messages.push_back(std::move(*message));
    }
  }
  return messages;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view bytes = toText(data, size);
  std::vector<std::string> messages = cut(bytes, size);
  require(cut(bytes, 1) == messages);
  for (const std::string &message : messages)
    decodeAsAll(message);

  // Few mutations get past a checksum, so the bytes are a message too.
  std::string frame = concat(makeFrameHeader(bytes), bytes);
  require(cut(frame + frame, 7) == std::vector(2, std::string(bytes)));
  decodeAsAll(bytes);
  return 0;
}
