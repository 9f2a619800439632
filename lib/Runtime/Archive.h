//===- Archive.h - Values as bytes ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Numbers are little-endian and of their own width. Strings and vectors start
// with a 64-bit count, optionals with a flag, and variants with a one-byte tag.
// A struct is the members that its specialisation of `members` lists.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_ARCHIVE_H
#define AUTOSCHED_LIB_RUNTIME_ARCHIVE_H

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

namespace autosched::runtime {

/// Specialised as a tuple of pointers to members.
template <typename T>
inline constexpr auto members = nullptr;

/// Specialised for an enum whose values run from 0, to have them checked.
template <typename T>
inline constexpr auto lastEnumerator = nullptr;

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class ArchiveWriter {
public:
  template <typename T>
  void write(const T &value) {
    if constexpr (Plain<T>)
      bytes.append(reinterpret_cast<const char *>(&value), sizeof(T));
    else
      std::apply([&](auto... member) { (write(value.*member), ...); },
                 members<T>);
  }
  void write(const std::string &text) {
    write(uint64_t(text.size()));
    bytes += text;
  }
  template <typename T, size_t Size>
  void write(const std::array<T, Size> &items) {
    for (const T &item : items)
      write(item);
  }
  template <typename T>
  void write(const std::vector<T> &items) {
    write(uint64_t(items.size()));
    for (const T &item : items)
      write(item);
  }
  template <typename T>
  void write(const std::optional<T> &value) {
    write(value.has_value());
    if (value)
      write(*value);
  }
  template <typename... Ts>
  void write(const std::variant<Ts...> &value) {
    write(uint8_t(value.index()));
    std::visit([&](const auto &alternative) { write(alternative); }, value);
  }

  std::string bytes;
};

/// Each `read` returns false on malformed input. It neither reads out of bounds
/// nor trusts a count.
class ArchiveReader {
public:
  explicit ArchiveReader(std::string_view bytes) : rest(bytes) {}

  template <typename T>
  bool read(T &value) {
    if constexpr (Plain<T>) {
      if (rest.size() < sizeof(T) ||
          (std::is_same_v<T, bool> && uint8_t(rest[0]) > 1))
        return false;
      std::memcpy(&value, rest.data(), sizeof(T));
      rest.remove_prefix(sizeof(T));
      if constexpr (std::is_enum_v<decltype(lastEnumerator<T>)>)
        return value <= lastEnumerator<T>;
      return true;
    } else {
      return std::apply(
          [&](auto... member) { return (read(value.*member) && ...); },
          members<T>);
    }
  }
  bool read(std::string &text) {
    uint64_t size = 0;
    if (!read(size) || size > rest.size())
      return false;
    text = rest.substr(0, size);
    rest.remove_prefix(size);
    return true;
  }
  template <typename T, size_t Size>
  bool read(std::array<T, Size> &items) {
    return std::apply([&](auto &...item) { return (read(item) && ...); },
                      items);
  }
  template <typename T>
  bool read(std::vector<T> &items) {
    uint64_t size = 0;
    bool isValid = read(size);
    while (isValid && items.size() < size)
      isValid = read(items.emplace_back());
    return isValid;
  }
  template <typename T>
  bool read(std::optional<T> &value) {
    bool isPresent = false;
    return read(isPresent) && (!isPresent || read(value.emplace()));
  }
  template <typename... Ts>
  bool read(std::variant<Ts...> &value) {
    uint8_t tag = 0, index = 0;
    return read(tag) &&
           ((tag == index++ && read(value.template emplace<Ts>())) || ...);
  }

  std::string_view rest;
};

template <typename T>
std::string encode(const T &value) {
  ArchiveWriter writer;
  writer.write(value);
  return std::move(writer.bytes);
}

/// Succeeds if `bytes` hold exactly one `T`.
template <typename T>
std::optional<T> decode(std::string_view bytes) {
  ArchiveReader reader(bytes);
  if (T value{}; reader.read(value) && reader.rest.empty())
    return value;
  return std::nullopt;
}

/// 64-bit FNV-1a.
inline uint64_t getChecksum(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (unsigned char byte : bytes)
    hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_ARCHIVE_H
