//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A file is a magic string, a version, the length of the header, the header (a
// Python dictionary with the keys descr, fortran_order and shape) and the data.
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Npy.h"
#include "../Format.h"
#include "ElementTypes.h"
#include "autosched/Runtime/Files.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <memory>

namespace autosched::runtime {

static constexpr std::string_view npyMagic = "\x93NUMPY";

namespace {
struct FileCloser {
  void operator()(std::FILE *file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

struct Header {
  std::string descr;
  bool isFortranOrder = false;
  std::vector<int64_t> shape;
};

/// Parses the few Python literals that a header uses.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  Result<Header> parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> isFortranOrder;
    std::optional<std::vector<int64_t>> shape;
    bool isOpen = consume("{");
    while (auto key = parseString()) {
      if (!consume(":"))
        break;
      if (key == "descr" && consume("["))
        return fail("arrays of records are not supported");
      if (key == "descr")
        descr = parseString();
      else if (key == "fortran_order")
        isFortranOrder = parseBool();
      else if (key == "shape")
        shape = parseShape();
      consume(",");
    }
    if (!isOpen || !consume("}") || !descr || !isFortranOrder || !shape)
      return fail("the header is malformed");
    return Header{std::string(*descr), *isFortranOrder, *shape};
  }

private:
  void skipSpace() {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n"), rest.size()));
  }

