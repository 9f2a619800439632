//===- StoredForm.cpp - The header of a stored value ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StoredForm.h"

namespace autosched::runtime {

namespace {
struct StoredHeader {
  uint32_t version;
  uint64_t payloadBytes;
  uint64_t checksum;
};
} // namespace

template <>
constexpr auto members<StoredHeader> =
    std::tuple(&StoredHeader::version, &StoredHeader::payloadBytes,
               &StoredHeader::checksum);

std::string StoredForm::wrap(Payload payload) const {
  StoredHeader header{payload.version, payload.bytes.size(),
                      getChecksum(payload.bytes)};
  return concat(magic, encode(header), payload.bytes);
}

Result<Payload> StoredForm::unwrap(std::string_view bytes) const {
  if (!bytes.starts_with(magic))
    return fail("this is not a ", noun);
  ArchiveReader reader(bytes.substr(magic.size()));
  StoredHeader header{};
  bool hasHeader = reader.read(header);
  if (header.version > newestVersion)
    return fail("the ", noun, " has version ", header.version,
                ", but this release reads up to version ", newestVersion);
  if (!hasHeader || reader.rest.size() < header.payloadBytes)
    return fail("the ", noun, " is truncated");
  if (header.version == 0 || reader.rest.size() != header.payloadBytes ||
      getChecksum(reader.rest) != header.checksum)
    return failAsCorrupt();
  return Payload{header.version, reader.rest};
}

} // namespace autosched::runtime
