//===- Frames.cpp - Messages in a stream of bytes -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frames.h"
#include "../Archive.h"

namespace autosched::runtime {

static constexpr std::string_view frameMarker = "ASCHWORK";

namespace {
struct FrameHeader {
  uint32_t version = workerProtocolVersion;
  uint32_t messageBytes = 0;
  uint64_t checksum = 0;
};
} // namespace

template <>
inline constexpr auto members<FrameHeader> = std::tuple(
    &FrameHeader::version, &FrameHeader::messageBytes, &FrameHeader::checksum);

Status checkMessageSize(uint64_t sizeBytes) {
  if (sizeBytes > maxMessageBytes)
    return fail("a message of ", sizeBytes, " bytes is over the limit of ",
                maxMessageBytes);
  return {};
}

std::string makeFrameHeader(std::string_view message) {
  return concat(frameMarker,
                encode(FrameHeader{.messageBytes = uint32_t(message.size()),
                                   .checksum = getChecksum(message)}));
}

Result<std::optional<std::string>> FrameReader::take() {
  std::string_view rest = pending;
  while (!frameMarker.starts_with(rest.substr(0, frameMarker.size()))) {
    if (preambleBytesLeft == 0)
      return fail("sent garbage");
    --preambleBytesLeft;
    rest.remove_prefix(1);
  }
  pending.erase(0, pending.size() - rest.size());
  if (pending.size() < frameMarker.size())
    return std::nullopt;
  preambleBytesLeft = 0;

  ArchiveReader reader(std::string_view(pending).substr(frameMarker.size()));
  FrameHeader header;
  bool hasHeader = reader.read(header);
  if (header.version != workerProtocolVersion)
    return fail("speaks version ", header.version,
                " of the worker protocol, but this autosched speaks version ",
                workerProtocolVersion);
  if (Status size = checkMessageSize(header.messageBytes); !size)
    return fail("sent garbage: ", size.message());
  if (!hasHeader || reader.rest.size() < header.messageBytes)
    return std::nullopt;

  std::string message(reader.rest.substr(0, header.messageBytes));
  if (getChecksum(message) != header.checksum)
    return fail("sent garbage: a message does not match its checksum");
  pending.erase(0, pending.size() - reader.rest.size() + message.size());
  return message;
}

} // namespace autosched::runtime