  bool consume(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string_view> parseString() {
    for (std::string_view quote : {"'", "\""}) {
      if (!consume(quote))
        continue;
      std::string_view text = rest.substr(0, rest.find(quote));
      rest.remove_prefix(text.size());
      if (consume(quote))
        return text;
    }
    return std::nullopt;
  }

  std::optional<bool> parseBool() {
    if (consume("True"))
      return true;
    return consume("False") ? std::optional(false) : std::nullopt;
  }

  std::optional<std::vector<int64_t>> parseShape() {
    if (!consume("("))
      return std::nullopt;
    std::vector<int64_t> shape;
    while (!consume(")")) {
      auto [end, error] = std::from_chars(
          rest.data(), rest.data() + rest.size(), shape.emplace_back());
      if (error != std::errc())
        return std::nullopt;
      rest.remove_prefix(end - rest.data());
      consume("L"); // Python 2 marked its long integers.
      consume(",");
    }
    return shape;
  }

  std::string_view rest;
};
} // namespace

static std::string getDescr(const ElementInfo &info) {
  bool hasOrder = info.sizeBytes > 1 && info.numpyKind != 'V';
  return concat(hasOrder ? "<" : "|", std::string(1, info.numpyKind),
                info.sizeBytes);
}

static std::string formatShape(const std::vector<int64_t> &shape) {
  return concat("(", join(shape), shape.size() == 1 ? ",)" : ")");
}

static bool canHold(std::string_view descr, const ElementInfo &info) {
  if (descr.find_first_of("<>|=") == 0)
    descr.remove_prefix(1);
  if (descr.empty() || descr.substr(1) != concat(info.sizeBytes))
    return false;
  // The ml_dtypes package saves its E5M2 type as `f1`.
  return descr[0] == info.numpyKind ||
         (descr[0] == 'u' &&
          (info.numpyKind == 'i' || info.numpyKind == 'V')) ||
         (descr == "f1" && info.name == "f8E5M2");
}

static Failure failAsTruncated(std::string_view what, uint64_t found,
                               uint64_t size) {
  return fail("the file is truncated: its ", what, " has ", found, " of ", size,
              " bytes");
}

static Status readExactly(std::FILE *file, void *data, size_t size,
                          std::string_view what) {
  size_t found = size ? std::fread(data, 1, size, file) : 0;
  if (std::ferror(file))
    return fail(std::strerror(errno));
  if (found != size)
    return failAsTruncated(what, found, size);
  return {};
}

static Result<Header> readHeader(std::FILE *file) {
  char start[8] = {};
  Status hasStart = readExactly(file, start, sizeof(start), "signature");
  if (!std::ferror(file) && std::string_view(start, 6) != npyMagic)
    return fail("this is not a .npy file");
  AUTOSCHED_TRY(hasStart);
  uint8_t major = start[6];
  if (major < 1 || major > 3)
    return fail("the .npy version is ", major, ", but 1 to 3 are supported");

  uint32_t length = 0;
  AUTOSCHED_TRY(
      readExactly(file, &length, major == 1 ? 2 : 4, "header length"));
  if (length > (1 << 20))
    return fail("the header is malformed");
  std::string text(length, ' ');
  AUTOSCHED_TRY(readExactly(file, text.data(), length, "header"));
  return HeaderParser(text).parse();
}

static HostTensor toRowMajor(const HostTensor &columnMajor) {
  HostTensor result(columnMajor.spec);
  const std::vector<int64_t> &shape = result.spec.shape;
  size_t width = getSizeBytes(result.spec.elementType);
  std::vector<int64_t> position(shape.size());
  for (size_t source = 0; source < result.bytes.size(); source += width) {
    size_t target = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      target = target * shape[axis] + position[axis];
    std::memcpy(&result.bytes[target * width], &columnMajor.bytes[source],
                width);
    for (size_t axis = 0;
         axis < shape.size() && ++position[axis] == shape[axis]; ++axis)
      position[axis] = 0;
  }
  return result;
}

static Result<HostTensor> readTensor(const std::string &path,
                                     const TensorSpec &spec) {
  AUTOSCHED_TRY(spec.validate());
  File file(std::fopen(path.c_str(), "rb"));
  if (!file)
    return fail(std::strerror(errno));
  Result<Header> header = readHeader(file.get());
  AUTOSCHED_TRY(header);
  const ElementInfo &info = getInfo(spec.elementType);
  if (header->shape != spec.shape || !canHold(header->descr, info))
    return fail("it holds '", header->descr, "' in the shape ",
                formatShape(header->shape), ", but ", spec.str(), " needs '",
                getDescr(info), "' in the shape ", formatShape(spec.shape));

  // A header that lies must not get its memory.
  std::error_code isNoFile;
  uint64_t left =
      std::filesystem::file_size(path, isNoFile) - std::ftell(file.get());
  if (!isNoFile && left < spec.getSizeBytes())
    return failAsTruncated("data", left, spec.getSizeBytes());
  HostTensor tensor(spec);
  std::vector<std::byte> &bytes = tensor.bytes;
  AUTOSCHED_TRY(readExactly(file.get(), bytes.data(), bytes.size(), "data"));
  if (header->descr.starts_with('>')) {
    size_t width = info.getComponentBytes();
    for (auto it = bytes.begin(); it != bytes.end(); it += width)
      std::reverse(it, it + width);
  }
  if (header->isFortranOrder)
    return toRowMajor(tensor);
  return tensor;
}

Result<HostTensor> readNpy(const std::string &path, const TensorSpec &spec) {
  Result<HostTensor> tensor = readTensor(path, spec);
  if (!tensor)
    return fail("cannot read '", path, "': ", tensor.message());
  return tensor;
}

Result<std::vector<int64_t>> readNpyShape(const std::string &path) {
  File file(std::fopen(path.c_str(), "rb"));
  Result<Header> header =
      file ? readHeader(file.get()) : fail(std::strerror(errno));
  if (!header)
    return fail("cannot read '", path, "': ", header.message());
  return header->shape;
}

static std::string makeHeader(const TensorSpec &spec) {
  std::string text = concat(
      "{'descr': '", getDescr(getInfo(spec.elementType)),
      "', 'fortran_order': False, 'shape': ", formatShape(spec.shape), ", }");
  // Padding makes the data start at a multiple of 64 bytes.
  bool isLong = text.size() > UINT16_MAX - 64;
  size_t lengthBytes = isLong ? 4 : 2;
  text.append(63 - (npyMagic.size() + 2 + lengthBytes + text.size()) % 64, ' ');
  text += '\n';
  uint32_t length = text.size();
  return concat(
      npyMagic, std::string_view(isLong ? "\2" : "\1", 2),
      std::string_view(reinterpret_cast<char *>(&length), lengthBytes), text);
}

Status writeNpy(const std::string &path, const HostTensor &tensor) {
  std::string_view data(reinterpret_cast<const char *>(tensor.bytes.data()),
                        tensor.bytes.size());
  return replaceFile(path, {makeHeader(tensor.spec), data});
}

} // namespace autosched::runtime
